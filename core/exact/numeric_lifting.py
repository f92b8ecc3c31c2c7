"""Sparse systems are solved exactly by numeric lifting.

The method is that of Wan, "An algorithm to solve integer linear systems exactly using numerical methods".

One float LU is reused to peel some forty bits at a time off the solution, while the residual is kept in
integers. Fractions are reconstructed at doubling precisions and accepted only if they satisfy the system,
so a solution in small numbers costs only a few steps, however large the matrix.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import splu

from rewardsmith.core.exact.rationals import simplest
from rewardsmith.core.runtime.deadline import checkpoint

_BITS = 44  # Bits of the float solution that each lifting step keeps.
# Most bits in a matrix entry for int64 arithmetic. With entries this short, a good step leaves a residual that fits a
# word, so sums may wrap on the way.
_WORD_BITS = 36


def lift(rows: Sequence[Mapping[int, int]], keys: list[int], right: list[int]) -> tuple[list[int], int] | None:
    """Return the solution's numerators in the order of `keys` and their denominator, or None if floats stall."""
    matrix = _Matrix(rows, keys)
    try:
        factors = splu(matrix.scaled.tocsc())
    except RuntimeError:
        return None

    # Throughout, matrix @ the digits so far + residual == right << precision.
    target = residual = np.array(right, dtype=object)
    digits = _Digits(len(rows))
    next_try = 1
    previous = math.inf
    enough = 2 * (sum(n.bit_length() + 4 for n in matrix.norms) + max(map(abs, right)).bit_length()) + 200
    while digits.precision <= 2 * enough:
        checkpoint()
        length = int(np.abs(residual).max()).bit_length()
        if not length:
            found = digits.numerators().tolist(), 1 << digits.precision
            return found if matrix.solves(found, target) else None
        if matrix.words is not None and length < 60:
            residual = residual.astype(np.int64)
        excess = max(0, length - 900)
        step = factors.solve(matrix.divided(residual, excess))
        if not np.isfinite(step).all() or not step.any():
            return None
        size = math.frexp(np.abs(step).max())[1] + excess  # The error of the digits so far is about 2**size.
        if size - digits.precision >= previous:
            return None
        previous = size - digits.precision
        if digits.precision >= next_try:
            next_try = digits.precision * 3 // 2
            if (guess := _reconstruct(digits, 2 << max(size, 0))) and matrix.solves(guess, target):
                return guess
        fresh = np.rint(np.ldexp(step, _BITS - size + excess)).astype(np.int64)
        gain = max(_BITS - size, 0)
        if matrix.words is not None and residual.dtype != object and 0 < gain < 64:
            residual = (residual << gain) - matrix.words @ fresh
        else:
            fresh = fresh.astype(object) << max(size - _BITS, 0)
            residual = (residual.astype(object) << gain) - matrix.times(fresh)
        digits.append(fresh, gain)
    return None


class _Matrix:
    """This holds one sparse matrix in Python integers, in int64 and in floats.

    `words` is the int64 form, or None if the entries are too long. `scaled` is the float form, with each row divided by
    its entry of `norms`, the largest absolute coefficient.
    """

    def __init__(self, rows: Sequence[Mapping[int, int]], keys: list[int]) -> None:
        place = {j: at for at, j in enumerate(keys)}
        lengths = [len(row) for row in rows]
        self._starts = np.cumsum([0, *lengths])
        self._columns = np.array([place[j] for row in rows for j in row])
        self._entries = np.array([c for row in rows for c in row.values()], dtype=object)
        self.norms = np.array([max(map(abs, row.values())) for row in rows], dtype=object)
        self.scaled = self._sparse((self._entries / np.repeat(self.norms, lengths)).astype(float))
        is_short = self.norms.max().bit_length() <= _WORD_BITS
        self.words = self._sparse(self._entries.astype(np.int64)) if is_short else None
        self._float_norms = self.norms.astype(float) if is_short else None

    def _sparse(self, entries: np.ndarray) -> csr_array:
        return csr_array((entries, self._columns.copy(), self._starts.copy()), shape=(len(self.norms),) * 2)

    def divided(self, residual: np.ndarray, shift: int) -> np.ndarray:
        """Return the residual in floats, divided by the row norms and by 2**shift."""
        if residual.dtype != object:
            return np.asarray(residual / self._float_norms)
        return np.asarray((residual / (self.norms << shift if shift else self.norms)).astype(float))

    def times(self, vector: np.ndarray) -> np.ndarray:
        return np.add.reduceat(self._entries * vector[self._columns], self._starts[:-1])

    def solves(self, solution: tuple[list[int], int], right: np.ndarray) -> bool:
        return bool((self.times(np.array(solution[0], dtype=object)) == right * solution[1]).all())


class _Digits:
    """This is a vector in units of 2**-precision, kept as blocks of digits that are joined only on demand."""

    def __init__(self, size: int) -> None:
        self.precision = 0
        self._blocks = [(np.zeros(size, dtype=object), 0)]  # Each block, and the bits it shifts earlier ones by.

    def append(self, digits: np.ndarray, gain: int) -> None:
        self._blocks.append((digits, gain))
        self.precision += gain

    def numerator(self, at: int) -> int:
        total = 0
        for digits, gain in self._blocks:
            total = (total << gain) + int(digits[at])
        return total

    def numerators(self) -> np.ndarray:
        """Return all the numerators. Blocks are joined in pairs, so that few operations involve long numbers."""
        blocks = [(digits.astype(object), gain) for digits, gain in self._blocks]
        while len(blocks) > 1:
            checkpoint()
            joined = [((a << gain) + b, first + gain) for (a, first), (b, gain) in zip(blocks[::2], blocks[1::2])]
            blocks = joined + blocks[2 * len(joined) :]
        self._blocks = blocks
        return blocks[0][0]

    def __len__(self) -> int:
        return len(self._blocks[0][0])


def _reconstruct(digits: _Digits, error: int) -> tuple[list[int], int] | None:
    """Return numerators and a denominator by rational reconstruction, or None if the precision is too low.

    Each fraction is sought within `error` units of its approximation. A few entries are tried first, so that a failure
    does not cost the joining of all blocks.
    """
    from flint import fmpz

    precision = digits.precision
    sample = map(digits.numerator, range(0, len(digits), len(digits) // 3 + 1))
    if (denominator := _common_denominator(sample, precision, error, 1)) is None:
        return None
    approximations = list(map(fmpz, digits.numerators().tolist()))
    if (denominator := _common_denominator(approximations, precision, error, denominator)) is None:
        return None
    scale = fmpz(denominator)
    half = fmpz(1) << precision >> 1
    return [int((approximation * scale + half) >> precision) for approximation in approximations], denominator


def _common_denominator(approximations: Iterable[Any], precision: int, error: int, known: int) -> int | None:
    """Return a common denominator that is a multiple of `known`, or None if the precision is too low to find it."""
    from flint import fmpz

    denominator = fmpz(known)
    unit = fmpz(1) << precision
    for approximation in approximations:
        checkpoint()
        scaled = approximation * denominator & (unit - 1)
        slack = error * denominator
        if slack < scaled < unit - slack:
            denominator *= simplest(int(scaled - slack), int(scaled + slack), int(unit))[1]
            if 2 * denominator.bit_length() + error.bit_length() + 16 > precision:
                return None
    return int(denominator)
