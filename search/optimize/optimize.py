"""The searches for a best real reward share this plan: floats first, and exact numbers only if they are wanted."""

import math
from collections.abc import Callable
from contextlib import nullcontext, suppress
from fractions import Fraction
from typing import TYPE_CHECKING, TypeVar

from rewardsmith.core.errors import FLOAT_FAILURES
from rewardsmith.core.exact.rationals import ZERO
from rewardsmith.core.runtime.deadline import TimeUp, current
from rewardsmith.core.runtime.progress import advising, stage
from rewardsmith.core.tuning import tuning
from rewardsmith.proofs.checked import CheckedReward, check_reward
from rewardsmith.rewards.unknowns import Weights
from rewardsmith.search.loop.best import Best
from rewardsmith.search.loop.relaxation import Relaxation
from rewardsmith.tasks.instance import Instance, Margin
from rewardsmith.tasks.task import Rule

if TYPE_CHECKING:
    from rewardsmith.search.loop.float_lp import FloatOptimizer

S = TypeVar("S")

_ADVICE_SECONDS = 5  # Seconds of exact optimization after which the user is advised to set a tolerance.


def optimized(
    relaxation: Relaxation,
    tolerance: Fraction | None,
    in_floats: Callable[["FloatOptimizer"], Best | None],
    exactly: Callable[[], S],
    fallback: Callable[[], Best | None],
) -> Best | S:
    """Return the optimum over real rewards: from `in_floats` if that meets the tolerance, or else from `exactly`.

    If time runs out, return the best reward so far, which may be the cheap one from `fallback`.
    """
    is_small = relaxation.instance.rule.size < tuning().float_objective_from
    is_timed = current().remaining < math.inf
    best = fallback() if is_timed and relaxation.instance.rule.size >= tuning().fallback_from else None
    try:
        with suppress(*FLOAT_FAILURES), stage("optimizing in floats"):
            is_expensive = relaxation.has_expensive_rows
            if tolerance is not None or (not is_small and (is_timed or is_expensive)):
                from rewardsmith.search.loop.float_lp import FloatOptimizer

                approximation = FloatOptimizer(relaxation, tolerance or ZERO)
                best = in_floats(approximation) or best
                if best is not None and tolerance is not None and best.is_within(tolerance):
                    return best
                if is_expensive:
                    approximation.keep_only_the_support()
        advice = "the exact optimum is taking long; with --tolerance 1e-6 a proved bound would do"
        with stage("optimizing exactly"), nullcontext() if tolerance else advising(_ADVICE_SECONDS, advice):
            return exactly()
    except TimeUp:
        if best is None:
            raise
        return best


def with_some_margin(instance: Instance[Rule], weights: Weights) -> CheckedReward | None:
    """Return the weights checked with a margin that is a power of ten, or None if the few powers tried all fail."""
    for power in (0, 1, 2, 4, 8, 16):
        if reward := check_reward(instance.with_margin(Margin(instance.margin.kind, Fraction(1, 10**power))), weights):
            return reward
    return None
