"""Maximum and minimum reachability probabilities, exactly.

Graph analysis (Prob0 and Prob1) settles the states with probability 0 or 1, and policy iteration solves the rest.
"""

from collections.abc import Mapping
from fractions import Fraction
from math import lcm
from operator import mul
from typing import NamedTuple

from rewardsmith.core.exact.rationals import ZERO, ratio
from rewardsmith.core.exact.vector import Vector
from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.mdp.graph.qualitative import Outside, prob0_e, prob1_e, prob_greater0_e
from rewardsmith.mdp.indexing import Choices
from rewardsmith.mdp.mdp import Mdp
from rewardsmith.mdp.values.total_reward import best_totals
from rewardsmith.mdp.values.values import Values


class Chances(NamedTuple):
    """Reachability probabilities. `values` has that of each state, targets included, and `policy` attains them."""

    values: Values
    policy: dict[int, int]

    @property
    def from_start(self) -> Fraction:
        return self.values.from_start().low

    def complement(self) -> "Chances":
        """Return the probabilities of never reaching a target, under the same policy."""
        whole = self.values.denominator
        missing = {s: whole - part for s, part in self.values.numerators.items()}
        return Chances(Values(self.values.mdp, Vector(missing, whole)), self.policy)


def best_chances(mdp: Mdp, choices: Choices, is_target: Outside) -> Chances:
    """Return the maximum probabilities of reaching a target. The discount must be 1.

    A run fails if it leaves the choices for a state that is not a target, or never leaves them.
    """
    toward = prob_greater0_e(mdp, choices, is_target)
    sure = prob1_e(mdp, choices, is_target)
    open_choices = {s: [first, *(k for k in choices[s] if k != first)] for s, first in toward.items() if s not in sure}
    settled = {s: pairs[0] for s, pairs in (*choices.items(), *sure.items())}
    return _solved(mdp, choices, open_choices, lambda t: t in sure if t in choices else is_target(t), settled, sign=1)


def worst_chances(mdp: Mdp, choices: Choices, is_target: Outside) -> Chances:
    """Return the minimum probabilities of reaching a target, on the same terms as `best_chances`."""
    shunning = prob0_e(mdp, choices, lambda t: not is_target(t))
    others = {s: pairs for s, pairs in choices.items() if s not in shunning}
    at_risk = prob_greater0_e(mdp, others, lambda t: t in shunning or not is_target(t))
    settled = {s: pairs[0] for s, pairs in (*choices.items(), *shunning.items())}

    def is_certain(t: int) -> bool:
        return t in others and t not in at_risk if t in choices else is_target(t)

    return _solved(mdp, choices, {s: choices[s] for s in at_risk}, is_certain, settled, sign=-1)


def _solved(
    mdp: Mdp, choices: Choices, open_choices: Choices, is_certain: Outside, settled: dict[int, int], sign: int
) -> Chances:
    """Solve for the states of `open_choices` as a total-reward problem: the maximum if `sign` is 1, the minimum if -1.

    `is_certain` tells the states with probability 1, and `settled` has the policy in the states that are not open.
    """
    pay = [ZERO] * mdp.numbering.size
    for pair in (pair for pairs in open_choices.values() for pair in pairs):
        outcomes, weights, total = mdp.moves[pair]
        pay[pair] = Fraction(sign * sum(weight for t, weight in zip(outcomes, weights) if is_certain(t)), total)
    values, policy = best_totals(mdp, pay, open_choices)
    met = {*mdp.origins, *choices, *(t for pairs in choices.values() for pair in pairs for t in mdp.successors[pair])}
    numerators = {t: values.denominator if is_certain(t) else sign * values.numerators[t] for t in met}
    return Chances(Values(mdp, Vector(numerators, values.denominator)), settled | policy)


def chance_within(
    mdp: Mdp, choices: Choices, is_target: Outside, steps: int, best: bool
) -> tuple[Fraction, Mapping[int, Mapping[int, int]]]:
    """Return the `best` or else the worst probability of reaching a target within `steps`, by backward induction.

    The choice may depend on the step. Also return the policies for a few numbers of steps left, keyed by that number.
    """
    rows = {pair: mdp.moves[pair] for pairs in choices.values() for pair in pairs}
    scale = lcm(*{row.total for row in rows.values()})
    weights = {pair: [weight * (scale // row.total) for weight in row.weights] for pair, row in rows.items()}
    met = {*mdp.origins, *choices, *(t for row in rows.values() for t in row.outcomes)}
    chances = {t: int(t not in choices and is_target(t)) for t in met}
    pick = max if best else min
    policies = {}
    for left in range(1, steps + 1):
        checkpoint()
        worth = {k: sum(map(mul, weights[k], map(chances.__getitem__, row.outcomes))) for k, row in rows.items()}
        policy = {s: pick(pairs, key=worth.__getitem__) for s, pairs in choices.items()}
        chances = {t: worth[policy[t]] if t in policy else chance * scale for t, chance in chances.items()}
        if left in (steps, steps // 2, steps // 4):
            policies[left] = policy
    outcomes, shares, total = mdp.start
    return ratio(sum(map(mul, shares, map(chances.__getitem__, outcomes))), total * scale**steps), policies
