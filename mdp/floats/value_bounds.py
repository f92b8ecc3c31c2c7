"""Proved bounds on values that floats propose.

For any vector V, the true values lie within max |r + discount * P V - V| * horizon of it, where the horizon is
1 / (1 - discount), or the expected number of steps. The residual is computed in floats. To it are added the errors of
the rounded rewards and probabilities, and the standard bound on the rounding of a sum of k products: k units of the
last place of the sum of their sizes (Higham, "Accuracy and Stability of Numerical Algorithms", section 3.1).
"""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

import numpy as np

from rewardsmith.core.exact.float_backed import ULP, UNDERFLOW, Approximation
from rewardsmith.mdp.array_indexing import Flags, Indices
from rewardsmith.mdp.distribution import Distribution
from rewardsmith.mdp.floats.float_mdp import FloatMdp
from rewardsmith.mdp.floats.linear_solvers import Floats, Solver
from rewardsmith.mdp.indexing import Policy
from rewardsmith.mdp.mdp import Mdp

UPWARD = 1 + 16 * ULP  # A factor that turns the result of a few operations on positive floats into an upper bound.


def above(number: Fraction) -> float:
    """Return a float that is just above the number."""
    return math.nextafter(float(number), math.inf)


def discounted_horizon(mdp: Mdp) -> float:
    """Return an upper bound on 1 / (1 - discount), for a discount below 1. It may raise `OverflowError`."""
    return above(1 / (1 - mdp.discount))


def policy_horizon(mdp: Mdp, policy: Mapping[int, int | Distribution], solver: Solver) -> float:
    """Return an upper bound on the policy's expected discounted number of steps, from any state.

    At discount 1, any h >= 0 with h - P h >= c > 0 shows that no more than max h / c steps are expected.
    """
    if mdp.discount < 1:
        return discounted_horizon(mdp)
    steps = spread(mdp, policy, np.abs(solver(np.ones(len(policy)), False)))
    enclosure = Enclosure(mdp, Approximation(np.ones(mdp.numbering.size), 0.0), steps)
    if not (residual := enclosure.residual_of(policy)) < 0.5:
        raise FloatingPointError
    return float(steps.max()) / (1 - residual) * UPWARD


def spread(mdp: Mdp, policy: Mapping[int, object], values: Floats) -> Floats:
    """Return values that are in the order of a policy's states as an array over all states, with 0 elsewhere."""
    everywhere = np.zeros((mdp.numbering.count, *values.shape[1:]))
    everywhere[np.fromiter(policy, np.intp, len(policy))] = values
    return everywhere


def rounding_error(mdp: Mdp, size: float) -> float:
    """Return a bound on the float error of V(s) - r - discount * P V, given that |r| + 2 |V| is at most `size`."""
    floats = mdp.derived(FloatMdp)
    return (floats.row_error + (floats.longest + 4) * ULP) * size + UNDERFLOW


class Enclosure:
    """Float state `values` with a proved bound on their error.

    `gaps` has each pair's V(s) - Q(s, a) at `values`, to within `noise`. The true values are within `error` of
    `values`; it is infinite until `of_policy` or `of_optimum` sets it.
    """

    def __init__(self, mdp: Mdp, pay: Approximation, values: Floats) -> None:
        floats = mdp.derived(FloatMdp)
        self.mdp = mdp
        self.values = values
        self.gaps = values[floats.state_of] - pay.floats - floats.ahead @ values
        self.noise = pay.error + rounding_error(mdp, pay.largest + 2 * float(np.abs(values).max()))
        self.error = math.inf

    def residual_of(self, policy: Mapping[int, int | Distribution]) -> float:
        """Return an upper bound on the policy's largest Bellman residual at `values`."""
        pairs = [choice for choice in policy.values() if type(choice) is int]
        if len(pairs) == len(policy):
            return float(np.abs(self.gaps.take(pairs)).max()) + self.noise
        mixing = self.mdp.derived(FloatMdp).mixing(policy)
        rounding = (np.diff(mixing.indptr) + 2) * ULP * np.abs(self.gaps[mixing.indices]).max()
        return float((np.abs(mixing @ self.gaps) + rounding).max()) + self.noise

    def of_policy(self, policy: Mapping[int, int | Distribution], horizon: float) -> "Enclosure":
        """Set `error` to bound the distance to the policy's true values, and return this enclosure."""
        return self._bounded(self.residual_of(policy) * horizon)

    def of_optimum(self, pairs: Indices, starts: Indices, chosen: Indices) -> "Enclosure":
        """Set `error` to bound the distance to the optimal values over `pairs`, and return this enclosure.

        The bound holds for the `chosen` policy's values too. `starts` has the index at which each state's pairs begin.
        """
        least = np.minimum.reduceat(self.gaps[pairs], starts)
        residual = float(max(np.abs(least).max(), np.abs(self.gaps[chosen]).max())) + self.noise
        return self._bounded(residual * discounted_horizon(self.mdp))

    def _bounded(self, error: float) -> "Enclosure":
        if not error < 1e290:
            raise FloatingPointError
        self.error = error * UPWARD
        return self

    @property
    def gap_error(self) -> float:
        """A bound on the distance between `gaps` and the true action gaps."""
        return (2 * self.error + self.noise) * UPWARD

    def surely_above(self, size: Fraction, factors: Sequence[float] | float = 1.0) -> Flags:
        """Return, for each pair, whether its factor times the true V(s) - Q(s, a) is certain to exceed `size`.

        The factors must not be negative.
        """
        bar = above(min(size, Fraction(10) ** 300)) * UPWARD + UNDERFLOW
        return np.asarray((self.gaps - self.gap_error) * factors > bar)


def detour_visits(mdp: Mdp, policy: Policy, solver: Solver) -> tuple[Floats, Floats]:
    """Return lower and upper bounds, for each pair, on the visits to its state if the policy took that pair there.

    With N the inverse of I - discount * P, the visits are (start N)[s] / (N[s, s] - discount * P[pair] N[:, s]), by the
    Sherman-Morrison formula.
    """
    floats = mdp.derived(FloatMdp)
    states = np.fromiter(policy, np.intp)
    horizon = discounted_horizon(mdp)
    columns = spread(mdp, policy, solver(np.eye(len(states)), False))
    noise = rounding_error(mdp, 1 + 2 * float(np.abs(columns).max()))
    residuals = floats.ahead[list(policy.values())] @ columns - columns[states] + np.eye(len(states))
    error = (float(np.abs(residuals).max()) + noise) * horizon * UPWARD

    column_of = np.full(mdp.numbering.count, -1)
    column_of[states] = np.arange(len(states))
    own = column_of[floats.state_of]
    steps = floats.ahead.tocoo()
    returning = np.bincount(steps.row, steps.data * columns[steps.col, own[steps.row]], minlength=len(own))
    leaving = columns[floats.state_of, own] - returning
    arriving = (floats.start @ columns)[own]
    arriving_doubt = (error + (len(columns) + 4) * ULP * (floats.start @ np.abs(columns))[own]) * UPWARD
    leaving_doubt = (2 * error + noise) * UPWARD
    is_known = (own >= 0) & (leaving > 2 * leaving_doubt)
    leaving = np.where(is_known, leaving, 1 + 2 * leaving_doubt)
    low = np.where(is_known, np.maximum(arriving - arriving_doubt, 0) / (leaving + leaving_doubt) / UPWARD, 0.0)
    return low, np.where(is_known, (arriving + arriving_doubt) / (leaving - leaving_doubt) * UPWARD, horizon)
