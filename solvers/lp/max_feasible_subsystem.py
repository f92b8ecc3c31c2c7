"""This heuristic for the maximum feasible subsystem only guesses a point. Its caller counts the rows exactly."""

from fractions import Fraction

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit

from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.solvers.lp.cone import Cone, Floats
from rewardsmith.solvers.system import Point, System


def majority_point(system: System, float_matrix: csr_array) -> Point:
    """Return a point that tries to make most rows of `float_matrix` positive while keeping to the system.

    It minimizes a sigmoid count of the violated rows by L-BFGS, with ever less smoothing.
    """
    cone = Cone(system, float_matrix)
    rows = cone.above
    is_bound = np.arange(rows.shape[0]) >= float_matrix.shape[0]
    importance = np.where(is_bound, float_matrix.shape[0], 1.0)  # Bounds are not to be traded.

    def count(z: Floats, sharpness: float) -> tuple[float, Floats]:
        checkpoint()
        length = float(np.linalg.norm(z))
        broken = expit(rows @ z * (-sharpness / length))
        slope = rows.T @ (importance * broken * (broken - 1)) * (sharpness / length)
        return float(importance @ broken), slope - z * (slope @ z) / length**2

    z = rows.T @ importance + 1e-9
    for sharpness in 3.0 ** np.arange(1, 10):
        z = minimize(
            count, z / np.linalg.norm(z), args=(sharpness,), jac=True, method="L-BFGS-B", options={"maxiter": 40}
        ).x
    whole = np.rint(z / np.abs(z).max() * 10**6).astype(np.int64).tolist()
    return [Fraction(top, max(whole[-1], 1) if cone.scaled else 1) for top in whole[: cone.size]]
