"""A relaxation holds a subset of a task's rows. The checker finds the missing rows that a candidate violates."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar, assert_never

from rewardsmith.core.runtime.collector import paused_collection
from rewardsmith.core.runtime.stats import note_size, phase
from rewardsmith.proofs.checked import CheckedReward, examine
from rewardsmith.reductions.selection import reduction_for
from rewardsmith.rewards.unknowns import Weights
from rewardsmith.search.loop.cutting_planes import Candidates, Cuts, cutting_planes
from rewardsmith.search.loop.distances import system_of
from rewardsmith.search.loop.session import Session
from rewardsmith.search.loop.verdicts import Exhausted, Refuted, Verdict
from rewardsmith.solvers.system import Feasible, Infeasible, Row, System, Unknown
from rewardsmith.tasks.instance import Instance, Margin
from rewardsmith.tasks.task import Rule

S = TypeVar("S")


class Trial(NamedTuple):
    """A trial is a candidate's weights, with the margin to check them against, or None for the instance's own."""

    weights: Weights
    margin: Margin | None = None


class Relaxation:
    """A relaxation is the subset of an instance's rows that a search holds at present.

    `keys` names those rows. Between solves, a search may `add` to them or `restrict` them.
    """

    def __init__(self, instance: Instance[Rule]) -> None:
        self.instance = instance
        with phase("reducing"):
            self.reduction = reduction_for(instance)
            self.keys: list[Any] = self.reduction.seeds()
        self._rows: tuple[list[Any], list[Row]] = [], []
        self._system: tuple[list[Row], System] | None = None
        note_size(len(self.keys), len(self.reduction.domains))

    def add(self, keys: Iterable[Any]) -> None:
        held = set(self.keys)
        self.keys += [key for key in keys if key not in held]

    def restrict(self, keys: Iterable[Any]) -> None:
        """Hold only the rows with these keys. The checker brings back any others that turn out to matter."""
        self.keys[:] = list(keys)

    @property
    def has_expensive_rows(self) -> bool:
        """Whether the rows held are so expensive to derive exactly that float rows should replace them."""
        return self.reduction.floats.replace_exact_rows(self.keys)

    def rows(self, margin: Margin | None = None) -> list[Row]:
        """Return the exact rows held. Without a `margin`, the same list is returned until the keys change."""
        if margin is None and self._rows[0] == self.keys:
            return self._rows[1]
        with phase("reducing"), paused_collection():
            rows = [self.reduction.row(key, margin) for key in self.keys]
        self._rows = (list(self.keys), rows) if margin is None else self._rows
        return rows

    def system(self) -> System:
        """Return the rows as a system over finite values.

        The same object is returned until the keys change, so that a backend can reuse its encoding.
        """
        rows = self.rows()
        if self._system is None or self._system[0] is not rows:
            self._system = rows, system_of(self.instance, rows)
        return self._system[1]

    def tighten(self, solve: Callable[[], Candidates[Trial] | S]) -> CheckedReward | S:
        """Add rows until the checker accepts a candidate of `solve`, or `solve` returns something else instead."""
        return cutting_planes(self.keys, solve, self._check)

    def solve_exactly(self, session: Session) -> Verdict:
        """Return the backend's answer on the exact rows."""

        def solve() -> Candidates[Trial] | Verdict:
            is_finite = self.instance.finite
            match outcome := session.solve(self.system() if is_finite else System(self.reduction.domains, self.rows())):
                case Feasible(point):
                    return one_candidate(self.reduction.weights(point))
                case Infeasible() if is_finite:
                    return Exhausted(list(dict.fromkeys(map(self.reduction.fact, self.keys))), few=False)
                case Infeasible(multipliers):
                    return self.refutation(self.rows(), multipliers or {})
                case Unknown():
                    return outcome
                case _:
                    assert_never(outcome)

        return self.tighten(solve)

    def _check(self, trial: Trial) -> Cuts[Any] | CheckedReward:
        note_size(len(self.keys), len(self.reduction.domains))
        instance = self.instance if trial.margin is None else self.instance.with_margin(trial.margin)
        found = examine(instance, trial.weights, self.reduction.cuts_per_round)
        if isinstance(found, CheckedReward):
            return found
        # A reduction whose seeds are all of its rows gives no cuts, so restore any seeds that were set aside.
        return Cuts([key for violated in found for key in self.reduction.cuts(violated)] or self.reduction.seeds())

    def refutation(self, rows: Sequence[Row], multipliers: Mapping[int, int]) -> Refuted:
        """Return the refutation whose Farkas certificate these multipliers on `rows` give.

        `rows` must begin with the rows of `keys`, in order, or with multiples of them.
        """
        return Refuted(self.reduction.farkas_certificate(self.keys, rows, multipliers))


def one_candidate(weights: Weights, margin: Margin | None = None) -> Candidates[Trial]:
    return Candidates([Trial(weights, margin)])
