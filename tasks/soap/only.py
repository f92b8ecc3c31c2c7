"""A SOAP with `criterion: only`, which asks only that every optimal policy be acceptable."""

from collections.abc import Iterator, Sequence

from rewardsmith.mdp.graph.qualitative import followed_from, path_to
from rewardsmith.mdp.indexing import Choices, Policy
from rewardsmith.tasks.soap.acceptable_set import Acceptable
from rewardsmith.tasks.specification import Specification


class SoapSpecification(Specification):
    """The specification that accepts the `good` policies of a SOAP in one environment."""

    def __init__(self, good: Acceptable) -> None:
        super().__init__(good.mdp)
        self.good = good

    def _open(self, choices: Choices, s: int) -> Sequence[int]:
        return choices.get(s, self.mdp.numbering.options[s])

    def counterexample(self, choices: Choices) -> Policy | None:
        good = self.good
        mdp = self.mdp
        usual = {s: pairs[0] for s, pairs in choices.items()}
        if not good.listed:
            reached = {s: self._open(choices, s) for s in mdp.reachable_states(lambda s: self._open(choices, s))}
            stray = next((pair for s, pairs in reached.items() for pair in pairs if pair not in good.used[s]), None)
            return None if stray is None else usual | path_to(mdp, followed_from(mdp, reached, mdp.origins), stray)
        for key, _ in good.twins():
            if self._is_open(choices, good.behaviours[key]):
                return usual | good.behaviours[key]
        for fixed, s, leaving, _ in good.branches():
            if (pairs := [pair for pair in leaving if pair in self._open(choices, s)]) and self._is_open(
                choices, fixed
            ):
                return {**usual, **fixed, s: pairs[0]}
        return None

    def _is_open(self, choices: Choices, policy: Policy) -> bool:
        """Return whether the policy takes only pairs that the choices allow."""
        return all(pair in self._open(choices, s) for s, pair in policy.items())

    def could_accept(self, choices: Choices) -> bool:
        if self.good.listed:
            return any(self._is_open(choices, behaviour) for behaviour in self.good.distinct.values())
        reached = self.mdp.reachable_states(lambda s: choices.get(s, ()))
        return all(len(choices.get(s, ())) != 1 or choices[s][0] in self.good.used.get(s, ()) for s in reached)

    def exemplars(self) -> Iterator[Policy]:
        return iter(self.good.distinct.values() or [self.good.reference])
