"""An MDP in floats, which evaluates and optimizes policies by the method that suits its graph.

No solution found here is trusted: `value_bounds` and `occupancy_bounds` bound its error.
"""

from collections.abc import Mapping
from functools import cached_property
from itertools import chain

import numpy as np
from scipy.sparse import csr_array

from rewardsmith.core.exact.float_backed import ULP
from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.mdp.array_indexing import Indices, state_places
from rewardsmith.mdp.distribution import Distribution
from rewardsmith.mdp.floats.bellman_rows import BellmanRows
from rewardsmith.mdp.floats.linear_solvers import (
    DENSE_UP_TO,
    Floats,
    Solver,
    dense_solver,
    is_dense,
    krylov_solver,
    sparse_solver,
    sweeping_solver,
)
from rewardsmith.mdp.mdp import Mdp
from rewardsmith.mdp.sparse_rows import FloatBackedMdp

_KEPT_ENTRIES = 8_000_000  # Matrix entries, estimated. Past this many, the cache of factorizations is emptied.
_MOST_SWEEPS = 1_000  # Sweeps. If value iteration needs more, solving is faster even on a graph that fills in.
_FILLS_IN = 2_000  # Sweeps. BiCGSTAB takes the place of a factorization that costs more (survey: goal garnet).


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
        self._dense = self.ahead.toarray() if states <= DENSE_UP_TO and pairs <= 10**4 else None
        # The float search and the checker tend to evaluate the same policies, one soon after the other.
        self._recent: dict[tuple[int, ...], Solver] = {}

    @cached_property
    def start(self) -> Floats:
        outcomes, weights, total = self._mdp.start
        start = np.zeros(self._mdp.numbering.count)
        start[list(outcomes)] = [weight / total for weight in weights]
        return start

    @cached_property
    def _factoring_cost(self) -> float:
        """The cost of a sparse LU factorization, in sweeps. It is cubic in the bandwidth of the graph."""
        from scipy.sparse.csgraph import reverse_cuthill_mckee

        pairs, states = self.ahead.shape
        if states <= 2 * DENSE_UP_TO:
            return 0.0
        targets = self.chances.indices
        ends = self.chances.indptr[np.searchsorted(self.state_of, np.arange(states + 1))]
        graph = csr_array((np.ones(len(targets)), targets.copy(), ends), shape=(states, states))
        rank = np.argsort(reverse_cuthill_mckee(graph))
        width = float(np.quantile(np.abs(np.repeat(rank, np.diff(ends)) - rank[targets]), 0.9))
        return float((3 * width**3 + 600 * states) / (len(targets) * states / pairs + 4_000))

    @cached_property
    def prefers_sweeps(self) -> bool:
        """Whether the discount is so low that value iteration should beat solving for each policy's values."""
        states = self.ahead.shape[1]
        if states <= 2 * DENSE_UP_TO or (shrinking := float(1 - self._mdp.discount)) < 1e-4:
            return False
        sweeps = 36 / shrinking
        return states > 100 * sweeps or sweeps < min(self._factoring_cost, _MOST_SWEEPS)

    def solver_of(self, block: csr_array, precision: float = 16 * ULP) -> Solver:
        """Return a solver for I - block, where the block has some of this MDP's steps among some of its states.

        If it iterates, it stops at a residual of this `precision`, relative to the solution.
        """
        states = block.shape[0]
        if is_dense(block):
            return dense_solver(block.toarray())
        fills_in = self.longest > 1 and self._factoring_cost * states > _FILLS_IN * self.ahead.shape[1]
        return krylov_solver(block, precision) if fills_in else sparse_solver(block)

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
            if len(self._recent) * len(pairs) * min(len(pairs), DENSE_UP_TO) > _KEPT_ENTRIES:
                self._recent.clear()
            solver = self._recent[pairs] = self._pure_solver(np.array(pairs, dtype=np.intp))
        return solver

    def _pure_solver(self, pairs: Indices) -> Solver:
        if self._dense is not None:
            return dense_solver(self._dense.take(pairs, axis=0).take(self.state_of[pairs], axis=1))
        return self._solver(self.ahead[pairs], self.state_of[pairs])

    def _solver(self, rows: csr_array, states: Indices) -> Solver:
        block = rows[:, states]
        return sweeping_solver(block) if not is_dense(block) and self.prefers_sweeps else self.solver_of(block)

    def optimize(
        self, pay: Floats, pairs: Indices, starts: Indices, first: Indices | None = None
    ) -> tuple[Indices, Floats]:
        """Return a nearly optimal pair for each state that has some of the `pairs`, and the values of all states.

        `starts` has the index in `pairs` at which each state's pairs begin. The search may begin at the policy `first`.
        """
        ahead = self.ahead if np.array_equal(pairs, np.arange(self.ahead.shape[0])) else self.ahead[pairs]
        rows = BellmanRows(ahead, pay[pairs], starts, self.state_of[pairs[starts]])
        if self.prefers_sweeps:
            chosen, values = rows.value_iteration()
        else:
            chosen = rows.first_guess() if first is None else np.searchsorted(pairs, first)
            chosen, values = rows.policy_iteration(chosen, lambda own: self._pure_solver(pairs[own]))
        return pairs[chosen], values


def _rounded_rows(mdp: Mdp) -> csr_array:
    chances = np.array([weight / total for _, weights, total in mdp.moves for weight in weights], dtype=float)
    columns = np.fromiter(chain.from_iterable(mdp.successors), np.int32)
    starts = np.cumsum([0, *map(len, mdp.successors)], dtype=np.int32)
    return csr_array((chances, columns, starts), shape=(mdp.numbering.size, mdp.numbering.count))
