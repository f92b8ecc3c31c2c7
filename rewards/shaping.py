"""Rewards that give some policies all the same value, and so make unknowns spare in any comparison of them.

They are those that pay nothing where the policies go, and the shapings: potential(s) - discount * potential(s').
"""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import pairwise

from rewardsmith.core.exact.rationals import ONE
from rewardsmith.mdp.distribution import MixedPolicy
from rewardsmith.mdp.mdp import Mdp
from rewardsmith.rewards.space import RewardSpace


def spanning_unknowns(space: RewardSpace, mdp: Mdp, policies: Iterable[MixedPolicy]) -> list[int]:
    """Unknowns such that, in differences of the policies' values, every other's coefficient is one fixed combination of
    theirs. Each policy is on the states that it reaches."""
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
    """Each entry that the pairs pay, under the potential that is 1 until the episode ends; or 0 if none can hold
    that."""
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
    """Those that are no combination of the shaping and earlier ones, on the entries that are paid."""
    from flint import fmpq, fmpq_mat

    rows = {(paid, *(column[entry] for column in space.columns)) for entry, paid in level.items()}
    if not rows:
        return []
    echelon, rank = fmpq_mat([[fmpq(*x.as_integer_ratio()) for x in row] for row in rows]).rref()
    pivots = [next(j for j in range(space.size + 1) if echelon[i, j]) for i in range(rank)]
    return [j - 1 for j in pivots if j]
