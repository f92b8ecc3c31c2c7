"""From a table of transitions in the user's names to an `Mdp`."""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction

from rewardsmith.core.errors import InputError, listing, unknown
from rewardsmith.core.names import name, named
from rewardsmith.core.numbers import brief, exact
from rewardsmith.mdp.distribution import Distribution, Shares, shares
from rewardsmith.mdp.numbering import Numbering
from rewardsmith.mdp.process import Mdp


def read_discount(value: object, where: str) -> Fraction:
    if not 0 <= (discount := exact(value, where)) <= 1:
        raise InputError(f"{where}: must be between 0 and 1, not {brief(discount)}")
    return discount


def read_mdp(transitions: object, start: object, discount: object, where: str) -> tuple[Mdp, list[str]]:
    """The environment, and a note if rows were mended."""
    place = f"{where}.transitions"
    table = {
        state: named(actions, f"{place}.{state}", "actions; write {} where the episode ends")
        for state, actions in named(transitions, place, "states to their actions").items()
    }
    if not table:
        raise InputError(f"{place}: there are no states; list each with its actions")
    numbering = Numbering(table)
    index = numbering.index.__getitem__
    seen: dict[tuple[object, ...], Shares] = {}  # Large environments repeat a few rows of numbers.
    mended = []

    def read_row(row: object, at: str) -> Distribution:
        try:
            if type(row) is not dict and not isinstance(row, Mapping):
                return Distribution.certain(index(name(row, at)))
            entries = named(row, at, "next states to probabilities")
            numbers = tuple(entries.values())
            try:
                found = seen[numbers]
            except (KeyError, TypeError):
                found = seen[numbers] = shares(entries, at)
            if found.mended:
                mended.append(at)
            return found.over(tuple(map(index, entries)))
        except KeyError as error:
            missing = unknown(at, "state", error.args[0], numbering.states)
            raise InputError(f"{missing} (a state that ends the episode is listed too, with {{}})") from None

    moves = [
        read_row(row, f"{place}.{state}.{action}") for state, rows in table.items() for action, row in rows.items()
    ]
    mdp = Mdp(numbering, moves, read_row(start, f"{where}.start"), read_discount(discount, f"{where}.discount"))
    return mdp, [mended_note(mended)] if mended else []


def mended_note(places: list[str]) -> str:
    return f"mended rounded probabilities to sum to 1 in {listing(places, 3)}"


def aligned(mdp: Mdp, numbering: Numbering, where: str) -> Mdp:
    """The same environment, numbered as `numbering` is."""
    own = mdp.numbering
    if strangers := own.index.keys() ^ numbering.index.keys():
        raise InputError(f"{where}: environments must have the same states, but only one has '{min(strangers)}'")
    renumber = [numbering.index[state] for state in own.states]

    def moved(row: Distribution) -> Distribution:
        return row._replace(outcomes=tuple(renumber[t] for t in row.outcomes))

    moves = []
    for state, wanted in zip(numbering.states, numbering.pairs):
        offered = own.pairs[own.index[state]]
        if strangers := offered.keys() ^ wanted.keys():
            raise InputError(
                f"{where}: environments must have the same actions, but only one has '{min(strangers)}' in '{state}'"
            )
        moves += [moved(mdp.moves[offered[action]]) for action in wanted]
    return replace(mdp, numbering=numbering, moves=moves, start=moved(mdp.start))
