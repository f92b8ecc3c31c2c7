"""Two methods find a point inside a large cone. Any will do, so both stop long before a linear program would.

L-BFGS on the squared hinge loss costs only products with the matrix, and settles most systems in a hundred steps.
The others get Mehrotra's predictor-corrector method on min |z|^2 with above @ z >= 1, and stiff penalties for
equalities.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve
from scipy.optimize import minimize
from scipy.sparse import csr_array, diags_array, eye_array, vstack
from scipy.sparse.linalg import splu

from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.solvers.lp.cone import Cone, Floats, Inside

_SLACK = 0.25  # A point is accepted once every row exceeds this value, although the methods aim for 1.
_CHEAP_STEPS = 150  # Most iterations of L-BFGS.
_EXPENSIVE_STEPS = 60  # Most predictor-corrector iterations, each of which factors a matrix.
_RIDGE = 1e-6  # Weight of |z|^2 in the objective, which keeps the normal equations positive definite.
_STIFF = 1e6  # Weight of the quadratic penalty on each equality.
_NARROW = 300  # Columns up to which a factorization costs less than L-BFGS, which is then skipped.


class _Arrived(Exception):
    pass


def interior(cone: Cone) -> Inside | None:
    """Return a float point inside the cone, or None if none is found, which proves nothing."""
    if cone.width > _NARROW and not cone.level.shape[0] and (found := _hinge_descent(cone.above)):
        return found
    try:
        return _predictor_corrector(cone)
    except (LinAlgError, RuntimeError):
        return None


def _hinge_descent(rows: csr_array) -> Inside | None:
    columns = csr_array(rows.T)

    def loss(z: Floats) -> tuple[float, Floats]:
        checkpoint()
        miss = np.maximum(1 - rows @ z, 0)
        if miss.max() < 1 - _SLACK:
            raise _Arrived(z.copy())
        return float(miss @ miss) / 2, -(columns @ miss)

    try:
        minimize(
            loss, np.zeros(rows.shape[1]), jac=True, method="L-BFGS-B", options={"maxiter": _CHEAP_STEPS, "ftol": 0}
        )
    except _Arrived as arrival:
        return Inside(arrival.args[0])
    return None


def _predictor_corrector(cone: Cone) -> Inside | None:
    rows = cone.above
    level = cone.level
    count = rows.shape[0]
    penalties = np.full(level.shape[0], _STIFF)
    factor = _normal_equations(csr_array(vstack([rows, level], format="csr")))
    z = np.zeros(cone.width)
    slack = np.ones(count)
    price = np.ones(count)
    for _ in range(_EXPENSIVE_STEPS):
        checkpoint()
        heights = rows @ z
        if heights.min() > _SLACK:
            return Inside(z)
        if not price.mean() < 1e9:  # The duals grow without bound when there is no such point.
            break
        solve = factor(np.concatenate([price / slack, penalties]))
        lag = 1 + slack - heights
        pull = rows.T @ price - _RIDGE * z - _STIFF * (level.T @ (level @ z))
        aim = -slack * price
        for correcting in (False, True):
            move = solve(pull + rows.T @ ((aim + price * lag) / slack))
            widen = rows @ move - lag
            raise_ = (aim - price * widen) / slack
            length = 0.99 / max(0.99, (-widen / slack).max(), (-raise_ / price).max())
            if not correcting:
                gap = slack @ price
                predicted = (slack + length * widen) @ (price + length * raise_)
                aim += (predicted / gap) ** 3 * gap / count - length * widen * raise_
        z = z + length * move
        slack = slack + length * widen
        price = price + length * raise_
    return None


def _normal_equations(rows: csr_array) -> Callable[[Floats], Callable[[Floats], Floats]]:
    """Return a function that takes row weights and returns a solver of (rows.T @ weights @ rows + ridge) x = b."""
    count, width = rows.shape
    dense = rows.toarray() if rows.nnz * 10 > count * width else None

    def factor(weights: Floats) -> Callable[[Floats], Floats]:
        if dense is not None:
            scaled = dense * np.sqrt(weights)[:, None]
            gram = scaled.T @ scaled
        else:
            sparse = rows.T @ (diags_array(weights) @ rows)
            if sparse.nnz * 20 < width * width:
                matrix = (sparse + _RIDGE * eye_array(width)).tocsc()
                return splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}).solve
            gram = sparse.toarray()
        gram.flat[:: width + 1] += _RIDGE + 1e-14 * gram.diagonal()
        factors = cho_factor(gram, overwrite_a=True, check_finite=False)
        return lambda right: np.asarray(cho_solve(factors, right, check_finite=False))

    return factor
