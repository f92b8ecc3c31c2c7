"""The reward with the widest margin: within [-1, 1], or among the finite values."""

from collections.abc import Mapping
from fractions import Fraction

from rewardsmith.core.domain import FREE
from rewardsmith.core.errors import InputError
from rewardsmith.core.numbers import ZERO
from rewardsmith.core.vector import Vector
from rewardsmith.proofs.checked import CheckedReward, check_refutation
from rewardsmith.search.engine import Engine
from rewardsmith.search.loop import Candidates
from rewardsmith.search.optimizing import Best, bisect, finite_point
from rewardsmith.search.relaxation import Relaxation, Trial, only
from rewardsmith.search.verdicts import passed
from rewardsmith.solvers import simplex
from rewardsmith.solvers.system import Row, System
from rewardsmith.tasks.model import Margin
from rewardsmith.tasks.rule import MarginKind
from rewardsmith.tasks.unknowns import Weights


def widest(known: CheckedReward, kind: MarginKind, engine: Engine) -> Best | None:
    """None if nothing in the task is strict. `known` is any reward that realizes it."""
    relaxation = Relaxation(known.model.within_unit_box().with_margin(Margin(kind, ZERO, exceeded=True)))
    if not any(relaxation.reduction.relation(key) == ">" for key in relaxation.keys):
        return None
    return _widest_finite(relaxation, known.weights, engine) if known.model.finite else _widest_real(relaxation, engine)


def _widest_real(relaxation: Relaxation, engine: Engine) -> Best:
    """One linear program, in which the margin is one more variable."""
    model = relaxation.model
    reduction = relaxation.reduction
    lead = len(reduction.domains)
    multipliers: Mapping[int, int] = {}

    def solve() -> Candidates[Trial] | None:
        nonlocal multipliers
        rows = [
            Row({**row.terms, lead: -reduction.form(key).denominator}, ">=") if row.relation == ">" else row
            for key, row in zip(relaxation.keys, relaxation.rows())
        ]
        found = engine.exact.maximize(System([*reduction.domains, FREE], rows), {lead: 1})
        if isinstance(found, simplex.Refuted) or found.point.at(lead) <= 0:
            return None
        multipliers = found.multipliers.entries
        return only(found.point.dense(model.space.size), Margin(model.margin.kind, found.point.at(lead)))

    if (reward := relaxation.tighten(solve)) is None:
        raise InputError("reward.bounds: a margin is measured within [-1, 1], where they leave none; scale them down")
    margin = reward.model.margin
    wider = model.with_margin(margin._replace(exceeded=True))
    proof = passed(check_refutation(wider, relaxation.refutation(multipliers).certificate), "the bound on a margin")
    return Best(reward, margin.size, certificate=proof.certificate)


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
