"""A reward or a feature that is a Python function of (state, action, next state), each of which it gets by name."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction

from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.mdp.mdp import Mdp
from rewardsmith.rewards.reward import LEVELS, Function, Reward
from rewardsmith.rewards.table_entries import Entries, Filled

Payer = Callable[[int, int], Fraction]  # Gives the reward of a step, from its pair and its next state.
Steps = Mapping[tuple[int, int], Fraction]  # The reward of every possible step.


def payer_of(function: Function, mdps: Sequence[Mdp], where: str) -> Payer:
    numbering = mdps[0].numbering
    return lambda pair, t: function.paid(*numbering.path(pair), numbering.states[t], where)


def all_steps(pays: Payer, mdps: Sequence[Mdp]) -> Steps:
    steps = {}
    for mdp in mdps:
        for pair, outcomes in enumerate(mdp.successors):
            checkpoint()
            steps.update({(pair, t): pays(pair, t) for t in outcomes})
    return steps


def column_in(table: Entries, steps: Steps) -> list[Fraction] | None:
    """Return the entries that give every step its reward, or None if this kind of table cannot."""
    column: dict[int, Fraction] = {}
    is_held = all(column.setdefault(table.entry(*step), paid) == paid for step, paid in steps.items())
    return [column[at] for at in range(len(table.keys))] if is_held else None


def smallest_table(steps: Steps, mdps: Sequence[Mdp], preferred: str | None = None) -> Filled:
    """Return the rewards as a table of the `preferred` kind if that can hold them, or else the first kind that can."""
    tables = (Entries(mdps, of) for of in dict.fromkeys([*filter(None, [preferred]), *LEVELS]))
    return next(Filled(table, column) for table in tables if (column := column_in(table, steps)) is not None)


def tabulated(reward: Reward, mdps: Sequence[Mdp], where: str, preferred: str | None = None) -> Reward:
    """Return the reward as a table if it is a function, which is called once for each possible step."""
    if not isinstance(function := reward._source, Function):
        return reward
    filled = smallest_table(all_steps(payer_of(function, mdps, where), mdps), mdps, preferred)
    return Reward._held(filled.entries.of, filled)
