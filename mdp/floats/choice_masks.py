"""Sets of pairs as Boolean arrays, for environments too large to traverse in Python."""

from collections.abc import ItemsView, Iterator, KeysView, Mapping, Sequence, ValuesView
from functools import cached_property
from itertools import chain, pairwise

import numpy as np

from rewardsmith.mdp.array_indexing import Flags, Indices
from rewardsmith.mdp.floats.array_graph import ArrayGraph
from rewardsmith.mdp.floats.float_mdp import FloatMdp
from rewardsmith.mdp.indexing import Choices
from rewardsmith.mdp.mdp import Mdp


class PairMask(Mapping[int, Sequence[int]]):
    """Choices held as one flag for each pair. They become lists only for code that reads them state by state."""

    def __init__(self, mdp: Mdp, flags: Flags) -> None:
        self.mdp = mdp
        self.flags = flags

    @staticmethod
    def of(mdp: Mdp, choices: Choices) -> "PairMask":
        if isinstance(choices, PairMask):
            return PairMask(mdp, choices.flags)
        flags = np.zeros(mdp.numbering.size, dtype=bool)
        flags[np.fromiter(chain.from_iterable(choices.values()), np.intp)] = True
        return PairMask(mdp, flags)

    @cached_property
    def pairs(self) -> Indices:
        return np.flatnonzero(self.flags)

    @cached_property
    def starts(self) -> Indices:
        """The index in `pairs` at which each state's pairs begin."""
        return np.flatnonzero(np.diff(self.mdp.derived(FloatMdp).state_of[self.pairs], prepend=-1))

    @cached_property
    def states(self) -> Indices:
        return self.mdp.derived(FloatMdp).state_of[self.pairs[self.starts]]

    def beside(self) -> Flags:
        """Return flags for all pairs of the states that have a flagged pair."""
        graph = self.mdp.derived(ArrayGraph)
        return graph.owners(self.flags)[graph.state_of]

    def reached(self) -> "PairMask":
        """Return the flagged pairs in the states that flagged pairs reach from the start, by breadth-first search."""
        followed = self.flags if self.mdp.discount else np.zeros_like(self.flags)
        graph = self.mdp.derived(ArrayGraph)
        return PairMask(self.mdp, self.flags & graph.reached(followed)[graph.state_of])

    @cached_property
    def _lists(self) -> dict[int, list[int]]:
        pairs = self.pairs.tolist()
        spans = pairwise([*self.starts.tolist(), len(pairs)])
        return {s: pairs[first:last] for s, (first, last) in zip(self.states.tolist(), spans)}

    def __getitem__(self, s: int) -> Sequence[int]:
        return self._lists[s]

    def __iter__(self) -> Iterator[int]:
        return iter(self._lists)

    def items(self) -> ItemsView[int, Sequence[int]]:
        return self._lists.items()

    def values(self) -> ValuesView[Sequence[int]]:
        return self._lists.values()

    def keys(self) -> KeysView[int]:
        return self._lists.keys()

    def __len__(self) -> int:
        return len(self.starts)


def reachable_pairs(mdp: Mdp) -> PairMask:
    """Return all pairs of the states that some policy reaches. Pass this to `Mdp.derived`."""
    return PairMask(mdp, np.ones(mdp.numbering.size, dtype=bool)).reached()
