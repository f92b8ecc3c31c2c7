"""The solution of a square system, within a proved error.

Floats propose an inverse R of the system M. If |I - R M| < 1, then M is regular and the solution lies in a known
interval (Krawczyk; Rump, "Verification Methods").
"""

import numpy as np

from rewardsmith.core.exact.float_backed import ULP
from rewardsmith.mdp.floats.linear_solvers import Floats

_UPWARD = 1.01  # A factor on error bounds, which covers the rounding in their own sums.


def last_column(system: Floats, inverse: Floats, inherited: Floats) -> tuple[Floats, Floats]:
    """Return the y with M y = (0, ..., 0, 1), and a bound on the error of each of its entries.

    `system` is M in floats, and `inherited` bounds each entry of `inverse` @ (M - `system`). The error bounds are
    infinite if `inverse` is too inaccurate.
    """
    guess = inverse[:, -1]
    defects = np.abs(np.eye(len(system)) - inverse @ system)
    defects += (len(system) + 4) * ULP * (np.abs(inverse) @ np.abs(system) + 1)
    defects = _UPWARD * (defects + inherited)
    if not (contraction := defects.sum(axis=1).max()) < 0.5:
        return guess, np.full(len(system), np.inf)
    first = defects @ np.abs(guess)  # The first term of a series, since y = guess + (I - R M) y.
    return guess, _UPWARD * (first + defects.sum(axis=1) * first.max() / (1 - contraction))
