"""Each trajectory's discounted total of each term.

Reading millions of floats exactly would take minutes. So a large log is first summed in fixed point, with a bound
on the error, and a trajectory is read exactly only when that bound leaves one of its preferences in doubt.
"""

from collections.abc import Collection, Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from rewardsmith.core.exact.rationals import ZERO, exact, powers
from rewardsmith.core.exact.vector import Vector, weighted_sum
from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.core.tuning import tuning


class Totals:
    """The discounted totals of logged trajectories, each a vector over the terms.

    Term k of `known[name]` is within `errors[k]` of the true total, and equal to it unless the name is in `estimated`.
    """

    def __init__(self, logs: Mapping[str, Any], width: int, discount: Fraction) -> None:
        """Sum the logs, each of which is an array [step, term] with `width` terms."""
        self._logs = logs
        self._discount = discount
        self.known: dict[str, Vector] = {}
        self.errors = [ZERO] * width
        self.estimated = set(logs)
        arrays = {name: log for name, log in logs.items() if log.size and log.dtype.kind in "iuf" and log.itemsize <= 8}
        if sum(log.size for log in arrays.values()) >= tuning().float_totals_from:
            self._estimate(arrays)
        for name in [name for name in logs if name not in self.known]:
            self.exact(name)

    def exact(self, name: str) -> Vector:
        """Return the trajectory's exact totals, which then replace any estimate in `known`."""
        if name in self.estimated:
            checkpoint()
            log = self._logs[name]
            factors, scale = powers(self._discount, len(log))
            columns = ([exact(x, f"steps.{name}") for x in column] for column in log.T if log.size)
            self.known[name] = Vector.of(enumerate(weighted_sum(factors, column, scale) for column in columns))
            self.estimated.discard(name)
        return self.known[name]

    def idle_terms(self, names: Collection[str]) -> list[int]:
        """Return the terms whose `known` total, which may be an estimate, is 0 in all of these trajectories."""
        return sorted(set(range(len(self.errors))).difference(*(self.known[name].entries for name in names)))

    def _estimate(self, arrays: Mapping[str, Any]) -> None:
        """Sum the arrays in 64-bit fixed point, and set `errors` to bounds on what that loses."""
        longest = max(map(len, arrays.values()))
        largest = np.max([np.abs(log.astype(float)).max(axis=0) for log in arrays.values()], axis=0)
        if not np.isfinite(largest).all():
            return  # Reading exactly then reports where the non-finite number is.
        bits = min(44, 62 - longest.bit_length())
        shifts = bits - np.frexp(largest)[1]
        whole, scale = powers(self._discount, longest)
        factors = np.array([factor / scale for factor in whole])[:, None]
        units = [Fraction(2) ** -shift for shift in shifts.tolist()]
        unit_tops, denominator = Vector.of(enumerate(units))
        may_be_exact = self._discount == 1 and bool((shifts >= 0).all())
        formats = [np.finfo(kind) for kind in {log.dtype for log in arrays.values()} if kind.kind == "f"]
        epsilon = max([2.0**-52, *(float(each.eps) for each in formats)])
        for name, log in arrays.items():
            checkpoint()
            steps = np.rint(np.ldexp(log.astype(float, copy=False), shifts) * factors[: len(log)])
            sums = steps.astype(np.int64).sum(axis=0).tolist()
            self.known[name] = Vector({k: total * unit_tops[k] for k, total in enumerate(sums) if total}, denominator)
            if may_be_exact and largest.max() < 1 / epsilon and (log == np.rint(log)).all():
                self.estimated.discard(name)
        # A step is off by its rounding, plus a few ulps for what a float stands for and for its discount.
        smallest = max((float(each.tiny) for each in formats), default=0.0)
        step_error = 1 + Fraction(8 * epsilon) * 2**bits
        self.errors = [longest * (step_error * unit + 8 * Fraction(smallest * epsilon)) for unit in units]
