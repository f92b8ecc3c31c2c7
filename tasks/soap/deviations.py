"""Detours: policies that deviate from a good one in a single state, when good policies reach every state with a choice.

By the performance difference lemma, a detour's start value exceeds the good policy's by its own discounted visits to
that state, times its action's advantage under the good policy.
"""

from fractions import Fraction
from typing import TYPE_CHECKING

from rewardsmith.core.tuning import tuning
from rewardsmith.mdp.indexing import Policy
from rewardsmith.mdp.mdp import Mdp
from rewardsmith.mdp.values.policy_evaluation import Chain

if TYPE_CHECKING:
    from rewardsmith.mdp.floats.linear_solvers import Floats


def can_bound_visits(mdp: Mdp) -> bool:
    """Return whether `Detours.visit_bounds` applies. It takes a dense inverse, and needs a discount below 1."""
    return len(mdp.reachable) <= tuning().deviations_up_to and mdp.discount < 1


class Detours:
    """The detours from one good behaviour, each named by the pair that it takes instead.

    `policy` is that behaviour, extended to all reachable states.
    """

    def __init__(self, mdp: Mdp, behaviour: Policy) -> None:
        self.mdp = mdp
        self.policy = {s: behaviour.get(s, pairs[0]) for s, pairs in mdp.reachable.items()}
        self.chain = Chain(mdp, self.policy)
        self._visits: dict[int, Fraction] = {}
        self._bounds: tuple[Floats, Floats] | None = None

    def behaviour(self, pair: int) -> dict[int, int]:
        """Return the behaviour of the detour that takes this pair."""
        return self.mdp.behaviour({**self.policy, self.mdp.numbering.state_of[pair]: pair})

    def visits(self, pair: int) -> Fraction:
        """Return the exact discounted number of times that the pair's detour takes the pair."""
        if pair not in self._visits:
            self._visits[pair] = Chain(self.mdp, self.behaviour(pair)).occupancy().at(pair)
        return self._visits[pair]

    def visit_bounds(self) -> tuple["Floats", "Floats"]:
        """Return lower and upper bounds on `visits` for every pair. Raises `FloatingPointError` or `OverflowError`."""
        from rewardsmith.mdp.floats.value_bounds import detour_visits

        if self._bounds is None:
            if not can_bound_visits(self.mdp):
                raise FloatingPointError
            self._bounds = detour_visits(self.mdp, self.policy, self.chain.float_solver)
        return self._bounds
