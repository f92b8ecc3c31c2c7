"""Is there a reward? The cheapest way to know comes first: structure, a guess, rows in floats, and exact rows."""

from contextlib import suppress
from typing import assert_never

from rewardsmith.core.runtime.stats import phase
from rewardsmith.proofs.checked import CheckedReward, check_refutation, check_reward
from rewardsmith.reductions.selection import method_for
from rewardsmith.search.convex.simplify import polished
from rewardsmith.search.finite.certify import concluded
from rewardsmith.search.finite.decide import search_values
from rewardsmith.search.loop.cutting_planes import Candidates, Stalled
from rewardsmith.search.loop.relaxation import Relaxation, Trial, one_candidate
from rewardsmith.search.loop.session import Engine
from rewardsmith.search.loop.verdicts import Refuted, Verdict
from rewardsmith.solvers.backends.exact import candidates, hint
from rewardsmith.solvers.system import Feasible, Infeasible, System, Unknown
from rewardsmith.tasks.instance import Model
from rewardsmith.tasks.task import Rule


def decide(model: Model[Rule], engine: Engine) -> Verdict:
    """For a convex task. A reward comes back checked; a certificate is checked by whoever relies on it."""
    method = method_for(model)
    if (certificate := method.obstruction(model)) is not None:
        return Refuted(certificate)
    if engine.allows_shortcuts:
        for weights in method.guesses(model):
            if reward := check_reward(model, weights):
                return reward
    relaxation = Relaxation(model)
    if engine.allows_shortcuts and (weighting := relaxation.reduction.shortcut()) is not None:
        return Refuted(weighting)
    if model.finite:
        verdict = search_values(relaxation, engine, otherwise=lambda: _failure_of_real_rewards(relaxation))
        return concluded(relaxation, engine, verdict)
    verdict = _solve_real(relaxation, engine)
    return polished(verdict) if isinstance(verdict, CheckedReward) else verdict


def _solve_real(relaxation: Relaxation, engine: Engine) -> Verdict:
    """Only some reductions have a sketch. If it gives no verdict, it may still leave fewer rows to begin with."""
    if engine.allows_shortcuts and (verdict := _solve_sketch(relaxation) or _solve_rounded(relaxation)) is not None:
        return verdict
    return solve_rows(relaxation, engine)


def _failure_of_real_rewards(finite: Relaxation) -> Verdict | None:
    """Why even real rewards fail, if they do."""
    real = finite.model.relaxed()
    engine = Engine("auto", real)
    if not finite.reduction.seeds_are_all or finite.reduction.has_costly_rows(finite.keys):
        verdict = _solve_real(Relaxation(real), engine)
        return None if isinstance(verdict, CheckedReward) else verdict
    outcome = engine.solve(System(real.domains, finite.rows()))  # The finite search needs these rows anyway.
    if isinstance(outcome, Infeasible):
        return finite.refutation(finite.rows(), outcome.multipliers or {})
    return outcome if isinstance(outcome, Unknown) else None


def solve_rows(relaxation: Relaxation, engine: Engine) -> Verdict:
    """The backend's answer on exact rows, for real rewards."""
    reduction = relaxation.reduction

    def solve() -> Candidates[Trial] | Refuted | Unknown:
        rows = relaxation.rows()
        match outcome := engine.solve(System(reduction.domains, rows)):
            case Feasible(point):
                return one_candidate(reduction.weights(point))
            case Infeasible(multipliers):
                return relaxation.refutation(rows, multipliers or {})
            case Unknown():
                return outcome
            case _:
                assert_never(outcome)

    return relaxation.tighten(solve)


def _solve_sketch(relaxation: Relaxation) -> CheckedReward | Refuted | None:
    """A verdict from rows in floats. If there is none, only the rows that seem to conflict stay, for an exact start."""
    reduction = relaxation.reduction

    def solve() -> Candidates[Trial] | Refuted | None:
        ties = [key for key in relaxation.keys if reduction.relation(key) == "="]
        rough = [key for key in relaxation.keys if reduction.relation(key) != "="]
        with phase("reducing"):
            if not rough or not reduction.domains or (sketch := reduction.sketch(rough)) is None:
                return None
        from rewardsmith.solvers.lp.cone import Blocked, Cone

        cone = Cone(System(reduction.domains, [reduction.row(key) for key in ties]), sketch)
        found = hint(cone)
        if isinstance(found, Blocked):
            blamed = set(found.rows)
            relaxation.keys[:] = ties + [key for i, key in enumerate(rough) if i in blamed or reduction.essential(key)]
            circuit = reduction.circuit(relaxation.keys) if relaxation.keys else None
            checked = None if circuit is None else check_refutation(relaxation.model, circuit, quickly=True)
            return None if checked is None else Refuted(checked.certificate, checked)
        return Candidates(Trial(reduction.rough_weights(point)) for point in candidates(cone, found))

    with suppress(FloatingPointError, OverflowError, Stalled):
        return relaxation.tighten(solve)
    return None


def _solve_rounded(relaxation: Relaxation) -> CheckedReward | None:
    """Where added variables make exact rows dear to solve, the point of the float rows with the most room."""
    if relaxation.reduction.is_worth_rounding:
        from rewardsmith.search.loop.float_lp import max_slack_reward

        with suppress(FloatingPointError, OverflowError, Stalled):
            return max_slack_reward(relaxation)
    return None
