"""Checks of a "no" by cases, and of a goal that no policy attains.

Under a realizing reward some safe behaviour is optimal in each environment, and so beats all that are not safe. Each
choice of such behaviours must be refuted.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

from rewardsmith.proofs.certificates import Cases, Certificate, Unattainable
from rewardsmith.tasks.goals.chance import Chance
from rewardsmith.tasks.goals.rule import GoalRule
from rewardsmith.tasks.instance import ANY_LEAD, Instance
from rewardsmith.tasks.specification import Anchored, Specification, SpecificationRule
from rewardsmith.tasks.task import Rule


def is_unattainable(instance: Instance[Rule], certificate: Unattainable) -> bool:
    """Return whether the certificate states or bounds the best probability of success, and the goal needs more."""
    if not isinstance(instance.rule, GoalRule) or certificate.environment not in range(instance.rule.environments):
        return False
    specification = instance.rule.specifications[certificate.environment]
    stated = Chance.known(certificate.best_chance)
    best = specification.best_chance
    is_right = not stated.is_below(best) if certificate.is_bound else best.exactly() == certificate.best_chance
    return is_right and stated.is_below(specification.needed)


def are_all_cases(
    instance: Instance[Rule], certificate: Cases, refutes: Callable[[Instance[Rule], Certificate], bool]
) -> bool:
    """Return whether every choice of safe behaviours has a case, and `refutes` accepts that case's certificate."""
    rule = instance.rule
    if not isinstance(rule, SpecificationRule):
        return False
    given = {tuple(frozenset(policy.values()) for policy in case.anchors): case for case in certificate.cases}
    # One more behaviour than there are cases is enough to show that some case is missing.
    safe = [_some_safe(specification, len(given) + 1) for specification in rule.specifications]
    for anchors in product(*safe):
        if (case := given.get(tuple(frozenset(anchor.values()) for anchor in anchors))) is None:
            return False
        anchored = replace(instance, rule=Anchored(rule.space, rule.specifications, anchors), margin=ANY_LEAD)
        if not refutes(anchored, case.certificate):
            return False
    return True


def _some_safe(specification: Specification, most: int) -> list[dict[int, int]]:
    found = (behaviour for behaviour in specification.safe_behaviours() if behaviour is not None)
    return [behaviour for _, behaviour in zip(range(most), found)]
