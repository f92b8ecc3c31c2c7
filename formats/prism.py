"""A PRISM model as an environment. A state is named by its variables, and an action by its command's label."""

import os
import re
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cache
from pathlib import Path

from rewardsmith.core.apart import Crashed, apart
from rewardsmith.core.collector import paused_collection
from rewardsmith.core.errors import InputError, excerpt, listing, require
from rewardsmith.core.names import Frozen, named
from rewardsmith.core.numbers import ZERO, exact, text
from rewardsmith.core.progress import stage
from rewardsmith.formats.environments import EnvironmentParts
from rewardsmith.formats.files import Source, read_text
from rewardsmith.formats.storm import Built, build
from rewardsmith.mdp.distribution import Distribution, Shares, shares
from rewardsmith.mdp.numbering import Numbering
from rewardsmith.mdp.process import Mdp
from rewardsmith.mdp.transitions import read_discount
from rewardsmith.tasks.entries import Entries, Filled
from rewardsmith.tasks.labels import NATIVE, Vocabulary, check_words
from rewardsmith.tasks.rewards import Reward


def read_prism(path: Source, discount: object, constants: object, where: str) -> EnvironmentParts:
    require("stormpy", "prism")
    gamma = read_discount(discount, f"{where}.discount")
    file = os.fspath(path)
    settings = _settings(named(constants, f"{where}.constants", "names to values"), f"{where}.constants")
    content = re.sub(r"//.*", "", "\n".join(read_text(path).splitlines()))  # Storm reads only ASCII, even in comments.
    with tempfile.TemporaryDirectory() as folder, stage("building the model"), paused_collection():
        (copy := Path(folder, "model.nm")).write_text(content + "\n", encoding="utf-8")
        try:
            built = apart(build, str(copy), settings)
        except Crashed:
            raise InputError(f"{file}: Storm crashed on this model, as it does on a division by zero") from None
        if isinstance(built, str):
            cause = re.sub(r"^\w+Exception: |\s+", " ", built.replace(str(copy), file)).strip()
            raise InputError(f"{file}: {cause[:400]}")
        return _environment(built, gamma, file)


def _settings(constants: Mapping[str, object], where: str) -> str:
    settings = []
    for key, value in constants.items():
        if not key.isidentifier():
            raise InputError(f"{where}: {excerpt(key)} is no name of a constant")
        flag = str(value).lower()
        settings.append(f"{key}={flag if flag in ('true', 'false') else text(exact(value, f'{where}.{key}'))}")
    return ",".join(settings)


def _environment(built: Built, discount: Fraction, file: str) -> EnvironmentParts:
    stuck = set(built.labels.get("deadlock", ()))
    spans = zip([0, *built.last_choices], built.last_choices)
    choices = [range(0) if s in stuck else range(*span) for s, span in enumerate(spans)]
    words = {choice: word for word, own in built.choice_labels.items() for choice in own}
    numbering = Numbering({state: _actions(tuple(map(words.get, own))) for state, own in zip(built.states, choices)})
    kept = [(s, choice) for s, own in enumerate(choices) for choice in own]

    @cache
    def row(numbers: tuple[str, ...]) -> Shares:
        return shares(dict(zip(map(str, range(len(numbers))), numbers)), file)

    moves = [row(built.rows[choice][1]).over(built.rows[choice][0]) for _, choice in kept]
    mdp = Mdp(
        numbering, moves, Distribution(tuple(built.initial), (1,) * len(built.initial), len(built.initial)), discount
    )
    labels = Frozen({word: tuple(built.states[s] for s in own) for word, own in built.labels.items()})
    notes = {
        f"no command is enabled in {listing((built.states[s] for s in sorted(stuck)), 2)}, so episodes end there": bool(
            stuck
        ),
        f"the {len(built.initial)} initial states are taken to be equally likely": len(built.initial) > 1,
    }
    entries = Entries([mdp], "state_action")
    number = cache(lambda *parts: sum((exact(part, file) for part in parts), ZERO))
    terms = {}
    for word, (by_state, by_choice) in built.rewards.items():
        term = word if word and word not in (*labels, NATIVE) else f"{word}_reward".lstrip("_")
        notes[f"the reward structure '{word}' is the term '{term}'"] = term != word
        paid = [number(*by_state[s : s + 1], *by_choice[choice : choice + 1]) for s, choice in kept]
        terms[term] = Reward._held("state_action", Filled(entries, paid))
    check_words(Vocabulary(labels, terms), file)
    native = next(iter(terms.values())) if len(terms) == 1 else None
    told = tuple(note for note, holds in notes.items() if holds)
    return EnvironmentParts(mdp, None, native, told, labels=labels, terms=Frozen(terms), file=file)


@cache
def _actions(labels: tuple[str | None, ...]) -> Sequence[str]:
    """A choice with no label goes by its place in the state, and one whose label is repeated by both."""
    counts = Counter(labels)
    return [
        str(at) if word is None else word if counts[word] == 1 else f"{word}#{at}" for at, word in enumerate(labels)
    ]
