"""How a reward fails a SOAP: witnesses with their value gaps, found without listing policies."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cmp_to_key
from typing import NamedTuple

from rewardsmith.core.exact.rationals import ZERO
from rewardsmith.mdp.indexing import Choices, Policy
from rewardsmith.mdp.values.policy_evaluation import Difference, StartValue
from rewardsmith.mdp.values.policy_iteration import optimal_pairs, optimum_estimates
from rewardsmith.mdp.values.values import Pay
from rewardsmith.proofs.realizing.soap_separation import unseparated_policies
from rewardsmith.tasks.instance import ANY_LEAD
from rewardsmith.tasks.soap.acceptable_set import Acceptable
from rewardsmith.tasks.soap.only import SoapSpecification

_MOST_COUNTEREXAMPLES = 20  # Limits how many bad policies an audit lists as not worse than a good one.


class Counterexample(NamedTuple):
    """A policy that shows that a reward fails a SOAP. `kind` says how.

    `gap` is by how much the side that should lose is ahead, so it is 0 for a tie. `good` names the listed policy
    concerned, if there is one.
    """

    kind: str
    policy: Policy
    deviations: Mapping[int, Sequence[int]]  # In each state where it goes wrong, the pairs that would be right.
    gap: Difference
    good: str | None = None


def counterexamples(good: Acceptable, equal: bool, pay: Pay) -> Iterator[Counterexample]:
    """Yield policies that show how the reward fails the SOAP. With `equal`, every good policy must be optimal."""
    best = optimal_pairs(good.mdp, pay, good.mdp.reachable)
    return _listed(good, equal, pay, best) if good.listed else _allowed(good, pay, best)


def _allowed(good: Acceptable, pay: Pay, best: Choices) -> Iterator[Counterexample]:
    """Yield the counterexamples for a SOAP that is given by its allowed actions. `best` has the optimal pairs."""
    mdp = good.mdp
    used = good.used

    exactly = mdp.is_affordable(len(mdp.reachable))
    greedy = {s: pairs[0] for s, pairs in best.items()}
    top = StartValue.of(mdp, mdp.behaviour(greedy), pay)
    if (stray := SoapSpecification(good).counterexample(best)) is not None:
        behaviour = mdp.behaviour(stray)
        wrong = {s: used[s] for s, pair in behaviour.items() if s in used and pair not in used[s]}
        acceptable = StartValue(values for values, _ in optimum_estimates(mdp, pay, used))
        yield Counterexample("unacceptable_optimal", behaviour, wrong, top.minus(acceptable, exactly))
    if any(pair not in best[s] for s, pairs in used.items() for pair in pairs):
        for values, policy in optimum_estimates(mdp, [-reward for reward in pay], used):
            worst = mdp.behaviour(policy)
            wrong = {s: best[s] for s, pair in worst.items() if pair not in best[s]}
            if wrong and (not exactly or not values.error or len(used) == sum(map(len, used.values()))):
                break
        yield Counterexample("acceptable_suboptimal", worst, wrong, top.minus(StartValue.of(mdp, worst, pay), exactly))


def _listed(good: Acceptable, equal: bool, pay: Pay, best: Choices) -> Iterator[Counterexample]:
    """Yield the counterexamples for a SOAP that lists its policies. `best` has the optimal pairs."""
    mdp = good.mdp
    greedy = {s: pairs[0] for s, pairs in best.items()}
    values = {key: StartValue.of(mdp, behaviour, pay) for key, behaviour in good.distinct.items()}
    top = StartValue.of(mdp, mdp.behaviour(greedy), pay)
    exactly = mdp.is_affordable(len(mdp.reachable))
    by_value = cmp_to_key(StartValue.compare)
    ranking = sorted(values, key=lambda key: by_value(values[key]))
    lowest = ranking[0]

    def missteps(policy: Policy) -> dict[int, Sequence[int]]:
        return {s: best[s] for s, pair in policy.items() if pair not in best[s]}

    def bad(kind: str, policy: Policy, gap: Difference, key: str) -> Counterexample:
        differences = ({s: [k] for s, k in other.items() if policy.get(s, k) != k} for other in good.listed.values())
        return Counterexample(kind, policy, min(differences, key=len), gap, key)

    for key, twin in good.twins():
        if not missteps(good.behaviours[key]):
            yield bad("unacceptable_optimal", twin, Difference(ZERO), key)
        elif not equal:
            yield bad("unacceptable_not_worse", twin, Difference(ZERO), key)
    for fixed, s, leaving, _ in good.branches():
        if (open_pairs := [pair for pair in leaving if pair in best[s]]) and not missteps(fixed):
            key = ranking[-1]
            behaviour = mdp.behaviour({**greedy, **fixed, s: open_pairs[0]})
            yield bad("unacceptable_optimal", behaviour, top.minus(values[key], exactly), key)
            break
    else:
        for _, counterexample in zip(
            range(0 if equal else _MOST_COUNTEREXAMPLES), unseparated_policies(good, pay, values[lowest], ANY_LEAD)
        ):
            gap = StartValue.of(mdp, counterexample, pay).minus(values[lowest], exactly)
            yield bad("unacceptable_not_worse", counterexample, gap, lowest)
    for key, behaviour in good.distinct.items() if equal else ():
        if wrong := missteps(behaviour):
            yield Counterexample("acceptable_suboptimal", behaviour, wrong, top.minus(values[key], exactly), key)
