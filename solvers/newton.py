"""A point inside a large cone, by Newton's method on the squared hinge loss.

Minimize |max(0, 1 - above @ z)|^2, with stiff springs on the equalities and a faint one on z (Keerthi and DeCoste,
"A Modified Finite Newton Method for Fast Solution of Large Scale Linear SVMs"). Any interior point will do, so this
stops long before a linear program would.
"""

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve
from scipy.sparse import csr_array, eye_array, vstack
from scipy.sparse.linalg import splu

from rewardsmith.core.deadline import checkpoint
from rewardsmith.solvers.cone import Cone, Floats, Inside

_STIFF, _ROOM, _STEPS = 300.0, 0.25, 80


def interior(cone: Cone) -> Inside | None:
    matrix = csr_array(vstack([cone.above, _STIFF * cone.level], format="csr"))
    hinged = np.arange(matrix.shape[0]) < cone.above.shape[0]
    target, z, ridge = hinged.astype(float), np.zeros(cone.width), 1e-3
    for _ in range(_STEPS):
        checkpoint()
        miss = target - matrix @ z
        if (room := 1 - miss[hinged].max(initial=0)) >= _ROOM and z.any():
            return Inside(z)
        active = (miss > 0) | ~hinged
        try:
            step = _least_squares(matrix[np.flatnonzero(active)], target[active], ridge) - z
        except (LinAlgError, RuntimeError):
            return None
        length = _line_search(miss, matrix @ step, hinged, ridge * float(z @ step), ridge * float(step @ step))
        z = z + length * step
        if length > 0.5 or length * np.abs(step).max() < 1e-9:
            if ridge < 1e-11 and length * np.abs(step).max() < 1e-6 * (1 + np.abs(z).max()):
                break
            ridge = max(ridge / 10, 1e-12)
    return Inside(z) if room > 1e-3 else None


def _least_squares(rows: csr_array, target: Floats, ridge: float) -> Floats:
    count, width = rows.shape
    if count < width:  # The same step, from the smaller Gram matrix.
        return np.asarray(rows.T @ _gram_solve(csr_array(rows.T), target, ridge))
    return _gram_solve(rows, rows.T @ target, ridge)


def _gram_solve(rows: csr_array, right: Floats, ridge: float) -> Floats:
    count, width = rows.shape
    if rows.nnz * 10 > count * width:
        dense = rows.toarray()
        gram = dense.T @ dense
    else:
        sparse = rows.T @ rows
        if sparse.nnz * 20 < width * width:
            matrix = (sparse + ridge * eye_array(width)).tocsc()
            factors = splu(matrix, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
            return np.asarray(factors.solve(right))
        gram = sparse.toarray()
    gram.flat[:: width + 1] += ridge
    return np.asarray(cho_solve(cho_factor(gram, overwrite_a=True, check_finite=False), right, check_finite=False))


def _line_search(miss: Floats, rate: Floats, hinged: np.ndarray, slope: float, curvature: float) -> float:
    """The minimum along a step. The loss is piecewise quadratic, so Newton's method ends in a few turns."""
    length = 1.0
    for _ in range(12):
        active = (miss > length * rate) | ~hinged
        moving = rate[active]
        previous, length = length, (moving @ miss[active] - slope) / (moving @ moving + curvature + 1e-300)
        if abs(length - previous) < 1e-3 * previous:
            break
    return max(float(length), 0.0)
