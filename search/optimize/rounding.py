"""These heuristics round real optima and search locally, to get good rewards and bounds among finite values quickly."""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from rewardsmith.core.exact.domain import Domain, ends
from rewardsmith.search.finite.checker_oracle import CheckerOracle
from rewardsmith.search.loop.best import Best
from rewardsmith.search.loop.float_lp import FloatOptimizer
from rewardsmith.search.loop.relaxation import Relaxation
from rewardsmith.search.optimize.bisection import Bisection
from rewardsmith.solvers.integer.branch_and_bound import Accepted
from rewardsmith.solvers.integer.interleave import walk, within_budget
from rewardsmith.solvers.integer.local_search import ENTRIES, LocalSearch
from rewardsmith.tasks.instance import Instance, Target
from rewardsmith.tasks.task import Rule

_TOLERANCE = Fraction(1, 10**4)  # The relative tolerance of the real optimum that is rounded.
_WALK = 300_000  # Units of work that local search may spend for each unknown, enough for a few steps.
_HALVINGS = 6  # The number of bisection steps on the margin that `widen` tries by local search.


def widen(instance: Instance[Rule], search: Bisection) -> None:
    """Offer `search` a bound and rewards with wider margins. The instance must ask for any positive margin."""
    real = FloatOptimizer(Relaxation(_hull(instance)), _TOLERANCE).widest()
    _take_bound(search, real)
    limit = search.best.bound
    for _ in range(_HALVINGS if limit else 0):
        middle = (search.best.value + (limit or 0)) / 2
        oracle = CheckerOracle(Relaxation(instance.with_margin(instance.margin._replace(size=middle))))
        start = oracle.grid.nearest(oracle.in_units((real or search.best).reward.weights))
        if (found := within_budget(walk(oracle, oracle.grid, start), _WALK * (10 + len(start)))) is None:
            limit = middle
        else:
            search.offer(found.answer)


def approach(instance: Instance[Rule], target: Target, search: Bisection) -> None:
    """Offer `search` a bound and rewards nearer to the target.

    The nearest real reward is rounded and then repaired by local search. That and the best reward so far are each moved
    toward the target.
    """
    oracle = CheckerOracle(Relaxation(instance))
    grid = oracle.grid
    _draw_in(oracle, target, search, search.best)
    real = FloatOptimizer(Relaxation(_hull(instance)), _TOLERANCE).nearest(target)
    _take_bound(search, real)
    if real is not None:
        start = grid.nearest(oracle.in_units(real.reward.weights))
        if (found := within_budget(walk(oracle, grid, start), 3 * _WALK * (10 + len(start)))) is not None:
            search.offer(found.answer)
            _draw_in(oracle, target, search, replace(search.best, reward=found.answer))


def _draw_in(oracle: CheckerOracle, target: Target, search: Bisection, start: Best) -> None:
    if np.prod(oracle.rows.matrix.shape) <= ENTRIES:
        ranks = oracle.grid.nearest(oracle.in_units(start.reward.weights))
        verdict = oracle.of_point(
            LocalSearch(oracle.rows, oracle.grid).drawn_toward(ranks, oracle.in_units(target.weights))
        )
        if isinstance(verdict, Accepted):
            search.offer(verdict.answer)


def _hull(instance: Instance[Rule]) -> Instance[Rule]:
    """Return the instance with each finite domain widened to the real interval that it spans."""
    return replace(instance, domains=[Domain(*ends(domain)) for domain in instance.domains], finite=False)


def _take_bound(search: Bisection, real: Best | None) -> None:
    """Adopt the proved bound on real rewards, since no choice of values beats the best real reward between them."""
    if real is not None and real.certificate is not None:
        search.best = replace(search.best, bound=real.bound, certificate=real.certificate)
