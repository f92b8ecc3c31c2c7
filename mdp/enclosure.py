"""Proved bounds on values that floats propose, in 64-bit integers.

For any vector V, the true values lie within max |r + discount * P V - V| / (1 - discount) of it. Here V and r are
in fixed point with 52 bits, and P V is a product of two limbs each, so that nothing overflows. Every rounding is
counted into the error.
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from rewardsmith.mdp.distribution import Distribution
from rewardsmith.mdp.floating import FloatMdp, Floats
from rewardsmith.mdp.numbering import Choices, Policy
from rewardsmith.mdp.process import Mdp

Integers = NDArray[np.int64]

_LIMB = 26


class FixedMdp:
    """The discounted transitions, with the start as one more row. The discount is below 1."""

    def __init__(self, mdp: Mdp) -> None:
        p, q = mdp.discount.as_integer_ratio()
        rows = [*mdp.moves, mdp.start]
        self.mdp = mdp
        self.state_of = np.array(mdp.numbering.state_of, dtype=np.int64)
        lengths = [len(row.outcomes) for row in rows]
        self._low_bits = min(_LIMB, 61 - _LIMB - max(lengths).bit_length())
        # The most by which `ahead` is off.
        self.rounding_error = max(lengths) * (1 + (1 << _LIMB - self._low_bits)) + 2
        unit = 1 << _LIMB + self._low_bits
        chances = [weight * p * unit // (total * q) for _, weights, total in mdp.moves for weight in weights]
        whole = np.array(chances + [weight * unit // mdp.start.total for weight in mdp.start.weights], dtype=np.int64)
        columns = np.fromiter(chain.from_iterable(row.outcomes for row in rows), np.int64)
        starts = np.cumsum([0, *lengths])
        self._high, self._low = (
            csr_array((limb, columns, starts), shape=(len(rows), len(mdp.numbering.states)))
            for limb in np.divmod(whole, 1 << self._low_bits)
        )

    def ahead(self, values: Integers) -> Integers:
        high = values >> _LIMB
        low = values & (1 << _LIMB) - 1
        return np.asarray(self._high @ high + (self._high @ low >> _LIMB) + (self._low @ high >> self._low_bits))

    def shift(self, largest: Fraction) -> int:
        """The power of two that gives 52 bits to the values of rewards up to this size."""
        reach = largest / (1 - self.mdp.discount)
        return 2 * _LIMB - 1 - reach.numerator.bit_length() + reach.denominator.bit_length()

    def rounded(self, states: Sequence[int], floats: Floats, shift: int) -> Integers:
        values = np.zeros((len(self.mdp.numbering.states), *floats.shape[1:]), dtype=np.int64)
        values[states] = np.rint(np.clip(np.ldexp(floats, shift), -(2.0**52), 2.0**52))
        return values

    def error(self, residual: int) -> int:
        """The error of values whose residual, as `ahead` and rounded rewards show it, is at most this."""
        p, q = self.mdp.discount.as_integer_ratio()
        return -(-(residual + self.rounding_error + 1) * q // (q - p))

    def visit_ratios(self, policy: Policy, inverse: Floats) -> list[Fraction]:
        """For each pair, a lower bound on the visits to its state by the policy, if it took that pair there.

        With N the inverse of I - discount * P, they are (start N)[s] / (N[s, s] - discount * P[pair] N[:, s]).
        """
        states = list(policy)
        shift = self.shift(Fraction(1))
        if shift < 0:
            return [Fraction(0)] * len(self.state_of)
        columns = self.rounded(states, inverse, shift)
        onward = self.ahead(columns)
        residual = onward[list(policy.values())] - columns[states] + (np.eye(len(states), dtype=np.int64) << shift)
        doubt = 2 * self.error(int(np.abs(residual).max())) + self.rounding_error
        ratios = [Fraction(0)] * len(self.state_of)
        starts = onward[-1].tolist()
        for at, s in enumerate(states):
            for pair in self.mdp.numbering.options[s]:
                ratios[pair] = Fraction(max(starts[at] - doubt, 0), int(columns[s, at] - onward[pair, at]) + doubt)
        return ratios


class Enclosure:
    """Values in units of 2**-shift, each off by at most `error`."""

    def __init__(self, rewards: "FixedRewards", states: Sequence[int], floats: Floats) -> None:
        fixed = rewards.fixed
        self.fixed = fixed
        self.shift = rewards.shift
        self.values = fixed.rounded(states, floats, rewards.shift)
        self.gaps = self.values[fixed.state_of] - rewards.whole - fixed.ahead(self.values)[:-1]
        self.error = 0

    def of_policy(self, policy: Mapping[int, int | Distribution]) -> "Enclosure":
        residual = int(np.abs(self.gaps[[pair for pair in policy.values() if type(pair) is int]]).max(initial=0))
        for mixed in policy.values():
            if isinstance(mixed, tuple):
                mean = sum(weight * int(self.gaps[pair]) for pair, weight in zip(mixed.outcomes, mixed.weights))
                residual = max(residual, abs(mean) // mixed.total + 1)
        self.error = self.fixed.error(residual)
        return self

    def of_optimum(self, choices: Choices) -> "Enclosure":
        counts = np.fromiter(map(len, choices.values()), np.int64)
        gaps = self.gaps[np.fromiter(chain.from_iterable(choices.values()), np.int64)]
        self.error = self.fixed.error(int(np.abs(np.minimum.reduceat(gaps, np.cumsum(counts) - counts)).max()))
        return self

    def surely_above(self, size: Fraction) -> list[bool]:
        """For each pair, whether V(s) - Q(s, a) is certain to exceed `size`."""
        bar = -(-size * Fraction(2) ** self.shift // 1) + 2 * self.error + self.fixed.rounding_error + 1
        verdicts: list[bool] = (self.gaps > min(bar, 1 << 62)).tolist()
        return verdicts


class FixedRewards:
    def __init__(self, mdp: Mdp, pay: Sequence[Fraction]) -> None:
        ratios = list(map(Fraction.as_integer_ratio, pay))
        self.fixed = mdp.derived(FixedMdp)
        self.floats = FloatMdp.vector(pay)
        size = max(top.bit_length() - bottom.bit_length() + 1 for top, bottom in ratios if top) if any(pay) else 0
        self.shift = self.fixed.shift(Fraction(2) ** size)
        up = max(self.shift, 0)
        down = max(-self.shift, 0)
        self.whole = np.array([(top << up) // (bottom << down) for top, bottom in ratios], dtype=np.int64)
