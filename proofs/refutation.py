"""Does a certificate prove what it claims? Every fact is rebuilt from the problem, and must be one that it implies."""

from fractions import Fraction
from typing import NamedTuple

from rewardsmith.core.domain import supremum
from rewardsmith.core.vector import Vector, combine
from rewardsmith.proofs.certificates import Certificate, Fact, Obstruction, Weighting
from rewardsmith.proofs.checker import Unfounded
from rewardsmith.proofs.kinds import checker_for
from rewardsmith.tasks.model import Model
from rewardsmith.tasks.rule import Rule


class Total(NamedTuple):
    """For every realizing reward, `form` is at least the leads of the strict facts, whose weights sum to `strict`."""

    form: Vector
    strict: int


def refutes(model: Model[Rule], certificate: Certificate) -> bool:
    """Whether the certificate shows that no reward within the bounds realizes the task, under its conditions."""
    if isinstance(certificate, Obstruction):
        is_placed = certificate.environment in range(model.rule.environments)
        return is_placed and checker_for(model).is_obstructed_by(certificate)
    if not isinstance(certificate, Weighting) or (total := added_up(model, certificate)) is None:
        return False
    if (most := largest(model, total.form)) is None:
        return False
    needed = total.strict * model.margin.size
    return most < needed or (most == needed and total.strict > 0 and model.margin.exceeded)


def added_up(model: Model[Rule], weighting: Weighting) -> Total | None:
    """None unless each fact follows from the task, and all but the reward cancels."""
    checker = checker_for(model)
    by_environment: dict[int, dict[Fact, int]] = {e: {} for e in range(model.rule.environments)}
    strict = 0
    try:
        for fact, weight in weighting.weights.items():
            if fact.environment not in by_environment:
                return None
            relation = checker.relation(fact)
            if weight < 0 and relation != "=":
                return None
            if relation == ">":
                strict += weight
            by_environment[fact.environment][fact] = weight
        return Total(combine([(1, checker.total(e, own)) for e, own in by_environment.items()]), strict)
    except Unfounded:
        return None


def largest(model: Model[Rule], form: Vector) -> Fraction | None:
    """The most that a form can be within the bounds, if they limit it."""
    most = supremum(form.entries, model.domains)
    return None if most is None else most / form.denominator
