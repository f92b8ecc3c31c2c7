"""Policies that leave a good one in a single state, where good policies reach every state that has a choice.

Such a detour gains its own visits to that state times the action's advantage over the good policy's.
"""

from fractions import Fraction
from typing import TYPE_CHECKING

from rewardsmith.core.tuning import tuning
from rewardsmith.mdp.indexing import Policy
from rewardsmith.mdp.mdp import Mdp
from rewardsmith.mdp.values.policy_evaluation import Chain

if TYPE_CHECKING:
    from rewardsmith.mdp.floats.float_mdp import Floats


def can_bound_visits(mdp: Mdp) -> bool:
    """Return whether `Detours.visit_bounds` applies. It takes a dense inverse, and needs a discount."""
    return len(mdp.reachable) <= tuning().deviations_up_to and mdp.discount < 1


class Detours:
    def __init__(self, mdp: Mdp, behaviour: Policy) -> None:
        self.mdp = mdp
        self.policy = {s: behaviour.get(s, pairs[0]) for s, pairs in mdp.reachable.items()}
        self.chain = Chain(mdp, self.policy)
        self._visits: dict[int, Fraction] = {}
        self._bounds: tuple[Floats, Floats] | None = None

    def behaviour(self, pair: int) -> dict[int, int]:
        return self.mdp.behaviour({**self.policy, self.mdp.numbering.state_of[pair]: pair})

    def visits(self, pair: int) -> Fraction:
        if pair not in self._visits:
            self._visits[pair] = Chain(self.mdp, self.behaviour(pair)).occupancy().at(pair)
        return self._visits[pair]

    def visit_bounds(self) -> tuple["Floats", "Floats"]:
        """For every pair at once, from below and above. Raises `FloatingPointError` or `OverflowError`."""
        from rewardsmith.mdp.floats.value_bounds import detour_visits

        if self._bounds is None:
            if not can_bound_visits(self.mdp):
                raise FloatingPointError
            self._bounds = detour_visits(self.mdp, self.policy, self.chain.float_solver)
        return self._bounds
