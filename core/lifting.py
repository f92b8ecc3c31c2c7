"""Exact sparse solves by numeric lifting (Wan, "An algorithm to solve integer linear systems exactly using
numerical methods").

One float LU is reused to peel some forty bits at a time off the solution, while the residual is kept in
integers. Fractions are reconstructed at doubling precisions and accepted only if they satisfy the system,
so a solution in small numbers costs only a few steps, however large the matrix.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import splu

from rewardsmith.core.deadline import checkpoint
from rewardsmith.core.numbers import simplest

_BITS = 44


def lift(rows: Sequence[Mapping[int, int]], keys: list[int], right: list[int]) -> tuple[list[int], int] | None:
    """Numerators in the order of `keys`, and their denominator; None if floats make no progress."""
    place = {j: at for at, j in enumerate(keys)}
    lengths = [len(row) for row in rows]
    starts = np.cumsum([0, *lengths])
    columns = np.array([place[j] for row in rows for j in row])
    entries = np.array([c for row in rows for c in row.values()], dtype=object)
    norms = np.array([max(map(abs, row.values())) for row in rows], dtype=object)
    floats = (entries / np.repeat(norms, lengths)).astype(float)
    try:
        factors = splu(csr_array((floats, columns.copy(), starts), shape=(len(rows), len(rows))).tocsc())
    except RuntimeError:
        return None

    # Throughout, matrix @ numerators + residual == right << precision.
    target = residual = np.array(right, dtype=object)
    numerators = np.zeros(len(rows), dtype=object)
    precision = 0
    next_try = 1
    previous = math.inf
    enough = 2 * (sum(n.bit_length() + 4 for n in norms) + max(map(abs, right)).bit_length()) + 200
    while precision <= 2 * enough:
        checkpoint()
        if not residual.any():
            return numerators.tolist(), 1 << precision
        excess = max(0, int(np.abs(residual).max()).bit_length() - 900)
        step = factors.solve((residual / (norms << excess if excess else norms)).astype(float))
        if not np.isfinite(step).all() or not step.any():
            return None
        size = math.frexp(np.abs(step).max())[1] + excess  # The error of `numerators` is about 2**size.
        if size - precision >= previous:
            return None
        previous = size - precision
        if precision >= next_try:
            next_try = precision * 3 // 2
            if found := _reconstruct(numerators.tolist(), precision, 2 << max(size, 0)):
                product = np.add.reduceat(entries * np.array(found[0], dtype=object)[columns], starts[:-1])
                if (product == target * found[1]).all():
                    return found
        digits = np.rint(np.ldexp(step, _BITS - size + excess)).astype(np.int64).astype(object)
        gain = max(_BITS - size, 0)
        if size > _BITS:
            digits <<= size - _BITS
        numerators = (numerators << gain) + digits
        precision = precision + gain
        residual = (residual << gain) - np.add.reduceat(entries * digits[columns], starts[:-1])
    return None


def _reconstruct(approximations: list[int], precision: int, error: int) -> tuple[list[int], int] | None:
    """Simple fractions within `error` of each approximation, all in units of 2**-precision."""
    denominator = 1
    unit = 1 << precision
    for approximation in approximations:
        scaled = approximation * denominator & (unit - 1)
        slack = error * denominator
        if slack < scaled < unit - slack:
            denominator *= simplest(scaled - slack, scaled + slack, unit)[1]
            if 2 * denominator.bit_length() + error.bit_length() + 4 > precision:
                return None
    return [(approximation * denominator + unit // 2) >> precision for approximation in approximations], denominator
