"""A reward among finite values, or the finding that there is none. Only the checker decides a "yes"."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import assert_never

from rewardsmith.core.errors import InternalError
from rewardsmith.core.runtime.progress import stage
from rewardsmith.core.runtime.stats import count
from rewardsmith.proofs.checked import CheckedReward, check_refutation
from rewardsmith.search.loop.cutting_planes import Candidates
from rewardsmith.search.loop.relaxation import Relaxation, Trial, one_candidate
from rewardsmith.search.loop.session import Engine
from rewardsmith.search.loop.verdicts import Exhausted, Refuted, Verdict
from rewardsmith.solvers.backends.cpsat import BriefCpSat, CpSat
from rewardsmith.solvers.backends.sat import Sat
from rewardsmith.solvers.backends.tree import TOO_LARGE, Tree
from rewardsmith.solvers.boolean.proof_log import TooLarge
from rewardsmith.solvers.boolean.pseudo_boolean import BooleanForm
from rewardsmith.solvers.selection import WEIGHTED
from rewardsmith.solvers.system import Feasible, Infeasible, Unknown

_WIDE_BITS = 30
_PATIENCE = 5e8  # Work. After this, ties in short numbers go to CP-SAT, which learns from conflicts.
_FIRST_TURN = 2e7  # The work of branch and bound before SAT and CP-SAT get their early turns.
_SMALL_BITS = 50_000  # Of all the coefficients of a system that gets those turns.
_EARLY_CONFLICTS = 10_000
_OVER_BUDGET = "the proof was given up at its budget of work; with a time limit, it may use all of that time"


def search_values(
    relaxation: Relaxation, engine: Engine, otherwise: Callable[[], Verdict | None] = lambda: None
) -> Verdict:
    """`otherwise` may know the answer. It is asked before any long search."""
    if any(domain.empty for domain in relaxation.model.domains):
        return Exhausted([], few=False)
    is_dear = relaxation.reduction.has_costly_rows(relaxation.keys)
    engine.choose_for_values(None if is_dear else relaxation.system)
    with suppress(FloatingPointError, OverflowError):
        if type(engine.backend) is Tree:
            engine.was_called = True
            return grow_tree(relaxation, engine if engine.automatic and not is_dear else None, otherwise)
    if type(engine.backend) is Sat and not is_dear and BooleanForm.of(relaxation.system()).are_clauses:
        answer = solve_exact_rows(relaxation, engine)  # Real numbers seldom fail a formula, and asking is dear.
        return (otherwise() or answer) if isinstance(answer, Exhausted) else answer
    if (verdict := otherwise()) is not None:
        return verdict
    with suppress(FloatingPointError, OverflowError):
        if is_dear or any(c.bit_length() > _WIDE_BITS for row in relaxation.rows() for c in row.terms.values()):
            from rewardsmith.search.finite.rounded_rows import solve_narrowly

            if (found := solve_narrowly(relaxation, engine)) is not None:
                return found
            if is_dear and engine.proves:  # The engine has all but said no, and could not take the exact rows.
                verdict = grow_tree(relaxation)
                if isinstance(verdict, CheckedReward):
                    engine.notes.append(f"{engine.name} found no reward on rounded rows, and tree found this one")
                return verdict
    return solve_exact_rows(relaxation, engine)


def solve_exact_rows(relaxation: Relaxation, engine: Engine) -> Verdict:
    model = relaxation.model

    def solve() -> Candidates[Trial] | Exhausted | Unknown:
        match outcome := engine.solve(relaxation.system()):
            case Feasible(point):
                return one_candidate(point[: model.space.size])
            case Infeasible():
                return Exhausted(list(dict.fromkeys(map(relaxation.reduction.fact, relaxation.keys))), few=False)
            case Unknown():
                return outcome
            case _:
                assert_never(outcome)

    return relaxation.tighten(solve)


def grow_tree(
    relaxation: Relaxation,
    helper: Engine | None = None,
    otherwise: Callable[[], Verdict | None] = lambda: None,
    work: float = math.inf,
) -> Verdict:
    """Local search and branch and bound on rows in floats, for at most so much work. A "no" has been checked.

    The `helper` may turn to SAT or CP-SAT.
    """
    from rewardsmith.search.finite.checker_oracle import TaskJudge, as_clauses
    from rewardsmith.solvers.integer.branch_and_bound import Accepted
    from rewardsmith.solvers.integer.interleave import first_program, race, walk, within_budget

    judge = TaskJudge(relaxation)
    near = judge.neighbourhood
    walking = walk(judge, judge.lattice) if near is None else None
    with stage("searching among the values"):
        if walking is not None and (accepted := within_budget(walking, first_program(judge))) is not None:
            return accepted.answer
        if (verdict := otherwise()) is not None:
            return verdict
        for judge.trusting in (True, False):
            racing = race(judge, judge.lattice, walking, near)
            try:
                found = within_budget(racing, min(work, _FIRST_TURN))
                if found is None and helper and (verdict := _early_turns(relaxation, helper)) is not None:
                    return verdict
                found = found or within_budget(racing, _PATIENCE if helper and judge.rough.has_ties else work)
                why_not = _OVER_BUDGET
            except TooLarge:
                found, why_not = None, TOO_LARGE
            if found is None:
                if helper is None:
                    return Unknown(why_not)
                helper.turn_to(CpSat(), "branching did not settle it soon")
                return solve_exact_rows(relaxation, helper)
            if isinstance(found, Accepted):
                return found.answer
            count("lemmas", len(found.lemmas))
            certificate = as_clauses(found.thresholds, found.lemmas, judge.lattice.values)
            if checked := check_refutation(relaxation.model, certificate):
                return Refuted(certificate, checked)
    raise InternalError("the checker rejects the proof of a branch and bound")


def _early_turns(relaxation: Relaxation, helper: Engine) -> Verdict | None:
    """Return the verdict of a short search by SAT and then by CP-SAT, on a small system. Their clause learning sees
    through ties that a linear relaxation cannot."""
    if sum(c.bit_length() for row in relaxation.rows() for c in row.terms.values()) > _SMALL_BITS:
        return None
    for backend in (Sat(conflicts=_EARLY_CONFLICTS), BriefCpSat()):
        helper.turn_to(backend, "the system is small, and branching did not settle it soon")
        if not isinstance(verdict := solve_exact_rows(relaxation, helper), Unknown):
            return verdict
    helper.turn_to(Tree(), WEIGHTED)
    return None
