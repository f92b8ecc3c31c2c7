"""A "no" by cases. Under a realizing reward some safe behaviour is optimal in each environment, and so beats all that
are not safe. Each choice of such behaviours must be refuted."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

from rewardsmith.proofs.certificates import Cases, Certificate, Unattainable
from rewardsmith.tasks.goals.reach_avoid import GoalRule
from rewardsmith.tasks.instance import ANY_LEAD, Model
from rewardsmith.tasks.specification import Anchored, OnlyRule, Standard
from rewardsmith.tasks.task import Rule


def is_unattainable(model: Model[Rule], certificate: Unattainable) -> bool:
    if not isinstance(model.rule, GoalRule) or certificate.environment not in range(model.rule.environments):
        return False
    standard = model.rule.standards[certificate.environment]
    return certificate.best_chance == standard.best_chance < standard.needed


def are_all_cases(model: Model[Rule], certificate: Cases, refutes: Callable[[Model[Rule], Certificate], bool]) -> bool:
    rule = model.rule
    if not isinstance(rule, OnlyRule):
        return False
    given = {tuple(frozenset(policy.values()) for policy in case.anchors): case for case in certificate.cases}
    # One more behaviour than there are cases is enough to show that some case is missing.
    safe = [_some_safe(standard, len(given) + 1) for standard in rule.standards]
    for anchors in product(*safe):
        if (case := given.get(tuple(frozenset(anchor.values()) for anchor in anchors))) is None:
            return False
        anchored = replace(model, rule=Anchored(rule.space, rule.standards, anchors), margin=ANY_LEAD)
        if not refutes(anchored, case.certificate):
            return False
    return True


def _some_safe(standard: Standard, most: int) -> list[dict[int, int]]:
    found = (behaviour for behaviour in standard.safe_behaviours() if behaviour is not None)
    return [behaviour for _, behaviour in zip(range(most), found)]
