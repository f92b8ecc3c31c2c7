"""An order on trajectories, by their discounted returns."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from rewardsmith.core.errors import InputError
from rewardsmith.core.exact.rationals import powers
from rewardsmith.core.exact.vector import Vector, without_zeros
from rewardsmith.core.parsing import Frozen, named, names
from rewardsmith.rewards.space import RewardSpace
from rewardsmith.tasks.orders.order import Order, read_comparisons, read_lines
from rewardsmith.tasks.task import MdpRule, Setting, Task


@dataclass(frozen=True, init=False)
class TrajectoryOrder(Task):
    """Trajectories [s0, a0, s1, a1, ...] whose discounted returns must obey lines such as "a > b = c"."""

    trajectories: Mapping[str, tuple[str, ...]]
    order: tuple[str, ...]

    def __init__(self, trajectories: Mapping[Any, Iterable[Any]], order: Iterable[str]) -> None:
        walks = named(trajectories, "task.trajectories", "names to lists [s0, a0, s1, ...]")
        steps = Frozen({key: names(walk, f"task.trajectories.{key}") for key, walk in walks.items()})
        vars(self).update(trajectories=steps, order=read_lines(order))

    def _rule(self, setting: Setting) -> "TrajectoryRanking":
        return TrajectoryRanking(setting.space, self)


class TrajectoryRanking(Order, MdpRule):
    """A `TrajectoryOrder` by index. `steps[name]` holds the index of the reward entry of each step of a trajectory."""

    space: RewardSpace

    def __init__(self, space: RewardSpace, task: TrajectoryOrder) -> None:
        self.space = space
        self._known: dict[tuple[str, ...], int] = {}  # The entry of each step that has been read, by its names.
        self.steps = {key: self._entries(walk, key) for key, walk in task.trajectories.items()}
        super().__init__(task.order, read_comparisons(task.order, self.steps, "trajectory"))
        self.items = list(self.steps)
        if self.is_long and not space.columns:
            from rewardsmith.tasks.orders.integer_values import trajectory_values

            found = list(filter(None, (trajectory_values(self.steps.values(), mdp) for mdp in self.mdps)))
            self.integer_values = found if len(found) == len(self.mdps) else None

    def _entries(self, walk: Sequence[str], key: str) -> list[int]:
        """Return the entry of each step. Many trajectories share few steps, so each of those is checked only once."""
        named_steps = list(zip(walk[::2], walk[1::2], walk[2::2]))
        if named_steps and len(walk) % 2:
            with suppress(KeyError):
                return list(map(self._known.__getitem__, named_steps))
        entries = [self.space.entry(pair, t) for pair, t in read_steps(walk, self.space, f"task.trajectories.{key}")]
        self._known.update(zip(named_steps, entries))
        return entries

    def essence(self, environment: int, item: str) -> Hashable:
        return tuple(self.steps[item])

    def _derive(self, environment: int, item: str) -> Vector:
        factors, denominator = powers(self.mdps[environment].discount, len(self.steps[item]))
        counts: dict[int, int] = {}
        for entry, factor in zip(self.steps[item], factors):
            counts[entry] = counts[entry] + factor if entry in counts else factor
        return self.space.of_entries(Vector(without_zeros(counts), denominator))


def read_steps(walk: Sequence[str], space: RewardSpace, where: str) -> list[tuple[int, int]]:
    """Return each step's pair and next state. The next state is -1 if the trajectory ends with an action."""
    numbering = space.numbering
    first, *others = space.mdps
    if not walk:
        raise InputError(f"{where}: the trajectory is empty; write [s0, a0, s1, ...]")
    try:
        states = [numbering.index[state] for state in walk[::2]]
        pairs = [numbering.pairs[s][action] for s, action in zip(states, walk[1::2])]
    except KeyError:  # Go through it again, slowly, for the place and the message.
        for at in range(0, len(walk), 2):
            s = numbering.state(walk[at], f"{where}[{at}]")
            if at + 1 < len(walk):
                numbering.pair(s, walk[at + 1], f"{where}[{at + 1}]")
        raise
    steps = list(zip(pairs, states[1:]))
    for at, (pair, t) in enumerate(steps):
        if t not in first.successors[pair] and not any(t in mdp.successors[pair] for mdp in others):
            raise InputError(
                f"{where}[{2 * at + 2}]: {numbering.label(pair)} never leads to '{numbering.states[t]}'; "
                "correct the step or the transitions"
            )
    if len(pairs) > len(steps):
        if space.on_arrival:
            raise InputError(
                f"{where}: a reward of `{space.of}` depends on where the last step leads; end with a state"
            )
        steps.append((pairs[-1], -1))
    return steps
