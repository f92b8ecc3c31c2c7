"""The reward that is nearest to a given one and meets a margin: a repair, or with 0 as the given one, the sparsest."""

from fractions import Fraction
from typing import Literal, NamedTuple

from rewardsmith.core.deadline import TimeUp
from rewardsmith.core.domain import FREE, Domain
from rewardsmith.core.numbers import ZERO, brief
from rewardsmith.proofs.checked import CheckedReward, check_reward
from rewardsmith.search.deciding import solve_rows
from rewardsmith.search.engine import Engine
from rewardsmith.search.loop import Candidates
from rewardsmith.search.optimizing import Best, bisect, finite_point
from rewardsmith.search.relaxation import Relaxation, Trial, only
from rewardsmith.search.verdicts import Exhausted, Refuted
from rewardsmith.solvers import simplex
from rewardsmith.solvers.system import Row, System, Unknown
from rewardsmith.tasks.model import Margin, Model
from rewardsmith.tasks.rule import Rule
from rewardsmith.tasks.unknowns import Weights

Norm = Literal["l1", "max"]
Nearest = Best | Refuted | Exhausted | Unknown


class Target(NamedTuple):
    """The weights to stay near, and how distance is measured."""

    weights: Weights
    norm: Norm

    def measure(self, reward: CheckedReward) -> Best:
        distances = [abs(weight - x) for weight, x in zip(reward.weights, self.weights)]
        return Best(reward, sum(distances, ZERO) if self.norm == "l1" else max(distances, default=ZERO))


def with_usual_margin(model: Model[Rule], size: Fraction) -> Model[Rule]:
    return model.with_margin(Margin(model.rule.margin_kinds[0], size))


def nearest_by_default(
    known: CheckedReward, size: Fraction, target: Target, engine: Engine
) -> tuple[Model[Rule], Nearest]:
    """With a default margin, which shrinks to one that `known` meets if nothing meets it. Returns the model too."""
    model = with_usual_margin(known.model, size)
    found = nearest(model, target, engine)
    if not isinstance(found, Refuted | Exhausted):
        return model, found
    while not check_reward(model, known.weights):
        model = with_usual_margin(model, model.margin.size / 10)
    engine.notes.append(f"no reward has the default margin of {brief(size)}, so it is {brief(model.margin.size)}")
    return model, nearest(model, target, engine)


def nearest(model: Model[Rule], target: Target, engine: Engine) -> Nearest:
    """The least distance at which the margin is met, or why it cannot be. Ties in the max norm go to the least L1."""
    search = _nearest_finite if model.finite else _nearest_real
    best = search(Relaxation(model), target, engine)
    if target.norm == "l1" or not isinstance(best, Best) or not best.optimal:
        return best
    ball = [domain.within(x - best.value, x + best.value) for domain, x in zip(model.domains, target.weights)]
    try:
        fewer = search(Relaxation(model.confined(ball)), Target(target.weights, "l1"), engine)
    except TimeUp:
        return best
    return best._replace(reward=fewer.reward) if isinstance(fewer, Best) else best


def _distance_rows(target: Target, first: int) -> tuple[list[Row], dict[int, int]]:
    """Rows by which variables from `first` on are at least the distances; and minus their sum."""
    covers = [first + j if target.norm == "l1" else first for j in range(len(target.weights))]
    rows = [
        Row({cover: x.denominator, j: sign * x.denominator}, ">=", sign * x.numerator)
        for j, (cover, x) in enumerate(zip(covers, target.weights))
        for sign in (1, -1)
    ]
    return rows, dict.fromkeys(covers, -1)


def _nearest_real(relaxation: Relaxation, target: Target, engine: Engine) -> Nearest:
    domains = relaxation.reduction.domains
    distance_rows, objective = _distance_rows(target, len(domains))

    def solve() -> Candidates[Trial] | Refuted:
        system = System([*domains, *[FREE] * len(objective)], relaxation.rows() + distance_rows)
        found = engine.exact.maximize(system, objective)
        if isinstance(found, simplex.Refuted):
            return relaxation.refutation(found.multipliers.entries)
        return only(found.point.dense(len(target.weights)))

    found = relaxation.tighten(solve)
    return target.measure(found) if isinstance(found, CheckedReward) else found


def _nearest_finite(relaxation: Relaxation, target: Target, engine: Engine) -> Nearest:
    unknowns = list(zip(relaxation.reduction.domains, target.weights))
    distance_rows, objective = _distance_rows(target, len(unknowns))

    def nearer_than(distance: Fraction) -> System:
        if target.norm == "max":
            near = (tuple(v for v in domain.values or () if abs(v - x) < distance) for domain, x in unknowns)
            return System([Domain(values=values) for values in near], relaxation.rows())
        distances = (tuple(sorted({abs(v - x) for v in domain.values or ()})) for domain, x in unknowns)
        total = Row({j: c * distance.denominator for j, c in objective.items()}, ">", -distance.numerator)
        domains = [*relaxation.reduction.domains, *(Domain(values=values) for values in distances)]
        return System(domains, [*relaxation.rows(), *distance_rows, total])

    def improve(distance: Fraction) -> Best | None:
        def solve() -> Candidates[Trial] | None:
            system = nearer_than(distance)
            point = None if any(domain.empty for domain in system.domains) else finite_point(engine, system)
            return None if point is None else only(point[: len(unknowns)])

        reward = relaxation.tighten(solve)
        return None if reward is None else target.measure(reward)

    first = solve_rows(relaxation, engine)
    return bisect(target.measure(first), ZERO, improve) if isinstance(first, CheckedReward) else first
