"""The best reward among those that realize a task: the widest margin, or the nearest to a given one.

Real rewards take an exact linear program with cutting planes. Finite values take a bisection over the backend's
yes and no, which can stop at the time limit with the best reward so far.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Literal, NamedTuple

from rewardsmith._design.engine import Engine, Realized, Refuted, Verdict
from rewardsmith._design.search import Search
from rewardsmith.core.deadline import TimeUp
from rewardsmith.core.domain import FREE, Domain, Relation
from rewardsmith.core.errors import InputError
from rewardsmith.core.numbers import ZERO
from rewardsmith.core.vector import Vector
from rewardsmith.proofs.certificates import Margin, Weighting
from rewardsmith.reductions.selection import reduction_for
from rewardsmith.solvers import simplex
from rewardsmith.solvers.system import Feasible, Row, System, Unknown
from rewardsmith.tasks.acceptable import SoapRule
from rewardsmith.tasks.model import Model
from rewardsmith.tasks.space import Weights

Kind = Literal["value", "action"]


class Best(NamedTuple):
    weights: Weights
    value: Fraction
    optimal: bool = True
    bound: Weighting | None = None


class _GaveUp(Exception):
    """The backend answered `Unknown`."""


def margin_kind(model: Model) -> Kind:
    """Where good policies tie and unreached states are ignored, a gap between start values is a longest path."""
    rule = model.rule
    return "action" if isinstance(rule, SoapRule) and rule.equal and not rule.literal else "value"


def widest(model: Model, engine: Engine, kind: Kind, known: Weights) -> Best | None:
    """The largest margin; None if nothing in the task is strict. `known` realizes the task."""
    search = Search(reduction_for(model if model.space.finite else model.within_unit_box(), kind))
    reduction = search.reduction
    if not any(reduction.relation(key) == ">" for key in search.keys):
        return None
    if model.space.finite:
        return _widest_finite(search, engine, kind, known)
    room = len(reduction.domains)
    while True:
        rows = [
            Row({**row.terms, room: -reduction.form(key).denominator}, ">=") if row.relation == ">" else row
            for key, row in zip(search.keys, search.rows())
        ]
        found = engine.exact.maximize(System([*reduction.domains, FREE], rows), {room: 1})
        if isinstance(found, simplex.Refuted) or (size := found.point.at(room)) <= 0:
            raise InputError(
                "reward.bounds: a margin is measured within [-1, 1], where they leave none; scale them down"
            )
        if search.passes(weights := found.point.dense(model.space.size), Margin(kind, size)):
            return Best(weights, size, bound=reduction.weighting(search.keys, found.multipliers.entries))


def _widest_finite(search: Search, engine: Engine, kind: Kind, known: Weights) -> Best:
    reduction = search.reduction

    def strict() -> list[Vector]:
        return [reduction.form(key) for key in search.keys if reduction.relation(key) == ">"]

    def narrowest(weights: Weights) -> Fraction:
        return min(form.dot(weights) for form in strict())

    def attempt(bound: Fraction) -> Best | None:
        while True:
            rows = zip(search.keys, search.rows(Margin(kind, -bound)))
            system = System(reduction.domains, [row._replace(relation=reduction.relation(key)) for key, row in rows])
            if (weights := _point(engine, system)) is None:
                return None
            if search.passes(weights, Margin(kind, size := narrowest(weights))):
                return Best(weights, -size)

    while not search.passes(known, Margin(kind, narrowest(known))):
        pass
    reach = max(abs(value) for domain in reduction.domains for value in domain.values or ())
    most = reach * min(Fraction(sum(map(abs, form.entries.values())), form.denominator) for form in strict())
    best = _bisect(Best(known, -narrowest(known)), -most, attempt)
    return best._replace(value=-best.value)


def nearest(model: Model, engine: Engine, given: Weights, margin: Margin, norm: str) -> Best | Verdict:
    """The least distance at which the margin is met, or why it cannot be. Ties in the max norm go to the least L1."""
    best = _nearest(model, engine, given, margin, norm)
    if norm == "l1" or not isinstance(best, Best) or not best.optimal:
        return best
    ball = [domain.within(x - best.value, x + best.value) for domain, x in zip(model.space.domains, given)]
    try:
        fewer = _nearest(model.confined(ball), engine, given, margin, "l1")
    except TimeUp:
        return best
    return best._replace(weights=fewer.weights) if isinstance(fewer, Best) else best


def _nearest(model: Model, engine: Engine, given: Weights, margin: Margin, norm: str) -> Best | Verdict:
    search = Search(reduction_for(model, margin.kind))
    reduction, size = search.reduction, model.space.size
    first = len(reduction.domains)
    spans = [first + j if norm == "l1" else first for j in range(size)]  # The variable that covers each distance.
    total = dict.fromkeys(spans, -1)
    covers = [
        Row({span: x.denominator, j: sign * x.denominator}, ">=", sign * x.numerator)
        for j, (span, x) in enumerate(zip(spans, given))
        for sign in (1, -1)
    ]

    def measured(weights: Weights) -> Best:
        distances = [abs(weight - x) for weight, x in zip(weights, given)]
        return Best(weights, sum(distances, ZERO) if norm == "l1" else max(distances, default=ZERO))

    if not model.space.finite:
        while True:
            system = System([*reduction.domains, *[FREE] * len(total)], search.rows(margin) + covers)
            found = engine.exact.maximize(system, total)
            if isinstance(found, simplex.Refuted):
                return Refuted(reduction.weighting(search.keys, found.multipliers.entries))
            if search.passes(weights := found.point.dense(size), margin):
                return measured(weights)

    def attempt(bound: Fraction) -> Best | None:
        if norm == "l1":
            domains = [*reduction.domains, *(_distances(d, x) for d, x in zip(reduction.domains, given))]
            extra = [*covers, _scaled(total, ">", -bound)]
        else:
            near = (tuple(v for v in d.values or () if abs(v - x) < bound) for d, x in zip(reduction.domains, given))
            domains, extra = [Domain(values=values) for values in near], []
        while not any(domain.empty for domain in domains):
            if (point := _point(engine, System(domains, search.rows(margin) + extra))) is None:
                break
            if search.passes(point[:size], margin):
                return measured(point[:size])
        return None

    verdict = search.run(engine, margin)
    return _bisect(measured(verdict.weights), ZERO, attempt) if isinstance(verdict, Realized) else verdict


def _distances(domain: Domain, x: Fraction) -> Domain:
    return Domain(values=tuple(sorted({abs(value - x) for value in domain.values or ()})))


def _scaled(terms: dict[int, int], relation: Relation, constant: Fraction) -> Row:
    return Row({j: c * constant.denominator for j, c in terms.items()}, relation, constant.numerator)


def _point(engine: Engine, system: System) -> Sequence[Fraction] | None:
    outcome = engine.solve(system)
    if isinstance(outcome, Unknown):
        raise _GaveUp
    return outcome.point if isinstance(outcome, Feasible) else None


def _bisect(best: Best, floor: Fraction, attempt: Callable[[Fraction], Best | None]) -> Best:
    """Minimize a value that cannot go below `floor`. `attempt` finds a candidate strictly below a bound."""
    try:
        while best.value > floor and (better := attempt(best.value)) is not None:
            best = better
            if (better := attempt(middle := (floor + best.value) / 2)) is None:
                floor = middle
            else:
                best = better
    except (TimeUp, _GaveUp):
        return best._replace(optimal=False)
    return best
