"""HiGHS serves as a guide in floats: it proposes an optimum, a point in a cone, or a basis for the exact simplex."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import highspy
import numpy as np
from scipy.sparse import csr_array, hstack, vstack

from rewardsmith.core.runtime.deadline import checkpoint, current, interruptible
from rewardsmith.solvers.lp.cone import Blocked, Cone, Floats, Hint, Inside, float_rows
from rewardsmith.solvers.system import Row

# Rows from which a first solve uses the barrier method. On a maze of 900 states it takes half the time of the simplex
# method.
_BARRIER_FROM = 2_500
_MAGNIFIED = 1024  # Factor on the objective in the second solve, which sharpens the duals.
# Nonzeros from which HiGHS runs on a thread. A smaller program ends before anyone could press Ctrl-C.
_THREAD_FROM = 20_000


class _Solved(NamedTuple):
    engine: highspy.Highs
    rows: np.ndarray  # The rows that HiGHS holds, in its order.
    optimal: bool


class Solution(NamedTuple):
    """This is a float optimum: its point, the rows' duals and its value. The duals of inequalities are at least 0."""

    point: Floats
    duals: Floats
    value: float


def optimum(
    matrix: csr_array, constants: Floats, equal: np.ndarray, gains: Floats, lows: Floats, highs: Floats
) -> Solution | None:
    """Return the maximum of gains @ x within the bounds, or None if HiGHS finds none.

    The rows are matrix @ x >= constants, with equality where `equal` is set.
    """
    engine, held, optimal = _maximize(matrix, constants, equal, gains, lows, highs)
    if not optimal:
        return None
    # A fresh factorization gives duals with more digits, and larger gains leave fewer with the wrong sign.
    engine.changeColsCost(len(gains), np.arange(len(gains), dtype=np.int32), -_MAGNIFIED * gains)
    engine.setBasis(engine.getBasis())
    run(engine)
    solution = engine.getSolution()
    if len(solution.row_dual) != len(held):  # HiGHS gives none where every row is empty.
        return None
    duals = np.zeros(len(constants))
    duals[held] = np.array(solution.row_dual) / _MAGNIFIED
    point = np.array(solution.col_value)
    return Solution(point, duals, float(gains @ point))


def interior(cone: Cone) -> Hint:
    """Return the cone's point with the most slack in the unit box, or the rows that block any, or None on failure."""
    count = cone.above.shape[0]
    ties = cone.level.shape[0]
    slack = csr_array(
        (-np.ones(count), np.zeros(count, int), np.minimum(np.arange(count + ties + 1), count)), (count + ties, 1)
    )
    rows_alone = vstack([cone.above, cone.level], format="csr") if ties else cone.above
    matrix = csr_array(hstack([rows_alone, slack], format="csr"))
    gains = np.zeros(cone.width + 1)
    gains[-1] = 1
    box = np.ones(len(gains))
    engine, rows, optimal = _maximize(
        matrix, np.zeros(count + ties), np.arange(count + ties) >= count, gains, -box, box
    )
    if not optimal:
        return None
    solution = engine.getSolution()
    point = np.array(solution.col_value)
    if point[-1] > 1e-9:
        return Inside(point[:-1])
    return Blocked([i for i in rows[np.abs(np.array(solution.row_dual)) > 1e-13].tolist() if i < count])


def basis(rows: Sequence[Row], objective: Mapping[int, int], width: int) -> list[int]:
    """Return a starting basis for the exact simplex, which is empty if HiGHS has none.

    It lists the rows that seem tight at the optimum, and ~j for each variable j that stays at 0.
    """
    norms = [max(map(abs, row.terms.values()), default=1) for row in rows]
    constants = [max(-norm << 60, min(row.constant, norm << 60)) / norm for row, norm in zip(rows, norms)]
    equal = np.array([row.relation == "=" for row in rows], dtype=bool)
    matrix = float_rows([row.terms for row in rows], width)
    gains = float_rows([objective], width).toarray()[0]
    free = np.full(width, np.inf)
    engine, held, _ = _maximize(matrix, np.array(constants), equal, gains, -free, free)
    found = engine.getBasis()
    basic = highspy.HighsBasisStatus.kBasic
    if not found.valid:
        return []
    tight = [i for i, status in zip(held.tolist(), found.row_status) if status != basic]
    return tight + [~j for j, status in enumerate(found.col_status) if status != basic]


def _maximize(
    matrix: csr_array, constants: Floats, equal: np.ndarray, gains: Floats, lows: Floats, highs: Floats
) -> _Solved:
    """Solve the linear program. If it has far more rows than columns, rows are added only as they are violated."""
    count, width = matrix.shape
    engine = program(gains, lows, highs)
    batch = 4 * width + 200
    waiting = np.zeros(count, dtype=bool) if count < 3 * batch else ~equal & (np.diff(matrix.indptr) > 2)
    fresh = np.flatnonzero(~waiting)
    held = np.zeros(0, dtype=np.int64)
    while True:
        block = matrix if len(fresh) == count else matrix[fresh]
        ceilings = np.where(equal[fresh], constants[fresh], highspy.kHighsInf)
        engine.addRows(len(fresh), constants[fresh], ceilings, block.nnz, block.indptr, block.indices, block.data)
        held = np.concatenate([held, fresh])
        waiting[fresh] = False
        is_cold_and_large = len(held) == len(fresh) >= _BARRIER_FROM and width >= _BARRIER_FROM / 2
        engine.setOptionValue("solver", "ipm" if is_cold_and_large else "simplex")
        run(engine)
        engine.setOptionValue("solver", "simplex")
        optimal = engine.getModelStatus() == highspy.HighsModelStatus.kOptimal
        if not waiting.any() or engine.getModelStatus() == highspy.HighsModelStatus.kInfeasible:
            break
        fresh = np.flatnonzero(waiting)
        if optimal:
            slacks = (matrix @ np.array(engine.getSolution().col_value) - constants)[fresh]
            fresh = fresh[np.argsort(slacks, kind="stable")[: min(batch, int((slacks < -1e-10).sum()))]]
        if not len(fresh):
            break
    return _Solved(engine, held, optimal)


def program(gains: Floats, lows: Floats, highs: Floats) -> highspy.Highs:
    """Return a HiGHS solver that is set up to maximize gains @ x within the bounds, with no rows yet."""
    engine = highspy.Highs()
    engine.setOptionValue("output_flag", False)
    engine.setOptionValue("presolve", "off")
    for option in ("primal_feasibility_tolerance", "dual_feasibility_tolerance"):
        engine.setOptionValue(option, 1e-9)
    engine.setOptionValue("small_matrix_value", 1e-12)
    engine.addVars(len(gains), lows, highs)
    engine.changeColsCost(len(gains), np.arange(len(gains), dtype=np.int32), -gains)
    return engine


def _run_here(engine: highspy.Highs) -> None:
    """Run HiGHS on this thread, leaving no thread pool behind unless the user has made one.

    HiGHS sizes a thread's pool at its first run, and then refuses any other size.
    """
    engine.setOptionValue("threads", 1)
    if engine.run() == highspy.HighsStatus.kError:
        engine.setOptionValue("threads", 0)
        engine.run()
    else:
        highspy.Highs.resetGlobalScheduler(True)


def run(engine: highspy.Highs) -> None:
    """Run HiGHS, and raise `TimeUp` if the deadline passes. A large program can also be stopped by Ctrl-C."""
    engine.setOptionValue("time_limit", engine.getRunTime() + current().remaining)
    if engine.getNumNz() < _THREAD_FROM and engine.getNumRow() < 1_000:
        _run_here(engine)
    else:
        engine.HandleUserInterrupt = True
        interruptible(engine.run, engine.cancelSolve)
    checkpoint()
