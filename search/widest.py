"""The reward with the widest margin: within [-1, 1], or among the finite values."""

from collections.abc import Mapping
from fractions import Fraction

from rewardsmith.core.domain import FREE
from rewardsmith.core.errors import InputError
from rewardsmith.core.numbers import ONE, ZERO
from rewardsmith.core.vector import Vector
from rewardsmith.proofs.checked import CheckedReward, check_refutation
from rewardsmith.search.best import Best
from rewardsmith.search.bisection import bisect, finite_point
from rewardsmith.search.engine import Engine
from rewardsmith.search.loop import Candidates
from rewardsmith.search.optimizing import optimized, with_some_margin
from rewardsmith.search.relaxation import Relaxation, Trial, only
from rewardsmith.search.verdicts import passed
from rewardsmith.solvers import simplex
from rewardsmith.solvers.system import Row, System
from rewardsmith.tasks.model import Margin
from rewardsmith.tasks.rule import MarginKind
from rewardsmith.tasks.unknowns import Weights


def widest(known: CheckedReward, kind: MarginKind, engine: Engine, tolerance: Fraction | None = None) -> Best | None:
    """None if nothing in the task is strict. `known` is any reward that realizes it."""
    relaxation = Relaxation(known.model.within_unit_box().with_margin(Margin(kind, ZERO, exceeded=True)))
    if not any(relaxation.reduction.relation(key) == ">" for key in relaxation.keys):
        return None
    if known.model.finite:
        return _widest_finite(relaxation, known.weights, engine)

    def scaled_down() -> Best | None:
        size = max(map(abs, known.weights))
        reward = with_some_margin(relaxation.model, [weight / size for weight in known.weights])
        return None if reward is None else Best(reward, reward.model.margin.size, optimal=False)

    return optimized(
        relaxation, tolerance, lambda floats: floats.widest(), lambda: _exactly(relaxation, engine), scaled_down
    )


def _exactly(relaxation: Relaxation, engine: Engine) -> Best:
    """One linear program, in which the margin is one more variable."""
    model = relaxation.model
    reduction = relaxation.reduction
    lead = len(reduction.domains)
    rows: list[Row] = []
    multipliers: Mapping[int, int] = {}

    def solve() -> Candidates[Trial] | None:
        nonlocal multipliers
        at_one = relaxation.rows(Margin(model.margin.kind, ONE))
        rows[:] = [Row({**row.terms, lead: -row.constant}, ">=") if row.constant else row for row in at_one]
        found = engine.exact.maximize(System([*reduction.domains, FREE], rows), {lead: 1})
        if isinstance(found, simplex.Refuted) or found.point.at(lead) <= 0:
            return None
        multipliers = found.multipliers.entries
        return only(found.point.dense(model.space.size), Margin(model.margin.kind, found.point.at(lead)))

    if (reward := relaxation.tighten(solve)) is None:
        raise InputError("reward.bounds: a margin is measured within [-1, 1], where they leave none; scale them down")
    margin = reward.model.margin
    wider = model.with_margin(margin._replace(exceeded=True))
    certificate = relaxation.refutation(rows, multipliers).certificate
    return Best(reward, margin.size, certificate=passed(check_refutation(wider, certificate), "a bound").certificate)


def _widest_finite(relaxation: Relaxation, known: Weights, engine: Engine) -> Best:
    reduction = relaxation.reduction
    kind = relaxation.model.margin.kind

    def strict_forms() -> list[Vector]:
        return [reduction.form(key) for key in relaxation.keys if reduction.relation(key) == ">"]

    def with_its_margin(weights: Weights) -> Candidates[Trial]:
        """The margin that the rows held give it. The checker adds any row that gives less."""
        return only(weights, Margin(kind, min(form.dot(weights) for form in strict_forms())))

    def improve(size: Fraction) -> Best | None:
        def solve() -> Candidates[Trial] | None:
            point = finite_point(engine, System(reduction.domains, relaxation.rows(Margin(kind, size, exceeded=True))))
            return None if point is None else with_its_margin(point)

        reward = relaxation.tighten(solve)
        return None if reward is None else Best(reward, reward.model.margin.size)

    first: CheckedReward = relaxation.tighten(lambda: with_its_margin(known))
    largest = max(abs(value) for domain in reduction.domains for value in domain.values or ())
    limit = largest * min(Fraction(sum(map(abs, form.entries.values())), form.denominator) for form in strict_forms())
    return bisect(Best(first, first.model.margin.size), limit, improve)
