"""The graph algorithms of `graph.qualitative`, and maximal end components, on Boolean arrays.

They read only which steps are possible, so their answers are exact. `pairs` is always a flag for each pair. A run stops
in a state that has no flagged pair.
"""

from functools import cached_property
from typing import Any, cast

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, connected_components

from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.mdp.array_indexing import Flags, Indices
from rewardsmith.mdp.floats.float_mdp import FloatMdp
from rewardsmith.mdp.mdp import Mdp


class ArrayGraph:
    """The possible steps of an MDP, whatever its discount. Pass this class to `Mdp.derived`."""

    def __init__(self, mdp: Mdp) -> None:
        floats = mdp.derived(FloatMdp)
        self._chances = floats.chances
        self.state_of = floats.state_of
        self.count = mdp.numbering.count
        self.origins = np.array(mdp.origins, dtype=np.intp)

    @cached_property
    def steps(self) -> csr_array:
        """The matrix [pair, next state] with 1 for each possible step, even one too unlikely for a float."""
        rows = self._chances
        return csr_array((np.ones(len(rows.indices)), rows.indices, rows.indptr), shape=rows.shape)

    @cached_property
    def _entering(self) -> tuple[Indices, Indices, Indices]:
        """The pair and the state of each step, sorted by next state, and where each next state's steps begin."""
        columns = self.steps.tocsc()
        pairs = columns.indices.astype(np.intp)
        return pairs, self.state_of[pairs], columns.indptr.astype(np.intp)

    def flags(self, states: Indices) -> Flags:
        flags = np.zeros(self.count, dtype=bool)
        flags[states] = True
        return flags

    def owners(self, pairs: Flags) -> Flags:
        """Return the states that have one of the pairs."""
        return self.flags(self.state_of[pairs])

    def lone(self, pairs: Flags) -> Flags:
        """Return those of the pairs whose state has no other."""
        return np.asarray(pairs & (np.bincount(self.state_of[pairs], minlength=self.count) == 1)[self.state_of])

    def leading_to(self, states: Flags) -> Flags:
        """Return the pairs that may lead to one of the states in one step."""
        return np.asarray(self.steps @ states.astype(float) > 0)

    def _searched(self, heads: Indices, ends: Indices, roots: Indices) -> Indices:
        """Return the states that a breadth-first search finds from the roots, in order, on edges in CSR form."""
        checkpoint()
        heads = np.concatenate([heads, roots], dtype=np.int32, casting="unsafe")  # One more node leads to the roots.
        edges = np.broadcast_to(1.0, len(heads)), heads, np.append(ends, len(heads)).astype(np.int32)
        graph = csr_array(edges, shape=(self.count + 1,) * 2)
        return np.asarray(breadth_first_order(graph, self.count, return_predecessors=False)[1:], dtype=np.intp)

    def _forward(self, pairs: Flags) -> tuple[Indices, Indices]:
        """Return the next states of the pairs' steps, and where those of each state begin."""
        rows = self._chances if pairs.all() else self._chances[np.flatnonzero(pairs)]
        ends = rows.indptr[np.searchsorted(self.state_of[pairs], np.arange(self.count + 1))]
        return cast(Indices, rows.indices), cast(Indices, ends)

    def in_order_reached(self, pairs: Flags) -> Indices:
        """Return the origins, and the states that the pairs may lead to from them, nearest first."""
        return self._searched(*self._forward(pairs), self.origins)

    def reached(self, pairs: Flags) -> Flags:
        return self.flags(self.in_order_reached(pairs))

    def _nearest_first(self, pairs: Flags, targets: Flags) -> Indices:
        entering, sources, ends = self._entering
        return self._searched(np.where(pairs[entering], sources, self.count), ends, np.flatnonzero(targets))

    def prob_greater0_e(self, pairs: Flags, targets: Flags) -> Flags:
        """Return the states from which the pairs may lead to a target, the targets included."""
        return self.flags(self._nearest_first(pairs, targets))

    def toward(self, pairs: Flags, targets: Flags) -> Flags:
        """Return one pair for each state that can reach a target and is none, such that together they may reach one.

        Of the pairs that may lead nearer, it is the one that does so most on average, so the policy does not dawdle.
        """
        order = self._nearest_first(pairs, targets)
        rank = np.full(self.count, float(self.count))
        rank[order] = np.arange(len(order))
        rank[targets] = -1
        nearest = np.minimum.reduceat(rank[self._chances.indices], self._chances.indptr[:-1])
        nearer = np.flatnonzero(pairs & (nearest < rank[self.state_of]))
        mean = (self._chances @ rank)[nearer]
        least = np.full(self.count, np.inf)
        np.minimum.at(least, self.state_of[nearer], mean)
        best = nearer[mean == least[self.state_of[nearer]]]
        chosen = np.zeros_like(pairs)
        chosen[best[np.diff(self.state_of[best], prepend=-1) > 0]] = True
        return chosen

    def attractor(self, pairs: Flags, states: Flags, doomed: Flags | None = None, forced: Flags | None = None) -> Flags:
        """Return the states from which no choice among the pairs can surely keep out of `states`, those included.

        Taking a `doomed` pair counts as entering them. In a state with `forced` pairs, an opponent may pick one.
        """
        forced = self.lone(pairs) if forced is None else self.lone(pairs) | (forced & pairs)
        doomed = np.zeros_like(pairs) if doomed is None else doomed
        drawn = self.prob_greater0_e(forced, states | self.owners(forced & doomed))  # This takes corridors at once.
        entering, _, ends = self._entering
        is_open = pairs & ~drawn[self.state_of]
        left = np.bincount(self.state_of[is_open], minlength=self.count)
        hit = np.flatnonzero(is_open & (doomed | self.leading_to(drawn)))
        while len(hit):
            checkpoint()
            is_open[hit] = False
            owners = self.state_of[hit]
            np.subtract.at(left, owners, 1)
            new = np.unique(owners[((left[owners] == 0) | forced[hit]) & ~drawn[owners]])
            drawn[new] = True
            counts = ends[new + 1] - ends[new]
            hit = entering[np.repeat(ends[new + 1] - np.cumsum(counts), counts) + np.arange(counts.sum())]
            hit = np.unique(hit[is_open[hit]])
        return drawn

    def prob0_e(self, pairs: Flags, states: Flags | None = None) -> Flags:
        """Return the pairs by which a run can surely keep out of the states; by default, by which it can never stop."""
        drawn = self.attractor(pairs, ~self.owners(pairs) if states is None else states)
        return pairs & ~drawn[self.state_of] & ~self.leading_to(drawn)

    def prob1_e(self, pairs: Flags, targets: Flags) -> Flags:
        """Return the pairs after which a target can still be reached with probability 1."""
        while not np.array_equal(kept := self.prob0_e(pairs, ~self.prob_greater0_e(pairs, targets)), pairs):
            pairs = kept
        return pairs

    def end_components(self, pairs: Flags) -> tuple[Flags, Indices]:
        """Return the pairs that lie in maximal end components, and for each state one that stands for its component.

        A state in no component stands for itself.
        """
        while (pairs := self.prob0_e(pairs)).any():
            heads, ends = self._forward(pairs)
            graph: Any = csr_array((np.ones(len(heads)), heads.copy(), ends), shape=(self.count,) * 2)
            graph.sum_duplicates()  # SciPy's search does not end on a matrix with repeated entries.
            _, labels = connected_components(graph, connection="strong")
            rows = self._chances
            crosses = labels[rows.indices] != np.repeat(labels[self.state_of], np.diff(rows.indptr))
            if not (leaving := pairs & np.logical_or.reduceat(crosses, rows.indptr[:-1])).any():
                return pairs, np.unique(labels, return_index=True)[1][labels]
            pairs = pairs & ~leaving
        return pairs, np.arange(self.count)
