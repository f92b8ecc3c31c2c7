"""The reward that is nearest to a given one and meets a margin: a repair, or with 0 as the given one, the sparsest."""

from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from rewardsmith.core.deadline import TimeUp
from rewardsmith.core.domain import FREE, Domain
from rewardsmith.core.numbers import ONE, ZERO, brief
from rewardsmith.proofs.checked import CheckedReward, check_reward
from rewardsmith.search.best import Best
from rewardsmith.search.bisection import bisect, finite_point
from rewardsmith.search.deciding import solve_rows
from rewardsmith.search.engine import Engine
from rewardsmith.search.loop import Candidates
from rewardsmith.search.optimizing import optimized, with_some_margin
from rewardsmith.search.relaxation import Relaxation, Trial, only
from rewardsmith.search.verdicts import Exhausted, Refuted
from rewardsmith.solvers import simplex
from rewardsmith.solvers.system import Row, System, Unknown
from rewardsmith.tasks.model import Margin, Model, Target
from rewardsmith.tasks.rule import Rule

Nearest = Best | Refuted | Exhausted | Unknown


def with_usual_margin(model: Model[Rule], size: Fraction) -> Model[Rule]:
    return model.with_margin(Margin(model.rule.margin_kinds[0], size))


class NearestSearch(NamedTuple):
    """`known` is any reward that realizes the task."""

    known: CheckedReward
    target: Target
    engine: Engine
    tolerance: Fraction | None = None

    def by_default(self, size: Fraction) -> tuple[Model[Rule], Nearest]:
        """With a default margin, which shrinks to one that `known` meets if nothing meets it. Returns the model too."""
        model, found = self.at(size)
        if not isinstance(found, Refuted | Exhausted):
            return model, found
        while not check_reward(model, self.known.weights):
            model = with_usual_margin(model, model.margin.size / 10)
        self.engine.notes.append(
            f"no reward has the default margin of {brief(size)}, so it is {brief(model.margin.size)}"
        )
        return self.at(model.margin.size)

    def at(self, size: Fraction) -> tuple[Model[Rule], Nearest]:
        """The least distance at which the margin is met, or why it cannot be."""
        model = with_usual_margin(self.known.model, size)
        relaxation = Relaxation(model)
        if model.finite:
            return model, self._exactly(relaxation)
        return model, optimized(
            relaxation,
            self.tolerance,
            lambda floats: floats.nearest(self.target),
            lambda: self._exactly(relaxation),
            lambda: self._scaled_up(model),
        )

    def _scaled_up(self, model: Model[Rule]) -> Best | None:
        if (narrow := with_some_margin(model, self.known.weights)) is None:
            return None
        factor = max(model.margin.size / narrow.model.margin.size, ONE)
        reward = check_reward(model, [weight * factor for weight in narrow.weights])
        return None if reward is None else replace(_measured(self.target, reward), optimal=False, bound=ZERO)

    def _exactly(self, relaxation: Relaxation) -> Nearest:
        """Ties in the max norm go to the least L1."""
        model = relaxation.model
        target = self.target
        search = _nearest_finite if model.finite else _nearest_real
        best = search(relaxation, target, self.engine)
        if target.norm == "l1" or not isinstance(best, Best) or not best.optimal:
            return best
        box = [domain.within(x - best.value, x + best.value) for domain, x in zip(model.domains, target.weights)]
        try:
            fewer = search(Relaxation(model.confined(box)), Target(target.weights, "l1"), self.engine)
        except TimeUp:
            return best
        return replace(best, reward=fewer.reward) if isinstance(fewer, Best) else best


def _measured(target: Target, reward: CheckedReward) -> Best:
    return Best(reward, target.distance(reward.weights))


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
            return relaxation.refutation(system.rows, found.multipliers.entries)
        return only(found.point.dense(len(target.weights)))

    found = relaxation.tighten(solve)
    return _measured(target, found) if isinstance(found, CheckedReward) else found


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
        return None if reward is None else _measured(target, reward)

    first = solve_rows(relaxation, engine)
    return bisect(_measured(target, first), ZERO, improve) if isinstance(first, CheckedReward) else first
