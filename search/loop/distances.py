"""Rows that measure the distance from a target."""

from collections.abc import Sequence

from rewardsmith.core.exact.domain import Domain
from rewardsmith.solvers.system import Row, System
from rewardsmith.tasks.instance import Model, Target
from rewardsmith.tasks.task import Rule


def distance_rows(target: Target, first: int) -> tuple[list[Row], dict[int, int]]:
    """Rows by which variables from `first` on are at least the distances; and minus their sum."""
    covers = [first + j if target.norm == "l1" else first for j in range(len(target.weights))]
    rows = [
        Row({cover: x.denominator, j: sign * x.denominator}, ">=", sign * x.numerator)
        for j, (cover, x) in enumerate(zip(covers, target.weights))
        for sign in (1, -1)
    ]
    return rows, dict.fromkeys(covers, -1)


def system_of(model: Model[Rule], rows: Sequence[Row]) -> System:
    """These rows over finite values, within the model's ball. In the max norm the values that are left say it all."""
    if model.ball is None or model.ball.target.norm == "max":
        return System(model.domains, rows)
    target, radius = model.ball
    covering, objective = distance_rows(target, len(model.domains))
    total = Row({j: c * radius.denominator for j, c in objective.items()}, ">", -radius.numerator)
    distances = [sorted({abs(v - x) for v in domain.values or ()}) for domain, x in zip(model.domains, target.weights)]
    return System([*model.domains, *(Domain(values=tuple(own)) for own in distances)], [*rows, *covering, total])
