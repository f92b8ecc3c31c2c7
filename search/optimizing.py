"""What the searches for a best reward share.

Real rewards take a linear program with cutting planes. Finite values take a bisection over the backend's yes and
no, which can stop at the time limit with the best reward so far.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from rewardsmith.core.deadline import TimeUp
from rewardsmith.proofs.certificates import Certificate
from rewardsmith.proofs.checked import CheckedReward
from rewardsmith.search.engine import Engine
from rewardsmith.solvers.system import Feasible, Point, System, Unknown


class Best(NamedTuple):
    """A reward with its objective's `value`. The `certificate`, if there is one, shows that none does better."""

    reward: CheckedReward
    value: Fraction
    optimal: bool = True
    certificate: Certificate | None = None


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
        return best._replace(optimal=False)
    return best
