"""Shortcuts that tell which actions are optimal from float bounds, using only array operations.

Where the bounds are not enough, callers fall back on `policy_iteration`, which goes state by state.
"""

from contextlib import suppress
from fractions import Fraction

import numpy as np

from rewardsmith.core.errors import FLOAT_FAILURES
from rewardsmith.core.exact.float_backed import rounded
from rewardsmith.core.exact.rationals import ZERO
from rewardsmith.mdp.floats.choice_masks import PairMask, reachable_pairs
from rewardsmith.mdp.mdp import Mdp
from rewardsmith.mdp.values.policy_iteration import enclosed_optimum
from rewardsmith.mdp.values.values import Pay


def unique_optimum(mdp: Mdp, pay: Pay) -> PairMask | None:
    """Return the optimal pair of each reachable state, or None unless bounds show that each has only one."""
    every = mdp.derived(reachable_pairs)
    with suppress(*FLOAT_FAILURES):
        if mdp.discount < 1 and every:
            enclosure, _ = enclosed_optimum(mdp, pay, every.pairs, every.starts)
            best = PairMask(mdp, every.flags & ~enclosure.surely_above(ZERO))
            return best if len(best.pairs) == len(every) else None
    return None


def surely_just_these(used: PairMask, pay: Pay, lead: Fraction) -> bool:
    """Return whether floats prove that `used` is optimal, and that its states' other pairs have gaps above `lead`."""
    mdp = used.mdp
    beside = used.beside()
    others = beside & ~used.flags
    elsewhere = mdp.derived(reachable_pairs).flags & ~beside
    with suppress(*FLOAT_FAILURES):
        paid = rounded(pay).approximation
        if not paid.error and not paid.floats[used.flags].any() and not (paid.floats[elsewhere] > 0).any():
            # The used pairs have reward 0, and no state has a value above 0.
            losses = -paid.floats[others]
            if not len(losses) or Fraction(float(np.min(losses))) > lead:
                return True
        if mdp.discount < 1 and len(used.pairs) == len(used) > 0:
            choices = PairMask(mdp, used.flags | elsewhere)
            enclosure, _ = enclosed_optimum(mdp, pay, choices.pairs, choices.starts)
            return bool(enclosure.surely_above(lead)[others].all())
    return False
