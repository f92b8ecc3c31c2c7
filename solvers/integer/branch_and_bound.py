"""This is depth-first branch and bound on a linear relaxation in floats, which writes its proof as it goes.

The linear program finds the point of a box with the most slack. If that is below 0, its duals are a Farkas certificate
for the box, and so prove a clause: one of the bounds fails. An inner node resolves its children's clauses, and skips
the second child if the first one's clause does not use the split. Floats only propose. An `Oracle` checks points and
certificates, and finds exact multipliers where rounded ones fail.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, Protocol, TypeVar

import highspy
import numpy as np
from scipy.sparse import csr_array, eye_array, hstack, vstack

from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.solvers.boolean.proof_log import Derivation, Lemma
from rewardsmith.solvers.integer.value_grid import NOISE, Neighbourhood, Ranks, Rows, ValueGrid
from rewardsmith.solvers.lp import highs
from rewardsmith.solvers.lp.cone import Floats

A = TypeVar("A")
R = TypeVar("R")

# Cap on the size of a row's constant, in grid units, well beyond the box. HiGHS takes 1e20 for infinity, and then
# refuses the rows.
_FAR = 1e9
_PENALTY = 1e3  # Objective cost per unit of the largest violation of a weak row or an equality.
_CLEAR = 1e-6  # A slack below minus this, relative to the duals' size, is far more than rounding can hide.
# Nodes with no slack to spare that are split before expensive exact multipliers are tried. Enough more are allowed to
# go all the way down the tree twice.
_FLAT_NODES = 150
_NODE_WORK = 200_000  # Work charged for a node besides its pivots, in matrix entries.


@dataclass(frozen=True)
class Accepted(Generic[A]):
    """This holds the oracle's answer for a point that it accepted."""

    answer: A


@dataclass(frozen=True)
class Proved(Generic[R]):
    """This is a proof of infeasibility, whose last lemma is the empty clause. The fields are as in `Derivation`."""

    thresholds: Sequence[tuple[int, int]]
    lemmas: Sequence[Lemma[R]]


class Box(NamedTuple):
    """A box gives each variable its lowest and highest rank, both inclusive."""

    lows: Ranks
    highs: Ranks


class Oracle(Protocol[A, R]):
    """An oracle checks exactly what the search proposes in floats.

    `rows` is the float relaxation, which may be replaced by a larger one as points are checked. `has_expensive_rows`
    says that exact multipliers cost so much that branching should be tried first.
    """

    rows: Rows
    has_expensive_rows: bool
    origin: Floats  # Where a local search may begin.

    def of_point(self, ranks: Ranks) -> Accepted[A] | Sequence[int]:
        """Return the accepted answer, or else the indices of rows of which the point violates at least one."""

    def of_duals(self, duals: Floats, box: Box, is_clear: bool) -> R | None:
        """Return the reason why the box holds no solution, or None if these duals give none.

        `is_clear` says that the infeasibility is far larger than rounding error.
        """

    def exactly(self, rows: Sequence[int], box: Box) -> tuple[Box, R] | None:
        """Return this box or a wider one in which the rows have no real solution, with the reason, or else None."""

    def size(self, reason: R) -> int: ...  # How many numbers the reason adds to the certificate.


class _Split(NamedTuple):
    """A split branches on whether variable j has rank at least k. `upper_first` tries that side first."""

    j: int
    k: int
    upper_first: bool


class BranchAndBound(Generic[A, R]):
    """This searches the grid for a point that the oracle accepts, or for a proof that there is none.

    If `near` is given, the search is for a point in that neighbourhood.
    """

    def __init__(self, oracle: Oracle[A, R], grid: ValueGrid, near: Neighbourhood | None = None) -> None:
        self._oracle = oracle
        self._grid = grid
        self._near = near
        self._whole = Box(np.zeros_like(grid.last), grid.last)
        self._derivation: Derivation[R] = Derivation()
        self._program = _Program(oracle.rows, near)
        self._flat_nodes = 0

    def search(self) -> Generator[int, None, Accepted[A] | Proved[R]]:
        """Search depth first, yielding the work of each node, and return the accepted answer or the proof."""
        box = self._whole
        path: list[tuple[Box, _Split, int | None]] = []  # With the lemma of the first child, once that is done.
        while True:
            checkpoint()
            found = self._visit(box)
            yield _NODE_WORK + self._program.work
            if isinstance(found, Accepted):
                return found
            if isinstance(found, _Split):
                path.append((box, found, None))
                box = _child(box, found, found.upper_first)
                continue
            while path:
                parent, split, first = path.pop()
                literal = self._derivation.at_least(split.j, split.k)
                is_upper = split.upper_first == (first is None)
                if (-literal if is_upper else literal) not in self._derivation.lemmas[found].literals:
                    continue  # The lemma holds of the parent too.
                if first is None:
                    path.append((parent, split, found))
                    box = _child(parent, split, not split.upper_first)
                    break
                both = {*self._derivation.lemmas[first].literals, *self._derivation.lemmas[found].literals}
                found = self._derivation.add(Lemma(sorted(both - {literal, -literal}), hints=(first, found)))
            else:
                return Proved(self._derivation.thresholds, self._derivation.trimmed(found))

    def _visit(self, box: Box) -> Accepted[A] | _Split | int:
        """Return an accepted answer, a split of the box, or the index of the lemma that refutes the box."""
        oracle = self._oracle
        grid = self._grid
        while True:
            if self._program.rows is not oracle.rows:
                self._program = _Program(oracle.rows, self._near)
            point, duals, slack = self._program.solve(grid.floats(box.lows), grid.floats(box.highs))
            if slack < -NOISE / 100 and (lemma := self._by_duals(box, duals, slack)) is not None:
                return lemma
            ranks = np.clip(grid.nearest(point), *box)
            offsets = np.where(box.lows < box.highs, point - grid.floats(ranks), 0.0)
            is_fractional = bool((np.abs(offsets) > 1e-7).any())
            broken = oracle.rows.seemingly_broken(grid.floats(ranks))
            is_fixed = bool((box.lows == box.highs).all())
            if is_fixed and broken and (closed := oracle.exactly(broken[:1], box)) is not None:
                return self._closed(*closed)
            if is_fixed or (not broken and self._seems_near(grid.floats(ranks))):
                if isinstance(verdict := oracle.of_point(ranks), Accepted):
                    return verdict
                if self._program.rows is not oracle.rows:
                    continue
                broken = list(verdict)
            is_flat = slack < NOISE or not is_fractional
            self._flat_nodes += is_flat
            is_worth_it = (
                is_fixed or not oracle.has_expensive_rows or self._flat_nodes > _FLAT_NODES + 2 * int(grid.last.sum())
            )
            suspects = broken if is_fixed else sorted({*np.flatnonzero(duals).tolist(), *broken[:1]})
            if is_flat and is_worth_it and (closed := oracle.exactly(suspects, box)) is not None:
                return self._closed(*closed)
            return self._split_at(ranks, offsets, duals) if is_fractional else self._split_off(box, ranks, broken)

    def _seems_near(self, point: Floats) -> bool:
        return self._near is None or bool(np.abs(point - self._near.centre).sum() <= self._near.radius + NOISE)

    def _by_duals(self, box: Box, duals: Floats, slack: float) -> int | None:
        """Return the index of a lemma that refutes the box by these duals, or None if the oracle rejects them.

        The bounds that add least to the contradiction are left out of its clause.
        """
        wider = box
        if self._near is None:
            slopes = duals @ self._oracle.rows.matrix
            wider = Box(np.where(slopes < 0, box.lows, 0), np.where(slopes > 0, box.highs, self._whole.highs))
            ends = (np.where(slopes > 0, each.highs, each.lows) for each in (self._whole, box))
            costs = slopes * np.subtract(*map(self._grid.floats, ends))
            order = np.argsort(costs, kind="stable")
            spare = order[np.cumsum(costs[order]) < -0.9 * slack]
            wider.lows[spare] = 0
            wider.highs[spare] = self._whole.highs[spare]
        reason = self._oracle.of_duals(duals, wider, is_clear=slack < -_CLEAR * (1 + np.abs(duals).sum()))
        return None if reason is None else self._closed(wider, reason)

    def _closed(self, box: Box, reason: R) -> int:
        """Add the lemma that every solution lies outside the box, and return its index."""
        at_least = self._derivation.at_least
        literals = [-at_least(j, int(box.lows[j])) for j in np.flatnonzero(box.lows).tolist()]
        literals += [at_least(j, int(box.highs[j]) + 1) for j in np.flatnonzero(box.highs < self._whole.highs).tolist()]
        return self._derivation.add(Lemma(literals, reason), self._oracle.size(reason))

    def _split_at(self, ranks: Ranks, offsets: Floats, duals: Floats) -> _Split:
        """Return a split on the variable whose rounding would disturb the tight rows most."""
        weight = np.abs(duals) @ self._program.sizes
        j = int(np.argmax(np.abs(offsets) * (np.abs(offsets) > 1e-7) * (weight + 1e-6 * weight.max() + 1e-300)))
        return _Split(j, int(ranks[j]) + int(offsets[j] > 0), upper_first=bool(offsets[j] < 0))

    def _split_off(self, box: Box, ranks: Ranks, broken: Sequence[int]) -> _Split | int:
        """Return a split around a rejected point that the linear program cannot tell from a solution.

        It splits on the variables of the first violated row. Once those are all fixed, it returns the index of a lemma
        that refutes the box.
        """
        weight = np.where(box.lows < box.highs, self._program.sizes[list(broken[:1])].sum(axis=0) + 1e-300, 0.0)
        if weight.max(initial=0) <= 1e-300 and (closed := self._oracle.exactly(broken[:1], box)) is not None:
            return self._closed(*closed)
        j = int(np.argmax(weight))
        assert box.lows[j] < box.highs[j], "a point is rejected, and yet breaks no row"
        is_top = bool(ranks[j] == box.highs[j])
        return _Split(j, int(ranks[j]) + (not is_top), upper_first=not is_top)


def _child(box: Box, split: _Split, upper: bool) -> Box:
    child = Box(box.lows.copy(), box.highs.copy())
    if upper:
        child.lows[split.j] = split.k
    else:
        child.highs[split.j] = split.k - 1
    return child


class _Program:
    """This is the linear program of a node, which is never infeasible.

    It maximizes the slack of the strict rows, less a penalty on the largest violation of any other row. The columns are
    the point, the slack, that violation and, with a neighbourhood, each variable's distance from the centre.
    """

    def __init__(self, rows: Rows, near: Neighbourhood | None) -> None:
        self.rows = rows
        self.sizes = abs(rows.matrix)
        self.work = 0
        self._width = width = rows.matrix.shape[1]
        self._ties = np.flatnonzero(rows.equal)
        self._columns = np.arange(width, dtype=np.int32)
        is_strict = np.append(rows.strict, np.zeros(len(self._ties), dtype=bool))
        slack_columns = csr_array(np.stack([-1.0 * is_strict, 1.0 * ~is_strict], axis=1))
        matrix = hstack([vstack([rows.matrix, -rows.matrix[self._ties]]), slack_columns])
        needs = np.append(rows.needs, -rows.needs[self._ties])
        if near is not None:
            each = csr_array(eye_array(width))
            nothing = csr_array((width, 2))
            budget = csr_array(np.concatenate([np.zeros(width), [0, 1], -np.ones(width)])[None, :])
            own = hstack([matrix, csr_array((len(needs), width))])
            matrix = vstack([own, hstack([-each, nothing, each]), hstack([each, nothing, each]), budget])
            needs = np.concatenate([needs, -near.centre, near.centre, [-near.radius]])
        needs = np.clip(needs, -_FAR, _FAR)
        extra = matrix.shape[1] - width - 2
        gains = np.concatenate([np.zeros(width), [1, -_PENALTY], np.zeros(extra)])
        lows = np.concatenate([-np.ones(width), [-np.inf, 0], np.zeros(extra)])
        tops = np.concatenate([np.ones(width), [1, np.inf], np.full(extra, np.inf)])
        self._engine = highs.program(gains, lows, tops)
        block = csr_array(matrix)
        self._engine.addRows(
            len(needs), needs, np.full(len(needs), np.inf), block.nnz, block.indptr, block.indices, block.data
        )

    def solve(self, lows: Floats, tops: Floats) -> tuple[Floats, Floats, float]:
        """Return the best point within these bounds, the rows' duals and the penalized slack.

        If HiGHS fails, return the middle of the box, zero duals and a slack of 1, which claims nothing.
        """
        engine = self._engine
        engine.changeColsBounds(self._width, self._columns, lows, tops)
        highs.run(engine)
        count = len(self.rows.needs)
        self.work = (engine.getInfo().simplex_iteration_count + 1) * (self.sizes.nnz + count) // 4
        if engine.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            engine.clearSolver()
            return (lows + tops) / 2, np.zeros(count), 1.0
        solution = engine.getSolution()
        every = np.maximum(np.array(solution.row_dual), 0)
        duals = every[:count]
        duals[self._ties] -= every[count : count + len(self._ties)]
        point = np.clip(np.array(solution.col_value[: self._width]), lows, tops)
        return point, duals, -engine.getObjectiveValue()
