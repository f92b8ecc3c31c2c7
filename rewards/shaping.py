"""Unknowns that are redundant in any comparison of some policies, because of rewards under which they all tie.

Such rewards are those that are 0 wherever the policies go, and the potential-based shapings: potential(s) - discount *
potential(s').
"""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import pairwise

from rewardsmith.core.exact.rationals import ONE
from rewardsmith.mdp.distribution import MixedPolicy
from rewardsmith.mdp.mdp import Mdp
from rewardsmith.rewards.space import RewardSpace


def spanning_unknowns(space: RewardSpace, mdp: Mdp, policies: Iterable[MixedPolicy]) -> list[int]:
    """Return unknowns whose coefficients determine all the others, in any difference of the policies' values.

    Every other unknown's coefficient is one fixed linear combination of theirs. Each policy must be given on just the
    states that it reaches.
    """
    choices = {choice for policy in policies for choice in policy.values()}
    pairs = sorted({pair for choice in choices for pair in ((choice,) if isinstance(choice, int) else choice.outcomes)})
    if not space.columns and space.of in ("state_action", "transition") and mdp.discount < 1:
        # Some shaping cancels any reward on one pair of each state, and a pair's entries count only by their mean.
        state_of = mdp.numbering.state_of
        others = [pair for before, pair in pairwise(pairs) if state_of[before] == state_of[pair]]
        return [space.entry(pair, mdp.successors[pair][0]) for pair in others]
    level = _level_shaping(space, mdp, pairs)
    if space.columns:
        return _independent_features(space, level)
    spare = next((entry for entry, paid in level.items() if paid), None)
    return [entry for entry in sorted(level) if entry != spare]


def _level_shaping(space: RewardSpace, mdp: Mdp, pairs: Sequence[int]) -> dict[int, Fraction]:
    """Return the shaping by the potential that is 1 in nonterminal states, on each entry that the pairs pay.

    All the entries are 0 if a reward of this kind cannot express that shaping.
    """
    options = mdp.numbering.options
    onward = ONE - mdp.discount
    if space.on_arrival:
        return {space.entry(pair, t): onward if options[t] else ONE for pair in pairs for t in mdp.successors[pair]}
    level: dict[int, Fraction] = {}
    is_consistent = True
    for pair in pairs:
        paid = onward
        if not all(map(options.__getitem__, mdp.successors[pair])):
            drop, denominator = mdp.bellman(pair)
            paid = Fraction(sum(drop.values()), denominator)
        is_consistent &= level.setdefault(space.entry(pair, -1), paid) == paid
    return level if is_consistent else dict.fromkeys(level, Fraction(0))


def _independent_features(space: RewardSpace, level: dict[int, Fraction]) -> list[int]:
    """Return the features that are linearly independent of the shaping and earlier features, on `level`'s entries."""
    from flint import fmpq, fmpq_mat

    rows = {(paid, *(column[entry] for column in space.columns)) for entry, paid in level.items()}
    if not rows:
        return []
    echelon, rank = fmpq_mat([[fmpq(*x.as_integer_ratio()) for x in row] for row in rows]).rref()
    pivots = [next(j for j in range(space.size + 1) if echelon[i, j]) for i in range(rank)]
    return [j - 1 for j in pivots if j]
