"""Implicit hitting sets find the fewest lines of an order to give up.

Every conflict must lose a line, so the size of the smallest set that meets all conflicts found so far is a lower bound.
If the rest of the order is realizable, that set is least; if not, there is a new conflict. Meanwhile any reward gives
an upper bound: the number of lines that it violates. Greedy hitting sets are tried before smallest ones.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple, assert_never

from rewardsmith.core.errors import FLOAT_FAILURES, InputError
from rewardsmith.core.exact.domain import Domain
from rewardsmith.core.exact.rationals import ONE, ZERO
from rewardsmith.core.runtime.deadline import TimeUp, current
from rewardsmith.core.tuning import tuning
from rewardsmith.proofs.certificates import facts_of
from rewardsmith.proofs.checked import CheckedReward, check_kept_lines
from rewardsmith.reductions.float_rows import Cost
from rewardsmith.reductions.selection import reduction_for
from rewardsmith.rewards.unknowns import Weights
from rewardsmith.search.convex.decide import decide
from rewardsmith.search.loop.cutting_planes import Candidates, Cuts, cutting_planes
from rewardsmith.search.loop.session import Session
from rewardsmith.search.loop.verdicts import Exhausted, Refuted, Verdict, blamed_lines, passed
from rewardsmith.solvers.backends.sat import Sat
from rewardsmith.solvers.system import Feasible, Row, System, Unknown
from rewardsmith.tasks.instance import Instance
from rewardsmith.tasks.task import Rule

DEFAULT_SECONDS = 30  # Seconds allowed for the search if the user sets no time limit.

Lines = frozenset[int]


class Compromise(NamedTuple):
    """A compromise is a `reward` for all but the lines that its instance has dropped.

    No reward drops fewer than `at_least` lines.
    """

    reward: CheckedReward
    at_least: int


def fewest_dropped(instance: Instance[Rule], session: Session) -> Compromise | Verdict:
    """Return the reward that drops the fewest lines found, with a lower bound on their number.

    If loops must lose and no reward of the class is found that makes them, return that verdict instead.
    """
    if not instance.rule.droppable:
        raise InputError("drop_conflicts: only an order has lines to give up; this task is not one")
    first: Weights = [domain.closest(ZERO) for domain in instance.domains]
    if instance.space.loops_lose:
        if not isinstance(verdict := decide(instance.without(range(len(instance.rule.lines))), session), CheckedReward):
            return verdict
        first = verdict.weights
    search = _HittingSets(instance, session, first)
    with suppress(TimeUp), session.inner_steps(proves=False):
        cutting_planes(search.conflicts, search.choose_lines, search.try_without)
    if search.gave_up is not None and not current().expired:
        session.notes.append(f"the search for fewer lines stopped early: {search.gave_up}")
    return Compromise(search.best, search.at_least)


class _HittingSets:
    """This is the state of a cutting-plane search whose rows are conflicts and whose candidates are hitting sets."""

    def __init__(self, instance: Instance[Rule], session: Session, first: Weights) -> None:
        self._instance = instance
        self._session = session
        self.at_least = 0
        self.gave_up: str | None = None  # The backend's reason for giving up, if it did.
        self._chosen: Lines = frozenset()
        self.conflicts: list[Lines] = []
        self.best = passed(check_kept_lines(instance, first), "a reward of the class")

    @property
    def is_settled(self) -> bool:
        return len(self.best.instance.dropped) <= self.at_least

    def _consider(self, weights: Weights) -> None:
        self.best = min(
            self.best,
            check_kept_lines(self._instance, weights) or self.best,
            key=lambda reward: len(reward.instance.dropped),
        )

    def choose_lines(self) -> Candidates[Lines] | None:
        if len(self.conflicts) == 1 and tuning().majority_guess:
            for weights in _guesses(self._instance):
                self._consider(weights)
        self.at_least = max(self.at_least, _disjoint(self.conflicts))
        return None if self.is_settled else Candidates(self._hitting_sets())

    def _hitting_sets(self) -> Iterator[Lines]:
        """Yield the last set with one more line, which is quick; then, if that leaves no conflict, a smallest set."""
        if self.conflicts:
            blame = Counter(line for conflict in self.conflicts for line in conflict)
            likeliest = max(
                self.conflicts[-1], key=lambda line: (line in self.best.instance.dropped, blame[line], line)
            )
            self._chosen |= {likeliest}
        yield self._chosen
        while not self.is_settled and (smallest := _hitting_set(self.conflicts, self.at_least)) is None:
            self.at_least += 1
        if not self.is_settled and smallest is not None:
            self._chosen = smallest
        yield self._chosen

    def try_without(self, lines: Lines) -> Cuts[Lines] | None:
        """Decide the order without these lines, and return a new conflict as a cut, or no cuts if it is realizable.

        Return None to end the search, once the best reward is known to be optimal or the backend gives up.
        """
        if self.is_settled:
            return None
        rest = self._instance.without(lines)
        match verdict := decide(rest, self._session):
            case CheckedReward():
                self._consider(verdict.weights)
                return None if self.is_settled else Cuts([])
            case Refuted():
                return Cuts([frozenset(blamed_lines(rest, facts_of(verdict.checked(rest).certificate)))])
            case Exhausted(facts):
                return Cuts([frozenset(blamed_lines(rest, facts))])
            case Unknown(reason):
                self.gave_up = reason
                return None
            case _:
                assert_never(verdict)


def _disjoint(conflicts: Sequence[Lines]) -> int:
    """Return the size of a greedily chosen set of disjoint conflicts, which is a lower bound on any hitting set."""
    taken: set[int] = set()
    count = 0
    for conflict in sorted(conflicts, key=len):
        if taken.isdisjoint(conflict):
            taken.update(conflict)
            count += 1
    return count


def _hitting_set(conflicts: Sequence[Lines], size: int) -> Lines | None:
    """Return a set of at most `size` lines that meets every conflict, or None if there is none."""
    column = {line: j for j, line in enumerate(sorted({line for conflict in conflicts for line in conflict}))}
    rows = [Row({column[line]: 1 for line in sorted(conflict)}, ">=", 1) for conflict in conflicts]
    rows.append(Row(dict.fromkeys(column.values(), -1), ">=", -size))
    outcome = Sat().solve(System([Domain(values=(ZERO, ONE))] * len(column), rows), current())
    if isinstance(outcome, Unknown):
        raise TimeUp
    return frozenset(line for line, j in column.items() if outcome.point[j]) if isinstance(outcome, Feasible) else None


def _guesses(instance: Instance[Rule]) -> Iterator[Weights]:
    """Yield rewards that violate few lines in floats, if the order is too long to drop one conflict at a time."""
    reduction = reduction_for(instance)
    with suppress(*FLOAT_FAILURES):
        keys = [key for key in reduction.seeds() if reduction.relation(key) != "="]
        if keys and reduction.domains and not instance.finite and reduction.floats.cost is not Cost.CHEAP:
            from rewardsmith.solvers.lp.max_feasible_subsystem import majority_point

            point = majority_point(System(reduction.domains, []), reduction.floats.matrix(keys))
            yield [domain.closest(x) for domain, x in zip(reduction.domains, point)]
