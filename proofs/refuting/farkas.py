"""The check of a Farkas certificate: do the weighted facts add up to something that no reward in the bounds obeys?

Unlike in Farkas' lemma, the unknowns need not cancel and the bounds get no multipliers. What is left of the sum is
maximized over the box, or over its intersection with an L1 ball.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from fractions import Fraction

from rewardsmith.core.errors import FLOAT_FAILURES
from rewardsmith.core.exact.domain import Domain, ends
from rewardsmith.core.exact.rationals import ZERO
from rewardsmith.core.exact.vector import Vector, combine, weighted_sum
from rewardsmith.proofs.certificates import Fact
from rewardsmith.proofs.realizing.checker import Checker, Total, Unfounded
from rewardsmith.tasks.instance import Ball, Instance
from rewardsmith.tasks.task import Rule


def is_false(
    checker: Checker[Rule], weights: Mapping[Fact, int], domains: Sequence[Domain], quickly: bool = False
) -> bool:
    """Return whether no reward within the domains obeys the weighted sum of the facts.

    The domains are the instance's, or narrower. With `quickly`, what floats leave in doubt counts as not proved.
    """
    instance = checker.instance
    if checker.wants_floats and instance.entry_bound is not None:
        with suppress(*FLOAT_FAILURES):
            if _exceeds(instance, added_up(checker, weights, roughly=True), domains):
                return True
        if quickly:
            return False
    return _exceeds(instance, added_up(checker, weights), domains)


def is_out_of_reach(instance: Instance[Rule], domains: Sequence[Domain]) -> bool:
    """Return whether the instance asks for a reward nearer to a target than these domains allow."""
    return instance.ball is not None and _nearest(instance.ball, domains)[1] <= 0


def _exceeds(instance: Instance[Rule], total: Total | None, domains: Sequence[Domain]) -> bool:
    """Return whether the total demands more than any reward within the domains can give."""
    if total is None or (most := _largest(instance, total, domains)) is None:
        return False
    needed = total.strict * instance.margin.size
    return most < needed or (most == needed and total.strict > 0 and instance.margin.exceeded)


def added_up(checker: Checker[Rule], weights: Mapping[Fact, int], roughly: bool = False) -> Total | None:
    """Return the weighted sum of the facts. With `roughly`, it is computed in floats, with a bound on the error.

    Return None if a fact does not follow from the task, or an inequality has a negative multiplier.
    """
    environments = range(checker.rule.environments)
    by_environment: dict[int, dict[Fact, int]] = {}
    try:
        for fact, weight in weights.items():
            if fact.environment not in environments or (checker.relation(fact) != "=" and weight < 0):
                return None
            by_environment.setdefault(fact.environment, {})[fact] = weight
        add = checker.float_total if roughly else checker.total
        totals = [add(e, own) for e, own in by_environment.items()]
    except Unfounded:
        return None
    form = combine([(1, total.form) for total in totals])
    return Total(form, sum((total.strict for total in totals), ZERO), sum((total.spare for total in totals), ZERO))


def _largest(instance: Instance[Rule], total: Total, domains: Sequence[Domain]) -> Fraction | None:
    """Return an upper bound on the left side of a total, or None if the domains do not limit it."""
    ball = instance.ball
    most = (
        _in_box(total.form, domains)
        if ball is None or ball.target.norm == "max"
        else _in_ball(total.form, domains, ball)
    )
    if most is None or not total.spare:
        return most
    entry_bound = instance.space.entry_bound(domains)
    return None if entry_bound is None else most + total.spare * entry_bound


def _in_box(form: Vector, domains: Sequence[Domain]) -> Fraction | None:
    limits = [ends(domains[j])[coefficient > 0] for j, coefficient in form.entries.items()]
    bounded = [limit for limit in limits if limit is not None]
    return weighted_sum(form.entries.values(), bounded, form.denominator) if len(bounded) == len(limits) else None


def _nearest(ball: Ball, domains: Sequence[Domain]) -> tuple[list[Fraction], Fraction]:
    """Return the point of the box that is nearest to the target, and the radius less its distance."""
    point = [Domain(*ends(domain)).closest(x) for domain, x in zip(domains, ball.target.weights)]
    return point, ball.radius - ball.target.distance(point)


def _in_ball(form: Vector, domains: Sequence[Domain], ball: Ball) -> Fraction:
    """Return the maximum of the form over the part of the box that lies in an L1 ball.

    This is a fractional knapsack problem, so the unknowns with the largest coefficients move first.
    """
    point, budget = _nearest(ball, domains)
    most = form.dot(point)
    for j in sorted(form.entries, key=lambda j: -abs(form.entries[j])):
        if budget <= 0:
            break
        end = ends(domains[j])[form.entries[j] > 0]
        move = budget if end is None else min(budget, abs(end - point[j]))
        most += abs(form.at(j)) * move
        budget -= move
    return most
