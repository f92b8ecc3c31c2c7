"""Weighted sums of facts in floats, with every rounding counted into a bound."""

from collections.abc import Mapping, Sequence
from fractions import Fraction

import numpy as np
from scipy.sparse import csr_array

from rewardsmith.core.exact.float_backed import ULP, UNDERFLOW, rounded
from rewardsmith.core.exact.vector import Vector
from rewardsmith.mdp.floats.linear_solvers import Floats
from rewardsmith.mdp.floats.occupancy_bounds import Flow
from rewardsmith.mdp.mdp import Mdp
from rewardsmith.rewards.float_forms import FloatForms
from rewardsmith.rewards.space import RewardSpace
from rewardsmith.rewards.unknowns import Weights

_UPWARD = 1.001  # A factor on error bounds, which covers the rounding in their own sums.


def exactly(floats: Floats) -> Vector:
    """Return the exact values of the floats, as a vector whose denominator is a power of two."""
    if not np.isfinite(floats).all():
        raise FloatingPointError
    places = np.flatnonzero(floats).tolist()
    ratios = list(map(float.as_integer_ratio, floats[places].tolist()))
    scale = max((bottom for _, bottom in ratios), default=1)
    return Vector({j: top * (scale // bottom) for j, (top, bottom) in zip(places, ratios)}, scale)


def float_sum(space: RewardSpace, forms: FloatForms, weights: Sequence[int]) -> tuple[Floats, float]:
    """Return the weighted sum of the forms, and a bound on its error as a multiple of the bound on entries."""
    factors = np.array(list(map(float, weights)))
    rounding = (len(factors) + 2) * ULP * space.floats.form_sizes(forms.matrix)
    return factors @ forms.matrix, _finite(float(np.abs(factors) @ (forms.errors + rounding)) * _UPWARD)


def gap_sum(space: RewardSpace, mdp: Mdp, gaps: Mapping[int, int]) -> tuple[Floats, float, Fraction]:
    """Sum the action gaps V(s) - Q(s, a), each times the multiplier that `gaps` has for its pair.

    Return the sum's linear form in the unknowns, a bound on that form's error, and a bound on the L1 norm of the
    coefficients of V.
    """
    flow = mdp.derived(Flow)
    factors = np.array(list(map(float, gaps.values())))
    counts = csr_array((factors, np.fromiter(gaps, np.intp), [0, len(gaps)]), shape=(1, mdp.numbering.size))
    size = np.abs(factors).sum() * _UPWARD
    uncancelled = (abs(counts @ flow.matrix).sum() + flow.error * size) * _UPWARD
    paid, errors = space.floats.forms(mdp, counts, ULP * size)
    return -paid.toarray()[0], _finite(errors[0]), Fraction(_finite(uncancelled))


def _finite(bound: float) -> float:
    if not bound < 1e290:
        raise FloatingPointError
    return float(bound)


def form_ranges(space: RewardSpace, forms: FloatForms, weights: Weights) -> tuple[Floats, Floats]:
    """Return a lower and an upper bound on the value of each form at these weights."""
    floats, error = rounded(weights).approximation
    entry_bound = float(space.floats.entry_bounds(np.abs(floats) + error))
    sizes = abs(forms.matrix)
    rounding = (space.size + 4) * ULP * (sizes @ np.abs(floats))
    doubt = (forms.errors * entry_bound + sizes @ np.full(space.size, error) + rounding + UNDERFLOW) * _UPWARD
    _finite(doubt.max(initial=0))
    values = forms.matrix @ floats
    return values - doubt, values + doubt
