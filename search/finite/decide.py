"""These strategies find a reward among finite values, or find that there is none. Only the checker decides a "yes"."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from rewardsmith.core.tuning import tuning
from rewardsmith.proofs.checked import CheckedReward
from rewardsmith.search.loop.relaxation import Relaxation
from rewardsmith.search.loop.session import Session
from rewardsmith.search.loop.strategies import Strategy, first_verdict
from rewardsmith.search.loop.verdicts import Exhausted, Verdict
from rewardsmith.solvers.backends.cpsat import BriefCpSat, CpSat
from rewardsmith.solvers.backends.sat import Sat
from rewardsmith.solvers.backends.selection import WEIGHTED
from rewardsmith.solvers.backends.tree import Tree
from rewardsmith.solvers.boolean.pseudo_boolean import BooleanForm
from rewardsmith.solvers.system import Capability, Unknown

if TYPE_CHECKING:
    from rewardsmith.search.finite.tree_search import TreeSearch

# Bits of a coefficient past which rows are rounded. Wider ones are added up limb by limb in CP-SAT, and are beyond a
# MIP solver.
_WIDE_BITS = 30
_SMALL_BITS = 50_000  # Total bits of coefficients up to which a short turn of clause learning is cheap.
_SHORT_TURN = 10_000  # Conflicts allowed to the SAT solver in that short turn.


def search_values(
    relaxation: Relaxation, session: Session, real_failure: Callable[[], Verdict | None] = lambda: None
) -> Verdict:
    """Return the verdict on an instance with finite values. A "no" may still lack a certificate.

    `real_failure` returns why even real rewards fail, if it knows. It is called before any long search.
    """
    if any(domain.empty for domain in relaxation.instance.domains):
        return Exhausted([], few=False)
    return first_verdict(_STRATEGIES, _Search(relaxation, session, real_failure))


class _Search:
    def __init__(self, relaxation: Relaxation, session: Session, real_failure: Callable[[], Verdict | None]) -> None:
        self.relaxation = relaxation
        self.session = session
        self.real_failure = real_failure
        self.is_expensive = relaxation.has_expensive_rows
        session.choose_for_values(None if self.is_expensive else relaxation.system)
        self.branches = session.can(Capability.LAZY_ROWS)
        self.may_change_backend = self.branches and session.automatic and not self.is_expensive

    @cached_property
    def tree(self) -> "TreeSearch":
        """The one tree search, which keeps its progress so that several strategies can resume it in turn."""
        from rewardsmith.search.finite.tree_search import TreeSearch

        self.session.was_called = True
        return TreeSearch(self.relaxation)

    def coefficient_bits(self) -> list[int]:
        return [c.bit_length() for row in self.relaxation.rows() for c in row.terms.values()]


def _is_a_formula(search: _Search) -> bool:
    takes_clauses = search.session.can(Capability.CLAUSES) and not search.is_expensive
    return takes_clauses and BooleanForm.of(search.relaxation.system()).are_clauses


def _clauses_first(search: _Search) -> Verdict:
    """Solve the rows as clauses. Real rewards seldom fail on a formula, so they are tried only after a "no"."""
    verdict = search.relaxation.solve_exactly(search.session)
    return (search.real_failure() or verdict) if isinstance(verdict, Exhausted) else verdict


def _first_branching(search: _Search) -> Verdict | None:
    verdict = search.tree.branch(tuning().first_branching)
    return None if isinstance(verdict, Unknown) else verdict


def _is_small(search: _Search) -> bool:
    return search.may_change_backend and sum(search.coefficient_bits()) <= _SMALL_BITS


def _clause_learning(search: _Search) -> Verdict | None:
    """Give SAT and CP-SAT a short turn each, since they reason about ties that a linear relaxation cannot."""
    for backend in (Sat(conflicts=_SHORT_TURN), BriefCpSat()):
        search.session.turn_to(backend, "the system is small, and branching did not settle it soon")
        if not isinstance(verdict := search.relaxation.solve_exactly(search.session), Unknown):
            return verdict
    search.session.turn_to(Tree(), WEIGHTED)
    return None


def _branch_and_bound(search: _Search) -> Verdict | None:
    """Run branch and bound.

    Under `auto`, hand over to CP-SAT if a system with ties outlasts its budget, or if the proof grows too large.
    """
    hands_over = search.may_change_backend and search.tree.has_ties
    verdict = search.tree.branch(tuning().cpsat_from if hands_over else math.inf)
    if isinstance(verdict, Unknown | None) and search.may_change_backend:
        search.session.turn_to(CpSat(), "branching did not settle it soon")
        return search.relaxation.solve_exactly(search.session)
    return verdict


def _is_wide(search: _Search) -> bool:
    return search.is_expensive or max(search.coefficient_bits(), default=0) > _WIDE_BITS


def _rounded_rows(search: _Search) -> Verdict | None:
    from rewardsmith.search.finite.rounded_rows import solve_narrowly
    from rewardsmith.search.finite.tree_search import TreeSearch

    session = search.session
    if (found := solve_narrowly(search.relaxation, session)) is not None or not (
        search.is_expensive and session.proves
    ):
        return found
    # The rounded rows gave no reward, which proves nothing, and the exact rows are too expensive for the backend.
    if isinstance(verdict := TreeSearch(search.relaxation).run(math.inf), CheckedReward):
        session.notes.append(f"{session.name} found no reward on rounded rows, and tree found this one")
    return verdict


_STRATEGIES: list[Strategy[_Search]] = [
    Strategy("local_search", lambda search: search.tree.walk(), lambda search: search.branches),
    Strategy("clauses_first", _clauses_first, _is_a_formula),
    Strategy("real_relaxation", lambda search: search.real_failure()),
    Strategy("first_branching", _first_branching, lambda search: search.may_change_backend),
    Strategy("clause_learning", _clause_learning, _is_small),
    Strategy("branch_and_bound", _branch_and_bound, lambda search: search.branches),
    Strategy("rounded_rows", _rounded_rows, _is_wide),
    Strategy("exact_rows", lambda search: search.relaxation.solve_exactly(search.session)),
]
