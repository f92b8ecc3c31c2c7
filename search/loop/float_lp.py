"""A linear program in floats gives a nearly optimal real reward, with a proved bound on the optimum.

The float optimum is rounded into the feasible region, so that the checker accepts it. Its duals are rounded to a Farkas
certificate. If every unknown is bounded, any multipliers of the right signs prove some bound (weak duality), and the
checker tests which.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import numpy as np
from scipy.sparse import csr_array, eye_array, hstack, vstack

from rewardsmith.core.exact.rationals import ZERO
from rewardsmith.proofs.checked import CheckedReward
from rewardsmith.search.loop.best import Best, with_bound
from rewardsmith.search.loop.cutting_planes import Candidates, Stalled
from rewardsmith.search.loop.float_relaxation import FloatBounds, FloatRelaxation
from rewardsmith.search.loop.relaxation import Relaxation, Trial, one_candidate
from rewardsmith.solvers.lp.cone import Floats
from rewardsmith.solvers.lp.highs import Solution, optimum
from rewardsmith.tasks.instance import Margin, Target

_FINEST = 1e-8  # The least share of the objective that is given up to round inward.


class FloatOptimizer:
    """This optimizer finds the widest margin or the nearest reward in floats, to a relative `tolerance`."""

    def __init__(self, relaxation: Relaxation, tolerance: Fraction) -> None:
        self._relaxation = relaxation
        self._instance = relaxation.instance
        self._tolerance = float(min(tolerance, Fraction(1, 100)))
        self._box = FloatBounds.of(relaxation.reduction.domains)
        self._rows: FloatRelaxation | None = None
        self._found: tuple[FloatRelaxation, Solution] | None = None

    def keep_only_the_support(self) -> None:
        """Restrict the relaxation to the rows that the last optimum rests on, for an exact search to start from."""
        if self._found is not None:
            rows, solution = self._found
            self._relaxation.restrict(rows.support(solution.duals[: len(rows.keys)]))

    def _current_rows(self) -> FloatRelaxation:
        if self._rows is None or self._rows.keys != self._relaxation.keys:
            self._rows = FloatRelaxation(self._relaxation)
        return self._rows

    def _inward(self, solve: Callable[[float], Candidates[Trial] | None]) -> CheckedReward | None:
        """Give up ever larger shares of the objective, and return the first reward that the checker accepts."""
        for slack in _ladder(max(self._tolerance / 8, _FINEST)):
            with suppress(Stalled):
                return self._relaxation.tighten(lambda slack=slack: solve(slack))  # type: ignore[misc]
        return None

    def widest(self) -> Best | None:
        """Return a reward with nearly the widest margin, or None if floats find none that the checker accepts."""

        def solve(slack: float) -> Candidates[Trial] | None:
            rows = self._current_rows()
            # A weak row must hold by a small share of the margin, so that it survives rounding.
            leads = rows.leads + slack / 100 * rows.weak
            found = _most_slack(rows, leads, self._box.shrunk(slack / 4 * rows.has_ties))
            if found is None or found.point[-1] <= 0:
                return None
            self._found = rows, found
            size = _decimal(found.point[-1] * (1 - slack), slack / 4, math.floor)
            weights = rows.exact_weights(found.point[:-1], slack * float(size) / 1e4)
            return (
                Candidates([]) if weights is None else one_candidate(weights, Margin(self._instance.margin.kind, size))
            )

        if (reward := self._inward(solve)) is None or self._found is None:
            return None
        rows, found = self._found
        margin = reward.instance.margin
        bounds = (_decimal(float(margin.size) * (1 + slack), slack / 16, math.ceil) for slack in self._bound_ladder())
        claims = ((bound, reward.instance.with_margin(Margin(margin.kind, bound, exceeded=True))) for bound in bounds)
        return with_bound(Best(reward, margin.size, optimal=False), rows.farkas_certificate(found.duals), claims)

    def nearest(self, target: Target) -> Best | None:
        """Return a reward nearly as close to `target` as any, or None if floats find none that the checker accepts."""
        center = np.zeros(len(self._box.lows))
        center[: len(target.weights)] = list(map(float, target.weights))
        margin = float(self._instance.margin.size)

        def solve(slack: float) -> Candidates[Trial] | None:
            rows = self._current_rows()
            needs = margin * (rows.leads * (1 + slack) + slack / 100 * rows.weak)
            box = self._box.shrunk(slack / 4 * rows.has_ties)
            size = len(target.weights)
            if (found := _NEAREST[target.norm](rows, needs, box, center, size)) is None:
                return None
            self._found = rows, found
            if target.norm == "max":  # Of the many such rewards, take one with few changes.
                reach = np.where(np.arange(len(center)) < size, found.value * (1 + slack / 4), np.inf)
                near = FloatBounds(np.maximum(box.lows, center - reach), np.minimum(box.highs, center + reach))
                found = _least_l1(rows, needs, near, center, size) or found
            weights = rows.exact_weights(found.point, slack * margin / 1e4, target.weights)
            return Candidates([]) if weights is None else one_candidate(weights)

        if (reward := self._inward(solve)) is None or self._found is None:
            return None
        rows, found = self._found
        best = Best(reward, target.distance(reward.weights), optimal=False, bound=ZERO)
        if not best.value:
            return replace(best, optimal=True)
        bounds = (_decimal(float(best.value) * (1 - slack), slack / 16, math.floor) for slack in self._bound_ladder())
        claims = ((bound, self._instance.nearer_than(target, bound)) for bound in bounds)
        return with_bound(best, rows.farkas_certificate(found.duals[: len(rows.keys)]), claims)

    def _bound_ladder(self) -> list[float]:
        """Return the relative gaps between the reward's objective and a bound that are to be tried, in turn."""
        allowed = max(self._tolerance, 10 * _FINEST)
        return [0.3 * allowed, 0.9 * allowed, *_ladder(10 * allowed), 0.5]


def max_slack_reward(relaxation: Relaxation) -> CheckedReward | None:
    """Return a reward in few digits, rounded from the float point with the most slack, or None if floats find none.

    An unbounded unknown is kept within twice the size of the largest finite bound, or within 1 if that is 0 or absent.
    """
    size = relaxation.instance.space.size
    lows, highs = FloatBounds.of(relaxation.reduction.domains)
    ends = np.abs(np.concatenate([lows, highs]))
    reach = np.where(np.arange(len(lows)) < size, 2 * ends[np.isfinite(ends)].max(initial=0) or 1.0, np.inf)
    box = FloatBounds(np.maximum(lows, -reach), np.minimum(highs, reach))

    def solve() -> Candidates[Trial] | None:
        rows = FloatRelaxation(relaxation)
        found = _most_slack(rows, rows.leads, box.shrunk(1e-3 * rows.has_ties), 1e6)
        if found is None or found.value < 1e-9 * reach[0]:
            return None
        tries = (rows.exact_weights(found.point[:-1], found.value / fineness) for fineness in (3, 100, 1e4))
        return Candidates(Trial(weights) for weights in tries if weights is not None)

    return relaxation.tighten(solve)


def _most_slack(rows: FloatRelaxation, leads: Floats, box: FloatBounds, enough: float = np.inf) -> Solution | None:
    """Maximize the margin up to `enough`, where row i must hold by `leads[i]` times it. It is the last variable."""
    matrix = csr_array(hstack([rows.matrix, csr_array(-leads[:, None])], format="csr"))
    gains = np.append(np.zeros(len(box.lows)), 1.0)
    return optimum(matrix, 0 * leads, rows.equal, gains, np.append(box.lows, 0), np.append(box.highs, enough))


def _ladder(slack: float) -> Iterator[float]:
    while slack < 0.1:
        yield slack
        slack *= 30


def _decimal(number: float, precision: float, rounding: Callable[[float], int]) -> Fraction:
    """Return `number` rounded to a short decimal, with a relative error below `precision`."""
    unit = Fraction(10) ** math.floor(math.log10(number * precision))
    return rounding(number / unit) * unit


def _least_l1(rows: FloatRelaxation, needs: Floats, box: FloatBounds, center: Floats, size: int) -> Solution | None:
    """Return the point nearest to `center` in the L1 norm of the first `size` variables, where rows reach `needs`.

    The linear program writes the point as a base within the box, plus increases, minus decreases.
    """
    base = np.clip(center, *box)
    is_counted = np.arange(len(center)) < size
    matrix = csr_array(hstack([rows.matrix, -rows.matrix[:, :size]], format="csr"))
    lows = np.append(np.where(is_counted, 0.0, box.lows), np.zeros(size))
    highs = np.append(box.highs - base, (base - box.lows)[:size])
    gains = -np.concatenate([is_counted, np.ones(size)], dtype=np.float64)
    if (found := optimum(matrix, needs - rows.matrix @ base, rows.equal, gains, lows, highs)) is None:
        return None
    point = base + found.point[: len(center)]
    point[:size] -= found.point[len(center) :]
    return Solution(point, found.duals, float(np.abs(point - center)[:size].sum()))


def _least_max(rows: FloatRelaxation, needs: Floats, box: FloatBounds, center: Floats, size: int) -> Solution | None:
    """Return the point nearest to `center` in the max norm of the first `size` variables, where rows reach `needs`.

    The linear program minimizes one extra variable, which is at least the distance in each of them.
    """
    unknowns = eye_array(size, len(center))
    covers = np.append(np.zeros(len(needs)), np.ones(2 * size))
    matrix = csr_array(hstack([vstack([rows.matrix, unknowns, -unknowns]), csr_array(covers[:, None])], format="csr"))
    constants = np.concatenate([needs, center[:size], -center[:size]])
    equal = np.append(rows.equal, np.zeros(2 * size, dtype=bool))
    gains = np.append(np.zeros(len(center)), -1.0)
    found = optimum(matrix, constants, equal, gains, np.append(box.lows, 0), np.append(box.highs, np.inf))
    return None if found is None else Solution(found.point[:-1], found.duals, float(found.point[-1]))


_NEAREST = {"l1": _least_l1, "max": _least_max}
