"""How far each weight can move, with the others fixed, before the task is no longer realized."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from fractions import Fraction

from rewardsmith.core.errors import InternalError
from rewardsmith.core.exact.domain import FREE, ends
from rewardsmith.mdp.values.policy_iteration import optimum
from rewardsmith.proofs.checked import CheckedReward, check_reward, examine
from rewardsmith.reductions.selection import reduction_for
from rewardsmith.rewards.unknowns import Weights
from rewardsmith.tasks.goals.weight_polytopes import optimality_planes
from rewardsmith.tasks.instance import ANY_LEAD, Instance, Margin
from rewardsmith.tasks.specification import Anchored, SpecificationRule
from rewardsmith.tasks.task import Rule

End = Fraction | None  # None stands for an unbounded range.

_TIES_PASS = Margin(None, Fraction(0))  # At an end some row is tight, and that must not hide a violated one.


def leeways(reward: CheckedReward) -> list[tuple[End, End]]:
    """Return the two ends of each weight's range, with the others fixed and within the bounds.

    The task is realized strictly between the ends. Finite values and any margin play no part.
    """
    instance = replace(reward.instance, domains=[FREE] * len(reward.weights), finite=False, margin=ANY_LEAD, ball=None)
    found = []
    for j, domain in enumerate(reward.instance.domains):
        low, high = (_Line(instance, reward.weights, j, way).end(ends(domain)[way > 0]) for way in (-1, 1))
        found.append((low, high))
    return found


class _Line:
    """The ray of weights in which weight j has moved by t >= 0, upward if `way` is 1 and downward if it is -1."""

    def __init__(self, instance: Instance[Rule], weights: Weights, j: int, way: int) -> None:
        self._instance = instance
        self._weights = weights
        self._j = j
        self._way = way

    def at(self, t: Fraction) -> list[Fraction]:
        return [x + self._way * t * (k == self._j) for k, x in enumerate(self._weights)]

    def end(self, bound: End) -> End:
        """Return the value of weight j at which the task stops being realized, going no further than `bound`."""
        limit = None if bound is None else abs(bound - self._weights[self._j])
        rule = self._instance.rule
        if not isinstance(rule, SpecificationRule):
            t = self._convex_end(self._instance, limit)
        else:  # A case with no specifications to meet asks only that loops lose.
            limit = self._convex_end(replace(self._instance, rule=Anchored(rule.space, [], [])), limit)
            t = self._last_cell(rule, limit)
        return None if t is None else self.at(t)[self._j]

    def _crossings(self, planes: Iterable[Sequence[Fraction | int]], falling: bool) -> list[Fraction]:
        """Return the t at which each linear form is 0, for those `falling` along the ray, or else those rising."""
        slopes = ((plane, self._way * plane[self._j]) for plane in planes)
        moving = ((plane, slope) for plane, slope in slopes if (slope < 0 if falling else slope > 0))
        return [-sum((c * x for c, x in zip(plane, self._weights)), Fraction(0)) / slope for plane, slope in moving]

    def _convex_end(self, instance: Instance[Rule], limit: End) -> End:
        """Return the greatest t up to `limit` at which a convex task's rows hold, ties allowed.

        It starts at the far end, and moves back to where the nearest violated row is tight, until none is violated.
        """
        reduction = reduction_for(replace(instance, finite=True))  # Its rows are in the weights alone.
        t = limit
        direction = [Fraction(self._way * (k == self._j)) for k in range(len(self._weights))]
        closure = instance.with_margin(_TIES_PASS)
        found = examine(closure, direction if t is None else self.at(t))
        while not isinstance(found, CheckedReward):
            keys = [key for violated in found for key in reduction.cuts(violated)]
            planes = [reduction.form(key).dense(len(self._weights)) for key in keys]
            planes += [[-c for c in plane] for key, plane in zip(keys, planes) if reduction.relation(key) == "="]  # type: ignore[misc]
            nearer = min(self._crossings(planes, falling=True))
            if t is not None and nearer >= t:
                raise InternalError("a row that is broken along a weight's range does not bound it")
            t = nearer
            found = examine(closure, self.at(t))
        return t

    def _last_cell(self, rule: SpecificationRule, limit: End) -> End:
        """Return the t up to `limit` at which a non-convex task first fails, by walking from cell to cell.

        A cell is a stretch of the ray on which the optimal actions stay the same, so one point decides all of it.
        """
        t = Fraction(0)
        while t != limit and (t == 0 or check_reward(self._instance, self.at(t))):
            beyond = self._cell_after(rule, t, limit)
            if not check_reward(self._instance, self.at(t + 1 if beyond is None else (t + beyond) / 2)):
                break
            if beyond is None:
                return None
            t = beyond
        return t

    def _cell_after(self, rule: SpecificationRule, t: Fraction, limit: End) -> End:
        """Return the end of the cell that begins at t, going no further than `limit`."""
        probe = 2 * t + 1 if limit is None else (t + limit) / 2
        while True:
            planes = []
            for e, mdp in enumerate(rule.mdps):
                policy = optimum(mdp, rule.space.paid(e, self.at(probe)), mdp.reachable).policy
                planes += optimality_planes(rule.space, e, policy)
            if (begins := max(self._crossings(planes, falling=False), default=t)) <= t:
                return min([*self._crossings(planes, falling=True), *([] if limit is None else [limit])], default=None)
            probe = (t + begins) / 2
