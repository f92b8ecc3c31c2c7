"""Does a certificate prove what it claims? Every fact is rebuilt from the problem, and must be one that it implies."""

from collections.abc import Mapping
from contextlib import suppress
from fractions import Fraction

from rewardsmith.core.domain import Domain, ends
from rewardsmith.core.numbers import ZERO
from rewardsmith.core.vector import Vector, combine, weighted_sum
from rewardsmith.proofs.certificates import Certificate, Circuit, Fact, Obstruction, Weighting
from rewardsmith.proofs.checker import Checker, Total, Unfounded
from rewardsmith.proofs.circuits import is_circuit
from rewardsmith.proofs.kinds import checker_for
from rewardsmith.tasks.model import Ball, Model
from rewardsmith.tasks.rule import Rule


def refutes(model: Model[Rule], certificate: Certificate, quickly: bool = False) -> bool:
    """Whether the certificate shows that no reward within the bounds realizes the task, under its conditions.

    With `quickly`, what bounds leave in doubt is not computed exactly, and counts as not shown.
    """
    match certificate:
        case Weighting(weights):
            return is_false(checker_for(model), weights, quickly)
        case Circuit():
            return is_circuit(checker_for(model), certificate, quickly)
        case _ if isinstance(certificate, Obstruction):
            is_placed = certificate.environment in range(model.rule.environments)
            return is_placed and checker_for(model).is_obstructed_by(certificate)
    return False


def is_false(checker: Checker[Rule], weights: Mapping[Fact, int], quickly: bool = False) -> bool:
    """Whether the facts, so weighted, add up to something that no reward within the bounds obeys."""
    model = checker.model
    if checker.wants_floats and model.entry_bound is not None:
        with suppress(FloatingPointError, OverflowError):
            if _exceeds(model, added_up(checker, weights, roughly=True)):
                return True
        if quickly:
            return False
    return _exceeds(model, added_up(checker, weights))


def _exceeds(model: Model[Rule], total: Total | None) -> bool:
    if total is None or (most := largest(model, total)) is None:
        return False
    needed = total.strict * model.margin.size
    return most < needed or (most == needed and total.strict > 0 and model.margin.exceeded)


def added_up(checker: Checker[Rule], weights: Mapping[Fact, int], roughly: bool = False) -> Total | None:
    """None unless each fact follows from the task, and has a weight that its relation allows."""
    environments = range(checker.rule.environments)
    by_environment: dict[int, dict[Fact, int]] = {}
    try:
        for fact, weight in weights.items():
            if fact.environment not in environments or (checker.relation(fact) != "=" and weight < 0):
                return None
            by_environment.setdefault(fact.environment, {})[fact] = weight
        add = checker.rough_total if roughly else checker.total
        totals = [add(e, own) for e, own in by_environment.items()]
    except Unfounded:
        return None
    form = combine([(1, total.form) for total in totals])
    return Total(form, sum((total.strict for total in totals), ZERO), sum((total.spare for total in totals), ZERO))


def largest(model: Model[Rule], total: Total) -> Fraction | None:
    """The most that the left side of a total can be, if the model's bounds limit it."""
    form = total.form
    most = _within_box(model, form) if model.ball is None else _within_ball(model, model.ball, form)
    if most is None or not total.spare:
        return most
    return None if model.entry_bound is None else most + total.spare * model.entry_bound


def _within_box(model: Model[Rule], form: Vector) -> Fraction | None:
    limits = [ends(model.domains[j])[coefficient > 0] for j, coefficient in form.entries.items()]
    bounded = [limit for limit in limits if limit is not None]
    return weighted_sum(form.entries.values(), bounded, form.denominator) if len(bounded) == len(limits) else None


def _within_ball(model: Model[Rule], ball: Ball, form: Vector) -> Fraction | None:
    """In the L1 norm this is a fractional knapsack: from the nearest point of the box, the steepest unknowns move
    first."""
    if ball.target.norm == "max":
        return _within_box(model, form)
    point = [Domain(*ends(domain)).closest(x) for domain, x in zip(model.domains, ball.target.weights)]
    budget = ball.radius - ball.target.distance(point)
    most = form.dot(point)
    for j in sorted(form.entries, key=lambda j: -abs(form.entries[j])):
        if budget <= 0:
            break
        end = ends(model.domains[j])[form.entries[j] > 0]
        move = budget if end is None else min(budget, abs(end - point[j]))
        most += abs(form.at(j)) * move
        budget -= move
    return most
