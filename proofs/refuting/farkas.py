"""Do weighted facts add up to something that no reward within some bounds obeys?"""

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
    """The domains are the model's, or narrower. With `quickly`, what floats leave in doubt is not shown."""
    instance = checker.instance
    if checker.wants_floats and instance.entry_bound is not None:
        with suppress(*FLOAT_FAILURES):
            if _exceeds(instance, added_up(checker, weights, roughly=True), domains):
                return True
        if quickly:
            return False
    return _exceeds(instance, added_up(checker, weights), domains)


def is_out_of_reach(instance: Instance[Rule], domains: Sequence[Domain]) -> bool:
    """Whether the model asks for a reward nearer to a target than these domains allow."""
    return instance.ball is not None and _nearest(instance.ball, domains)[1] <= 0


def _exceeds(instance: Instance[Rule], total: Total | None, domains: Sequence[Domain]) -> bool:
    if total is None or (most := _largest(instance, total, domains)) is None:
        return False
    needed = total.strict * instance.margin.size
    return most < needed or (most == needed and total.strict > 0 and instance.margin.exceeded)


def added_up(checker: Checker[Rule], weights: Mapping[Fact, int], roughly: bool = False) -> Total | None:
    """None unless each fact follows from the task, and has a weight that its relation allows."""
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
    """The most that the left side of a total can be, if the bounds limit it."""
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
    """The point of the box that is nearest to the target, and what it leaves of the radius."""
    point = [Domain(*ends(domain)).closest(x) for domain, x in zip(domains, ball.target.weights)]
    return point, ball.radius - ball.target.distance(point)


def _in_ball(form: Vector, domains: Sequence[Domain], ball: Ball) -> Fraction:
    """In the L1 norm this is a fractional knapsack: the steepest unknowns move first."""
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
