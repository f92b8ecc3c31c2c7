"""The best among finite values, by bisection over the backend's yes and no. It can stop with the best so far."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

from rewardsmith.core.deadline import TimeUp
from rewardsmith.search.best import Best
from rewardsmith.search.engine import Engine
from rewardsmith.solvers.system import Feasible, Point, System, Unknown


class _GaveUp(Exception):
    """The backend answered `Unknown`."""


def finite_point(engine: Engine, system: System) -> Point | None:
    """For use within `bisect`, which an unknown outcome ends."""
    outcome = engine.solve(system)
    if isinstance(outcome, Unknown):
        raise _GaveUp
    return outcome.point if isinstance(outcome, Feasible) else None


def bisect(best: Best, limit: Fraction, improve: Callable[[Fraction], Best | None]) -> Best:
    """Move the value toward a `limit` that it cannot pass. `improve` finds a reward strictly better than a value."""
    try:
        while best.value != limit and (better := improve(best.value)) is not None:
            best = better
            middle = (limit + best.value) / 2
            if (better := improve(middle)) is None:
                limit = middle
            else:
                best = better
    except (TimeUp, _GaveUp):
        return replace(best, optimal=False, bound=limit)
    return best
