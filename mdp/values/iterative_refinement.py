"""Iterative refinement: each round gains some forty bits on an enclosure, from an exact residual and a float solve.

Unlike the textbook method, each round also picks a greedy policy, which makes it policy iteration in long integers.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

import numpy as np

from rewardsmith.core.exact.vector import Vector
from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.core.tuning import tuning
from rewardsmith.mdp.distribution import Distribution
from rewardsmith.mdp.floats.float_mdp import FloatMdp
from rewardsmith.mdp.values.values import Pay, Values

Choice = int | Distribution

_GAIN = 48  # Bits by which each round lengthens the values, to hold its correction.
_SHOWN = (1, 3, 7, 15)  # The numbers of rounds after which values are yielded.
_EXACT_BITS = 1_500  # Bits. An exact solve costs about one round for every this many bits in its values.


def refinements(
    first: Values, pay: Pay, choices: Mapping[int, Sequence[Choice]], horizon: float
) -> Iterator[tuple[Values, dict[int, Choice]]]:
    """Yield ever more precise optimal values over the choices, starting from `first`, each with a greedy policy.

    With one choice in each state, they are that policy's values. `horizon` turns a residual into an error bound. The
    rounds stop before they cost more than exact values would.
    """
    if not tuning().refinement:
        return
    mdp = first.mdp
    affordable = [rounds for rounds in _SHOWN if rounds <= max(1, mdp.value_bits(len(choices)) // _EXACT_BITS)]
    values = Values(mdp, Vector({s: first.numerators[s] for s in choices}, first.denominator))
    for done in range(affordable[-1] + 1):
        values = Values(mdp, Vector({s: values.numerators[s] << _GAIN for s in choices}, values.denominator << _GAIN))
        residuals = []
        policy = {}
        for s, offered in choices.items():
            checkpoint()
            gaps = [_shortfall(values, pay, choice) for choice in offered]
            residuals.append(min(gaps))
            policy[s] = offered[gaps.index(residuals[-1])]
        values.error = math.ceil((max(map(abs, residuals)) + 2) * Fraction(horizon))
        if done in affordable:
            yield values, policy
        correction = mdp.derived(FloatMdp).factor(policy)(np.array(residuals, dtype=float), False)
        corrected = {s: values.numerators[s] - int(step) for s, step in zip(choices, correction.tolist())}
        values = Values(mdp, Vector(corrected, values.denominator))


def _shortfall(values: Values, pay: Pay, choice: Choice) -> int:
    """Return V(s) - Q(s, a) in units of 1 / `values.denominator`, rounded down by less than 2."""
    if isinstance(choice, int):
        top, scale = values.shortfall(choice, pay[choice])
        return top // scale
    parts = (weight * _shortfall(values, pay, pair) for pair, weight in zip(choice.outcomes, choice.weights))
    return sum(parts) // choice.total
