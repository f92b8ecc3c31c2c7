"""Policy evaluation and modified policy iteration in floats.

No solution found here is trusted: `value_bounds` and `occupancy_bounds` bound its error.
"""

from collections.abc import Callable, Mapping
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dgetrf, dgetrs
from scipy.sparse import csr_array, eye_array

from rewardsmith.core.exact.float_backed import ULP
from rewardsmith.core.runtime.deadline import checkpoint, interruptible
from rewardsmith.mdp.array_indexing import Indices, state_places
from rewardsmith.mdp.distribution import Distribution
from rewardsmith.mdp.mdp import Mdp
from rewardsmith.mdp.sparse_rows import FloatBackedMdp

Floats = NDArray[np.float64]
Solver = Callable[[Floats, bool], Floats]  # Solves (I - discount * P) x = b, or its transpose.

_DENSE_UP_TO = 300  # States. Up to this many, a policy's matrix is always factored as a dense one.
_KEPT_ENTRIES = 8_000_000  # Matrix entries, estimated. Past this many, the cache of factorizations is emptied.
# States. From this many, a factorization is made interruptible; a smaller one ends before anyone could press Ctrl-C.
_THREAD_FROM = 5_000


class FloatMdp:
    """An MDP as sparse float matrices [pair, next state]: `chances` is P, and `ahead` is discount * P.

    The absolute errors within a row of either sum to at most `row_error`. No row has more than `longest` entries.
    """

    def __init__(self, mdp: Mdp) -> None:
        self._mdp = mdp
        self.chances, given_error = (
            mdp.rows.approximation if isinstance(mdp, FloatBackedMdp) else (_rounded_rows(mdp), ULP)
        )
        self.row_error = given_error + 2 * ULP
        parts = float(mdp.discount) * self.chances.data, self.chances.indices, self.chances.indptr
        self.ahead = csr_array(parts, shape=self.chances.shape)
        self.state_of = state_places(mdp.numbering)
        self.longest = int(np.diff(self.ahead.indptr).max(initial=0))
        pairs, states = self.ahead.shape
        self._dense = self.ahead.toarray() if states <= _DENSE_UP_TO and pairs <= 10**4 else None
        # The float search and the checker tend to evaluate the same policies, one soon after the other.
        self._recent: dict[tuple[int, ...], Solver] = {}

    @cached_property
    def start(self) -> Floats:
        outcomes, weights, total = self._mdp.start
        start = np.zeros(self._mdp.numbering.count)
        start[list(outcomes)] = [weight / total for weight in weights]
        return start

    @cached_property
    def prefers_sweeps(self) -> bool:
        """Whether value iteration should beat an LU factorization, whose cost is cubic in the graph's bandwidth."""
        from scipy.sparse.csgraph import reverse_cuthill_mckee

        pairs, states = self.ahead.shape
        if states <= 2 * _DENSE_UP_TO or (shrinking := float(1 - self._mdp.discount)) < 1e-4:
            return False
        sweeps = 36 / shrinking
        if states > 100 * sweeps:
            return True
        steps = self.ahead.tocoo()
        sources = self.state_of[steps.row]
        graph = csr_array((np.ones(steps.nnz), (sources, steps.col)), shape=(states, states))
        rank = np.argsort(reverse_cuthill_mckee(graph))
        width = float(np.quantile(np.abs(rank[sources] - rank[steps.col]), 0.9))
        return bool(3 * width**3 + 600 * states > sweeps * (steps.nnz * states / pairs + 4_000))

    def mixing(self, policy: Mapping[int, int | Distribution]) -> csr_array:
        """Return the probability that the policy gives each pair, with a row for each of the policy's states."""
        rows = [Distribution.certain(choice) if isinstance(choice, int) else choice for choice in policy.values()]
        shares = [weight / row.total for row in rows for weight in row.weights]
        pairs = [pair for row in rows for pair in row.outcomes]
        starts = np.cumsum([0, *(len(row.outcomes) for row in rows)])
        return csr_array((np.array(shares), np.array(pairs), starts), shape=(len(rows), self.ahead.shape[0]))

    def expected(self, policy: Mapping[int, int | Distribution], of_pairs: Floats) -> Floats:
        """Return, for each of the policy's states, the mean of `of_pairs` over the policy's choice there."""
        pairs = [choice for choice in policy.values() if type(choice) is int]
        return of_pairs.take(pairs) if len(pairs) == len(policy) else np.asarray(self.mixing(policy) @ of_pairs)

    def factor(self, policy: Mapping[int, int | Distribution]) -> Solver:
        """Return a solver for the policy's matrix I - discount * P, over its states in their order.

        This or the solver raises `FloatingPointError` if floats cannot tell the matrix from a singular one.
        """
        checkpoint()
        pairs = tuple([choice for choice in policy.values() if type(choice) is int])
        if len(pairs) < len(policy):
            return self._solver(csr_array(self.mixing(policy) @ self.ahead), np.fromiter(policy, np.intp))
        if (solver := self._recent.get(pairs)) is None:
            if len(self._recent) * len(pairs) * min(len(pairs), _DENSE_UP_TO) > _KEPT_ENTRIES:
                self._recent.clear()
            solver = self._recent[pairs] = self._pure_solver(np.array(pairs, dtype=np.intp))
        return solver

    def _pure_solver(self, pairs: Indices) -> Solver:
        if self._dense is not None:
            return _dense_solver(self._dense.take(pairs, axis=0).take(self.state_of[pairs], axis=1))
        return self._solver(self.ahead[pairs], self.state_of[pairs])

    def _solver(self, rows: csr_array, states: Indices) -> Solver:
        block = rows[:, states]
        if len(states) <= _DENSE_UP_TO or (len(states) <= 2_000 and block.nnz * 10 > len(states) ** 2):
            return _dense_solver(block.toarray())
        return _sweeping_solver(block) if self.prefers_sweeps else _sparse_solver(block)

    def optimize(self, pay: Floats, pairs: Indices, starts: Indices) -> tuple[Indices, Floats]:
        """Return a nearly optimal pair for each state that has some of the `pairs`, and the values of all states.

        `starts` has the index in `pairs` at which each state's pairs begin. This is policy iteration with sweeps of
        value iteration between evaluations, which carry values along corridors faster than new factorizations would.
        """
        states = self.state_of[pairs[starts]]
        ahead = self.ahead if np.array_equal(pairs, np.arange(self.ahead.shape[0])) else self.ahead[pairs]
        reward = pay[pairs]
        if self.prefers_sweeps:
            chosen, values = _iterate(ahead, reward, starts, states)
            return pairs[chosen], values
        values = np.zeros(self.ahead.shape[1])
        chosen = starts
        for _ in range(100 + len(states)):
            checkpoint()
            values[states] = self._pure_solver(pairs[chosen])(reward[chosen], False)
            worth = reward + ahead @ values
            best = np.maximum.reduceat(worth, starts)
            if (best - worth[chosen] <= 1e-13 * np.abs(values).max()).all():
                break
            swept = values.copy()
            for _ in range(20):
                swept[states] = best
                worth = _finite(reward + ahead @ swept)
                best = np.maximum.reduceat(worth, starts)
            improved = np.where(best > worth[chosen], _first_best(worth, best, starts), chosen)
            if (improved == chosen).all():
                break
            chosen = improved
        return pairs[chosen], values


def _rounded_rows(mdp: Mdp) -> csr_array:
    chances = np.array([weight / total for _, weights, total in mdp.moves for weight in weights], dtype=float)
    columns = np.fromiter(chain.from_iterable(mdp.successors), np.int32)
    starts = np.cumsum([0, *map(len, mdp.successors)], dtype=np.int32)
    return csr_array((chances, columns, starts), shape=(mdp.numbering.size, mdp.numbering.count))


def _first_best(worth: Floats, best: Floats, starts: Indices) -> Indices:
    """Return, for each state, the index of its first pair whose `worth` is the state's `best`."""
    attaining = np.flatnonzero(worth == np.repeat(best, np.diff(starts, append=len(worth))))
    return attaining[np.searchsorted(attaining, starts)]


def _iterate(ahead: csr_array, reward: Floats, starts: Indices, states: Indices) -> tuple[Indices, Floats]:
    """Run modified policy iteration: a greedy step, then some sweeps of that policy, until floats gain no more."""
    values = np.zeros(ahead.shape[1])
    place = slice(None) if len(states) == len(values) else states
    chosen = starts
    steps = None
    previous = np.inf
    for turn in range(10**4):
        worth = _finite(reward + ahead @ values)
        best = np.maximum.reduceat(worth, starts)
        residual = np.abs(best - values[place]).max() / (np.abs(best).max() or 1)
        if residual < 2 * ULP or previous <= residual < 1e-13:
            break
        previous = residual
        if steps is None or (worth[chosen] < best).any():
            chosen = _first_best(worth, best, starts)
            steps = ahead[chosen]
        own = reward[chosen]
        for _ in range(min(10 + 10 * turn, 60)):
            checkpoint()
            values[place] = steps @ values + own
    return chosen, values


def _sweeping_solver(block: csr_array) -> Solver:
    """Return a solver for I - block that sums the Neumann series."""

    def solve(b: Floats, transpose: bool) -> Floats:
        steps = block.T if transpose else block
        x = np.array(b, dtype=float)
        term = x.copy()
        while np.abs(term).max(initial=0) > ULP / 64 * np.abs(x).max(initial=0):
            checkpoint()
            for _ in range(16):
                term = steps @ term
                x += term
        return _finite(x)

    return solve


def _sparse_solver(block: csr_array) -> Solver:
    from scipy.sparse.linalg import splu

    matrix = (eye_array(block.shape[0], format="csr") - block).tocsc()
    try:
        factors = splu(matrix) if block.shape[0] < _THREAD_FROM else interruptible(lambda: splu(matrix))
    except RuntimeError as error:
        raise FloatingPointError from error
    return lambda b, transpose: _finite(factors.solve(b, "T" if transpose else "N"))  # type: ignore[call-overload,unused-ignore]


def _dense_solver(block: Floats) -> Solver:
    block *= -1
    block.flat[:: len(block) + 1] += 1
    lu, pivots, _ = dgetrf(block.T, overwrite_a=True)  # The transpose is laid out as LAPACK wants it.
    return lambda b, transpose: _finite(dgetrs(lu, pivots, b, trans=int(not transpose))[0])


def _finite(values: Floats) -> Floats:
    if not np.abs(values).max() < 1e290:
        raise FloatingPointError
    return values
