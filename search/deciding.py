"""Is there a reward? The cheapest way to know comes first: structure, a guess, rows in floats, and exact rows."""

from collections.abc import Sequence
from contextlib import suppress
from typing import assert_never

from rewardsmith.core.deadline import TimeUp
from rewardsmith.proofs.certificates import Fact
from rewardsmith.proofs.checked import CheckedReward, check_refutation, check_reward
from rewardsmith.reductions.kinds import method_for
from rewardsmith.search.engine import Engine
from rewardsmith.search.loop import Candidates, Stalled
from rewardsmith.search.polish import polished
from rewardsmith.search.relaxation import Relaxation, Trial, only
from rewardsmith.search.verdicts import Exhausted, Refuted, Verdict, blamed_lines
from rewardsmith.solvers.exact import candidates, hint
from rewardsmith.solvers.system import Feasible, Infeasible, Row, System, Unknown
from rewardsmith.tasks.model import Model
from rewardsmith.tasks.rule import Rule

_GUESS_FROM = 300  # Pairs. With fewer, finite values go straight to an engine.


def decide(model: Model[Rule], engine: Engine) -> Verdict:
    method = method_for(model)
    if (certificate := method.obstruction(model)) is not None:
        return Refuted(certificate)
    if engine.allows_shortcuts and (not model.finite or model.rule.size >= _GUESS_FROM * model.rule.environments):
        for weights in method.guesses(model):
            if reward := check_reward(model, weights):
                return reward
    relaxation = Relaxation(model)
    if engine.allows_shortcuts and (weighting := relaxation.reduction.shortcut()) is not None:
        return Refuted(weighting)
    if model.finite:
        return _failure_of_real_rewards(relaxation) or solve_rows(relaxation, engine)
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
    if not finite.reduction.seeds_are_all:
        verdict = _solve_real(Relaxation(real), engine)
        return None if isinstance(verdict, CheckedReward) else verdict
    outcome = engine.solve(System(real.domains, finite.rows()))  # The finite search needs these rows anyway.
    if isinstance(outcome, Infeasible):
        return finite.refutation(finite.rows(), outcome.multipliers or {})
    return outcome if isinstance(outcome, Unknown) else None


def solve_rows(relaxation: Relaxation, engine: Engine) -> Verdict:
    """The backend's answer on exact rows."""
    reduction = relaxation.reduction

    def solve() -> Candidates[Trial] | Refuted | Exhausted | Unknown:
        rows = relaxation.rows()
        match outcome := engine.solve(System(reduction.domains, rows)):
            case Feasible(point):
                return only(reduction.weights(point))
            case Infeasible(multipliers):
                return _exhausted(relaxation) if multipliers is None else relaxation.refutation(rows, multipliers)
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
        if not rough or not reduction.domains or (sketch := reduction.sketch(rough)) is None:
            return None
        from rewardsmith.solvers.cone import Blocked, Cone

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
        from rewardsmith.search.approximate import roomiest

        with suppress(FloatingPointError, OverflowError, Stalled):
            return roomiest(relaxation)
    return None


def _exhausted(relaxation: Relaxation) -> Exhausted:
    """Narrow a "no" for finite values down to a few lines of an order, or else to a few facts."""
    from rewardsmith.solvers.conflict import small_conflict

    def group(fact: Fact) -> object:
        return tuple(blamed_lines(relaxation.model, [fact])) or fact

    facts = [relaxation.reduction.fact(key) for key in relaxation.keys]
    groups: dict[object, list[Row]] = {}
    for fact, row in zip(facts, relaxation.rows()):
        groups.setdefault(group(fact), []).append(row)
    few: Sequence[object] | None = None
    with suppress(TimeUp):
        few = small_conflict(relaxation.reduction.domains, groups)
    blamed = set(groups if few is None else few)
    return Exhausted(list(dict.fromkeys(fact for fact in facts if group(fact) in blamed)), few is not None)
