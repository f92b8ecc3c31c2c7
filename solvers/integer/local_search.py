"""Local search looks for a solution among finite values: it rounds a point deep inside the rows, then repairs it.

Each move cuts the weighted violation. Where no move helps, the violated rows gain weight, as in Luteberget and Sartor,
"Feasibility Jump". Unlike there, a variable moves only to a neighbouring value, and undoing a move is briefly
forbidden, as in tabu search.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.sparse import csr_array

from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.solvers.integer.value_grid import NOISE, Ranks, Rows, ValueGrid
from rewardsmith.solvers.lp.cone import Floats

ENTRIES = 20_000_000  # Most entries (rows times columns) for local search, which holds the rows as a dense matrix.
_CENTRING_STEPS = 100  # Most L-BFGS-B iterations in each pass of `centre`.
_STEP_WORK = 60_000  # Work charged for a step besides its arithmetic, in matrix entries.
_TABU_STEPS = 3  # Steps until a move may be undone.
_LOOKS = 100  # Most candidate moves that one step evaluates in full.


class LocalSearch:
    """This searches the grid for a point that satisfies the rows in floats. Its points still need an exact check."""

    def __init__(self, rows: Rows, grid: ValueGrid) -> None:
        self._grid = grid
        matrix = rows.matrix.toarray()
        norms = np.maximum(np.linalg.norm(matrix, axis=1), 1e-3)
        needs = rows.needs + np.where(rows.strict, NOISE, -NOISE)
        # An equality becomes two inequalities.
        self._matrix = np.vstack([matrix / norms[:, None], -(matrix / norms[:, None])[rows.equal]])
        self._columns = np.ascontiguousarray(self._matrix.T)
        self._needs = np.concatenate([needs / norms, ((-rows.needs - NOISE) / norms)[rows.equal]])
        self._is_tie = np.concatenate([rows.equal, rows.equal[rows.equal]])
        self._step = float(np.diff(grid.table, axis=1).max(initial=0))
        self._reaches = np.abs(self._matrix).max(axis=1, initial=0) * self._step

    def centre(self, origin: Floats) -> Floats:
        """Return a real point with slack for rounding in as many rows as possible, by least squares on shortfalls."""
        point = np.clip(origin, self._grid.table[:, 0], self._grid.table[:, -1])
        used = np.flatnonzero(self._matrix.any(axis=0))
        if not len(used):
            return point
        matrix: Any = np.where(np.abs(self._matrix[:, used]) > 1e-5, self._matrix[:, used], 0)
        matrix = csr_array(matrix) if np.count_nonzero(matrix) < matrix.size / 4 else matrix
        transposed = matrix.T
        weights = np.where(self._is_tie, 100.0, 1.0)

        def loss(x: Floats, aims: Floats) -> tuple[float, Floats]:
            checkpoint()
            short = np.maximum(aims - matrix @ x, 0)
            return float(weights @ short**2), -2 * (transposed @ (weights * short))

        bounds = Bounds(self._grid.table[used, 0], self._grid.table[used, -1])
        options = {"maxiter": min(_CENTRING_STEPS, 10 + len(used)), "ftol": 1e-5, "gtol": 0}
        for slack in (self._step, self._step / 5):
            aims = self._needs + slack * ~self._is_tie
            point[used] = minimize(loss, point[used], aims, "L-BFGS-B", True, bounds=bounds, options=options).x  # type: ignore[call-overload]
        return point

    def walk(self, start: Ranks) -> Iterator[Ranks | int]:
        """Yield the work of each step until a point seems to satisfy every row, then yield that point and stop.

        If there is no such point, it never stops.
        """
        ranks = start.copy()
        weights = np.ones(len(self._needs))
        slacks = self._matrix @ self._grid.floats(ranks) - self._needs
        free_at = np.zeros((2, len(ranks)), dtype=np.intp)  # A move is not undone at once.
        for step in range(1 << 62):
            checkpoint()
            if not (failing := slacks < 0).any():
                yield ranks.copy()
                return
            near = np.flatnonzero(slacks < self._reaches)
            changes, moves = self._changes(ranks, near, slacks, weights)
            changes[free_at > step] = np.inf
            way, j = np.unravel_index(changes.argmin(), changes.shape)
            if changes[way, j] < 0:
                ranks[j] += 1 - 2 * way
                slacks += self._columns[j] * moves[way, j]
                free_at[1 - way, j] = step + _TABU_STEPS
            else:
                weights[failing] += 0.3 * weights[failing].mean() ** 0.5 + 0.2 * weights[failing]
                weights /= max(1.0, weights.max() / 1e6)
            yield _STEP_WORK + len(near) * min(len(ranks), _LOOKS)

    def _changes(self, ranks: Ranks, near: Ranks, slacks: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Return the change in the weighted violation, and the change in value, for each move up and each move down."""
        grid = self._grid
        here = grid.floats(ranks)
        moves = np.array([grid.floats(np.minimum(ranks + 1, grid.last)), grid.floats(np.maximum(ranks - 1, 0))])
        moves -= here
        # A move is worth a full look only if it helps the violated rows, and the most helpful come first.
        failing = slacks < 0
        gains = moves * (weights[failing] @ self._matrix[failing])
        chosen = np.argsort(-gains, axis=None, kind="stable")[: min(_LOOKS, np.count_nonzero(gains > 0))]
        ways, columns = np.unravel_index(chosen, gains.shape)
        after = self._columns[columns][:, near] * moves[ways, columns, None] + slacks[near]
        changes = np.full(moves.shape, np.inf)
        changes[ways, columns] = (self._shortfall(after) - self._shortfall(slacks[near]) * (1 - 1e-12)) @ weights[near]
        return changes, moves

    def _shortfall(self, slacks: Floats) -> Floats:
        """Return each row's violation plus a small charge, so that even a slight one counts.

        This overwrites `slacks`.
        """
        np.minimum(slacks, 0, out=slacks)
        return np.asarray(np.minimum(slacks * -1e6, self._step / 20) - slacks)

    def drawn_toward(self, start: Ranks, centre: Floats) -> Ranks:
        """Return the solution `start` with its variables moved toward `centre` for as long as the rows still hold."""
        grid = self._grid
        ranks = start.copy()
        goal = grid.nearest(centre)
        slacks = self._matrix @ grid.floats(ranks) - self._needs
        has_moved = True
        while has_moved:
            has_moved = False
            for j in np.argsort(-np.abs(goal - ranks), kind="stable")[: np.count_nonzero(goal - ranks)].tolist():
                checkpoint()
                rank = ranks[j] + np.sign(goal[j] - ranks[j])
                after = slacks + self._columns[j] * (grid.table[j, rank] - grid.table[j, ranks[j]])
                if (after >= 0).all():
                    ranks[j], slacks = rank, after
                    has_moved = True
        return ranks
