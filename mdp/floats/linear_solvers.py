"""Solvers in floats for (I - Q) x = b, where Q has the steps of one policy. No solution is trusted.

Making or calling a solver raises `FloatingPointError` if floats cannot tell the matrix from a singular one.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dgetrf, dgetrs
from scipy.sparse import csr_array, eye_array

from rewardsmith.core.exact.float_backed import ULP
from rewardsmith.core.runtime.deadline import checkpoint, interruptible

Floats = NDArray[np.float64]
Solver = Callable[[Floats, bool], Floats]  # Solves (I - Q) x = b, or with True its transpose.

DENSE_UP_TO = 300  # States. Up to this many, a policy's matrix is always factored as a dense one.
# States. From this many, any factorization may be long. A shorter one stays on the caller's thread, because SciPy
# never frees factors that another thread has made.
_THREAD_FROM = 200_000
_RESTARTS = 6  # Runs of BiCGSTAB, each on the residual of the last, before a factorization is made after all.
_KRYLOV_STEPS = 300  # Iterations in one such run.


def finite(values: Floats) -> Floats:
    """Return the values, or raise `FloatingPointError` if any is near overflow or is not a number."""
    if not np.abs(values).max(initial=0) < 1e290:
        raise FloatingPointError
    return values


def is_dense(block: csr_array) -> bool:
    states: int = block.shape[0]
    return states <= DENSE_UP_TO or (states <= 2_000 and block.nnz * 10 > states**2)


def dense_solver(block: Floats) -> Solver:
    """Return a solver by LAPACK's LU factorization, which overwrites the block."""
    block *= -1
    block.flat[:: len(block) + 1] += 1
    lu, pivots, _ = dgetrf(block.T, overwrite_a=True)  # The transpose is laid out as LAPACK wants it.
    return lambda b, transpose: finite(dgetrs(lu, pivots, b, trans=int(not transpose))[0])


def sparse_solver(block: csr_array, fills_in: bool = False) -> Solver:
    """Return a solver by SuperLU. The matrix is diagonally dominant, so it needs no pivoting."""
    from scipy.sparse.linalg import splu

    matrix = (eye_array(block.shape[0], format="csr") - block).tocsc()
    factor = partial(splu, matrix, diag_pivot_thresh=0, relax=1, panel_size=1)
    try:
        factors = interruptible(factor) if fills_in or block.shape[0] >= _THREAD_FROM else factor()
    except RuntimeError as error:
        raise FloatingPointError from error
    return lambda b, transpose: finite(factors.solve(b, "T" if transpose else "N"))  # type: ignore[call-overload,unused-ignore]


def sweeping_solver(block: csr_array) -> Solver:
    """Return a solver that sums the Neumann series, for a low discount."""

    def solve(b: Floats, transpose: bool) -> Floats:
        steps = block.T if transpose else block
        x = np.array(b, dtype=float)
        term = x.copy()
        while np.abs(term).max(initial=0) > ULP / 64 * np.abs(x).max(initial=0):
            checkpoint()
            for _ in range(16):
                term = steps @ term
                x += term
        return finite(x)

    return solve


def krylov_solver(block: csr_array, precision: float) -> Solver:
    """Return a solver by BiCGSTAB, for a graph that mixes fast and whose factors would fill in.

    It stops when the residual is at most `precision` times the solution.
    """
    from scipy.sparse.linalg import LinearOperator, bicgstab

    factored = cache(lambda: sparse_solver(block, fills_in=True))

    def solve(b: Floats, transpose: bool) -> Floats:
        if b.ndim > 1:
            return np.stack([solve(column, transpose) for column in b.T], axis=1)
        steps = block.T if transpose else block
        matrix: Any = LinearOperator(block.shape, lambda x: x - steps @ x, dtype=float)  # type: ignore[call-overload,unused-ignore]
        x = np.zeros(len(b))
        for _ in range(_RESTARTS):
            residual = b - matrix @ x
            size = np.abs(residual).max()
            if size <= (enough := precision * (np.abs(x).max() + np.abs(b).max())):
                return finite(x)
            # A sparse residual, such as a single start, makes the method break down. A dense first guess prevents it.
            guess = np.cos(np.arange(len(b))) / len(b)
            goal = max(float(enough / size), 1e-15 * float(np.linalg.norm(residual / size)))
            with np.errstate(all="ignore"):
                step, _ = bicgstab(
                    matrix,
                    residual / size,
                    guess,
                    rtol=0,
                    atol=goal,
                    maxiter=_KRYLOV_STEPS,
                    callback=lambda _: checkpoint(),
                )
                x += size * np.nan_to_num(step)
        return factored()(b, transpose)

    return solve
