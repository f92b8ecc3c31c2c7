"""Each trajectory's discounted total of each term.

Reading millions of floats exactly would take minutes. So a large log is first summed in fixed point, with a bound
on the error, and a trajectory is read exactly only when that bound leaves one of its preferences in doubt.
"""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from rewardsmith.core.deadline import checkpoint
from rewardsmith.core.numbers import ZERO, exact
from rewardsmith.core.vector import weighted_sum
from rewardsmith.tasks.orders import powers

_EXACT_UP_TO = 200_000  # Cells.


class Totals:
    """`rows[name][k]` is within `errors[k]` of the true total, and equal to it unless the name is in `rough`."""

    def __init__(self, logs: Mapping[str, Any], discount: Fraction) -> None:
        self._logs = logs
        self.width = next(log.shape[1] for log in logs.values() if log.size)
        self._discount = discount
        self.rows: dict[str, Sequence[Fraction]] = {}
        self.errors, self.rough = [ZERO] * self.width, set(logs)
        arrays = {name: log for name, log in self._logs.items() if log.size and log.dtype.kind in "iuf"}
        if sum(log.size for log in arrays.values()) > _EXACT_UP_TO:
            self._estimate(arrays)
        self.refine([name for name in logs if name not in self.rows])

    def refine(self, names: Iterable[str]) -> None:
        for name in self.rough.intersection(names):
            checkpoint()
            log, where = self._logs[name], f"steps.{name}"
            factors, scale = powers(self._discount, len(log))
            columns = ([exact(x, where) for x in column] for column in log.T) if log.size else [[]] * self.width
            self.rows[name] = [weighted_sum(factors, column, scale) for column in columns]
            self.rough.discard(name)

    def _estimate(self, arrays: Mapping[str, Any]) -> None:
        longest = max(map(len, arrays.values()))
        largest = np.max([np.abs(log.astype(float)).max(axis=0) for log in arrays.values()], axis=0)
        if not np.isfinite(largest).all():
            return  # The exact reader names the place.
        bits = min(44, 62 - longest.bit_length())
        shifts = bits - np.frexp(largest)[1]
        whole, scale = powers(self._discount, longest)
        factors = np.array([factor / scale for factor in whole])[:, None]
        units = [Fraction(2) ** -shift for shift in shifts.tolist()]
        ratios = [unit.as_integer_ratio() for unit in units]
        integral = self._discount == 1 and bool((shifts >= 0).all())
        blur = 2.0**-52
        for name, log in arrays.items():
            checkpoint()
            sums = (
                np.rint(np.ldexp(log.astype(float, copy=False), shifts) * factors[: len(log)])
                .astype(np.int64)
                .sum(axis=0)
            )
            self.rows[name] = [Fraction(total * top, bottom) for total, (top, bottom) in zip(sums.tolist(), ratios)]
            if log.dtype.kind == "f":
                blur = max(blur, float(np.finfo(log.dtype).eps))
            if integral and largest.max() < 1 / blur and (log == np.rint(log)).all():
                self.rough.discard(name)
        # A step is off by its rounding, plus a few ulps for what a float stands for and for its discount.
        tiny = max((float(np.finfo(log.dtype).tiny) for log in arrays.values() if log.dtype.kind == "f"), default=0.0)
        step = 1 + Fraction(8 * blur) * 2**bits
        self.errors = [longest * (step * unit + 8 * Fraction(tiny * blur)) for unit in units]
