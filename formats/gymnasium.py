"""A Gymnasium table `P` as an environment.

In `P` the end of an episode belongs to the step, not to the state, and the rows of a goal need not be absorbing.
Here a state that is entered only by final steps loses its actions, and one entered both ways gets a terminal copy.
"""

import hashlib
import re
import warnings
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from rewardsmith.core.errors import InputError, excerpt, listing, require, unknown
from rewardsmith.core.numbers import ZERO, exact
from rewardsmith.formats.environments import EnvironmentParts, from_tables
from rewardsmith.formats.toys import with_toy_words
from rewardsmith.tasks.rewards import Reward


class _Step(NamedTuple):
    probability: Fraction
    target: int
    reward: Fraction
    final: bool


def ended(state: object) -> str:
    return f"{state} (end)"


def typed(option: Any, depth: int = 0) -> Any:
    """An option from a file, where every scalar is text."""
    if isinstance(option, list) and depth < 4:
        return [typed(item, depth + 1) for item in option]
    if not isinstance(option, str):
        return option
    words = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False, "null": None, "~": None}
    if re.fullmatch(r"[+-]?[0-9]{1,18}", option):
        return int(option)
    if re.fullmatch(r"[+-]?[0-9]*\.?[0-9]+([eE][+-]?[0-9]{1,2}|/[0-9]+)?", option[:40]):
        return float(exact(option[:40], "options"))
    return words.get(option.lower(), option)


def imported(source: Any, discount: object, options: Mapping[str, Any], where: str) -> EnvironmentParts:
    require("gymnasium", "gym")
    from rewardsmith.formats.wrappers import vet_wrappers

    if not isinstance(source, str) and options:
        raise InputError(f"{where}: options go with an id; this environment is already made")
    env = _make(source, options, where) if isinstance(source, str) else source
    if not has_table(env):
        raise InputError(
            f"{where}: this environment has no table `P` and `initial_state_distrib`, as FrozenLake, CliffWalking "
            "and Taxi do; write its transitions out, or use `fit` on logs"
        )
    if getattr(env.unwrapped, "fickle_passenger", False):
        raise InputError(
            f"{where}: `fickle_passenger` acts outside the table `P`, so it cannot be imported; turn it off"
        )
    notes = vet_wrappers(env, where)
    if limit := getattr(env.spec, "max_episode_steps", None):
        notes.append(f"the time limit of {limit} steps is not part of the imported environment")
    return from_table(env.unwrapped, discount, where, notes)._replace(time_limit=limit or None)


def has_table(env: Any) -> bool:
    core = getattr(env, "unwrapped", None)
    return hasattr(core, "P") and hasattr(core, "initial_state_distrib")


def from_table(core: Any, discount: object, where: str, notes: Sequence[str] = ()) -> EnvironmentParts:
    """What the table of an unwrapped environment says."""
    table = {
        int(s): {
            str(a): [_Step(exact(p, where), int(t), exact(r, where), bool(final)) for p, t, r, final in row if p]
            for a, row in actions.items()
        }
        for s, actions in core.P.items()
    }
    start = {s: p for s, p in enumerate(core.initial_state_distrib) if p}
    transitions, rewards, changes = _episodic(table, list(start))
    columns = getattr(core, "ncol", None) or (core.shape[1] if len(getattr(core, "shape", ())) == 2 else None)
    layout = {s: (s % columns, s // columns) for s in table} if columns else None
    native = Reward("transition", rewards)
    parts = from_tables(transitions, start, discount, layout, native, where)
    return with_toy_words(core, parts)._replace(
        notes=(*changes, *notes, *parts.notes), map=_map_digest(core, transitions)
    )


def _map_digest(core: Any, transitions: Mapping[str, Mapping[str, object]]) -> str:
    """Tells one map from another, whatever the chance of slipping: by its drawing, its states and their actions."""
    drawing = np.asarray(getattr(core, "desc", ())).tolist()
    actions = sorted((state, sorted(offered)) for state, offered in transitions.items())
    return hashlib.sha256(repr((drawing, actions)).encode()).hexdigest()[:16]


def _make(identifier: str, options: Mapping[str, Any], where: str) -> Any:
    import gymnasium

    if identifier not in gymnasium.registry:  # `make` would import any module that an id names.
        raise unknown(f"{where}.gymnasium", "registered id", identifier, gymnasium.registry)
    if identifier.startswith("FrozenLake") and options.get("map_name", "") is None and options.get("desc") is None:
        raise InputError(f"{where}.options: this draws a new map each time; give `map_name` or `desc`")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return gymnasium.make(identifier, **options)
    except Exception as error:
        cause = f"{type(error).__name__}: {str(error).partition(' was raised from')[0][:200]}"
        raise InputError(f"{where}: Gymnasium cannot make {excerpt(identifier)} ({cause}); check `options`") from None


def _episodic(table: Mapping[int, Mapping[str, list[_Step]]], start: list[int]) -> tuple[Any, Any, list[str]]:
    """Transitions, their expected rewards, and notes on what changed."""
    order = list(start)
    live = set(start)
    for s in order:
        onward = {step.target for row in table[s].values() for step in row if not step.final} - live
        live |= onward
        order += onward
    endings = {
        (s, step.target) for s, actions in table.items() for row in actions.values() for step in row if step.final
    }
    terminal = {t for _, t in endings} - live
    doubled = {t for s, t in endings if s in live and t in live}
    transitions: dict[str, dict[str, dict[str, Fraction]]] = {str(s): {} for s in table}
    transitions |= {ended(t): {} for t in sorted(doubled)}
    rewards: dict[str, dict[str, dict[str, Fraction]]] = {}
    averaged = 0
    for s in table.keys() - terminal:
        for action, row in table[s].items():
            groups: dict[str, list[_Step]] = {}
            for step in row:
                target = ended(step.target) if step.final and step.target in doubled else str(step.target)
                groups.setdefault(target, []).append(step)
            chances = {
                t: sum((step.probability for step in steps[1:]), steps[0].probability) for t, steps in groups.items()
            }
            paid = {t: steps[0].reward for t, steps in groups.items()}
            for t, steps in groups.items():
                if any(step.reward != paid[t] for step in steps[1:]):
                    paid[t] = sum((step.probability * step.reward for step in steps), ZERO) / chances[t]
                    averaged += 1
            transitions[str(s)][action] = chances
            rewards.setdefault(str(s), {})[action] = paid
    changes = {
        f"states {listing(map(str, sorted(terminal)))} end the episode, so their rows were dropped": terminal,
        f"added {listing(map(ended, sorted(doubled)))}: some steps into these states end the episode": doubled,
        f"{averaged} steps that can pay different rewards now pay the expected one": averaged,
    }
    return transitions, rewards, [note for note, happened in changes.items() if happened]
