"""A finite environment, in the user's names."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal, Self

from rewardsmith.core.errors import InputError
from rewardsmith.core.names import Frozen, listed, named
from rewardsmith.core.numbers import Number, text, whole
from rewardsmith.tasks.distribution import Distribution
from rewardsmith.tasks.mdp import Mdp
from rewardsmith.tasks.rewards import Reward, written
from rewardsmith.tasks.transitions import read_mdp


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Environment:
    """States, their actions, transition probabilities, a start and a discount.

    `transitions` maps state -> action -> next state -> probability; a bare next state is certain, and a state with
    no actions ends the episode. `start` is a state or a distribution. `layout` gives states a (column, row) for
    plots, with row 0 on top. `notes` tells what was changed on the way in.
    """

    layout: Mapping[str, tuple[int, int]] | None
    native_reward: Reward | None
    notes: tuple[str, ...]
    _mdp: Mdp
    _map: str | None = None  # For an import from Gymnasium, a digest that tells its map from others.

    def __init__(
        self,
        transitions: Mapping[Any, Mapping[Any, Any]],
        start: Any,
        discount: Number,
        *,
        layout: Mapping[Any, Sequence[int]] | None = None,
        native_reward: Reward | None = None,
    ) -> None:
        vars(self).update(vars(self._read(transitions, start, discount, layout, native_reward, "environment")))

    @classmethod
    def _read(
        cls,
        transitions: object,
        start: object,
        discount: object,
        layout: object,
        native_reward: Reward | None,
        where: str,
        notes: Iterable[str] = (),
    ) -> Self:
        mdp, mended = read_mdp(transitions, start, discount, where)
        cells = None if layout is None else _cells(layout, mdp, f"{where}.layout")
        return cls._of(mdp, cells, native_reward, [*notes, *mended])

    @classmethod
    def _of(cls, mdp: Mdp, layout: object, native_reward: Reward | None, notes: Iterable[str]) -> Self:
        environment = cls.__new__(cls)
        vars(environment).update(_mdp=mdp, layout=layout, native_reward=native_reward, notes=tuple(notes))
        return environment

    @classmethod
    def from_arrays(
        cls,
        transitions: Any,
        start: Any,
        discount: Number,
        *,
        first_axis: Literal["state", "action"] = "state",
        available: Any = None,
        states: Sequence[Any] | None = None,
        actions: Sequence[Any] | None = None,
    ) -> Self:
        """From probabilities indexed [state, action, next state], or with `first_axis="action"` [action, state, next].

        `transitions` is a NumPy array, a list of SciPy matrices along the first axis, or one SciPy matrix with the
        first two axes flattened. An all-zero row, or False in the mask `available[state, action]`, makes the action
        unavailable. `start` is a state or a vector of probabilities. Names default to indices.
        """
        from rewardsmith._formats.arrays import read_arrays

        table, origin = read_arrays(transitions, start, first_axis, available, states, actions)
        return cls(table, origin, discount)

    @staticmethod
    def from_gymnasium(env: Any, discount: Number, **options: Any) -> "Environment":
        """From a Gymnasium environment that has a table `P`, or from its id and the options of `gymnasium.make`."""
        from rewardsmith._formats.gymnasium import imported

        return imported(env, discount, options, "environment")

    @property
    def states(self) -> tuple[str, ...]:
        return tuple(self._mdp.layout.states)

    @property
    def actions(self) -> tuple[str, ...]:
        """Every action that some state offers. Actions named by numbers come in their order."""
        actions = list(dict.fromkeys(self._mdp.layout.action_of))
        return tuple(sorted(actions, key=lambda a: (len(a), a)) if all(map(str.isdecimal, actions)) else actions)

    @property
    def discount(self) -> Fraction:
        return self._mdp.discount

    @property
    def start(self) -> Mapping[str, Fraction]:
        return self._named(self._mdp.start)

    @cached_property
    def transitions(self) -> Mapping[str, Mapping[str, Mapping[str, Fraction]]]:
        layout, moves = self._mdp.layout, self._mdp.moves
        rows = (Frozen({action: self._named(moves[k]) for action, k in pairs.items()}) for pairs in layout.pairs)
        return Frozen(zip(layout.states, rows))

    def _named(self, row: Distribution) -> Mapping[str, Fraction]:
        return Frozen({self._mdp.layout.states[t]: probability for t, probability in row.probabilities()})

    def to_dict(self) -> dict[str, Any]:
        section = {
            "discount": text(self.discount),
            "start": written(self.start),
            "transitions": written(self.transitions),
        }
        if self.layout is not None:
            section["layout"] = {state: list(cell) for state, cell in self.layout.items()}
        return section if self.native_reward is None else section | {"native_reward": self.native_reward.to_dict()}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Environment) and self.to_dict() == other.to_dict()

    def __repr__(self) -> str:
        return f"<Environment: {len(self.states)} states, {len(self.actions)} actions, discount {text(self.discount)}>"


def _cells(layout: object, mdp: Mdp, where: str) -> Mapping[str, tuple[int, int]]:
    taken: dict[tuple[int, int], str] = {}
    for state, cell in named(layout, where, "states to [column, row]").items():
        mdp.layout.state(state, where)
        numbers = [whole(n, f"{where}.{state}") for n in listed(cell, f"{where}.{state}", "two numbers, [column, row]")]
        if len(numbers) != 2 or max(map(abs, numbers)) > 10**6:
            raise InputError(f"{where}.{state}: expected [column, row], each at most a million")
        if (first := taken.setdefault((numbers[0], numbers[1]), state)) != state:
            raise InputError(f"{where}.{state}: '{first}' is in the same cell; move one")
    return Frozen({state: cell for cell, state in taken.items()})
