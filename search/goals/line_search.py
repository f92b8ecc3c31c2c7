"""A realizing reward near a given one, by bisection along lines. It needs only checks, so it serves at any size."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

from rewardsmith.core.exact.rationals import ONE, to_digits
from rewardsmith.proofs.checked import CheckedReward
from rewardsmith.rewards.unknowns import Weights
from rewardsmith.search.goals.initial_guesses import FEW_WEIGHTS, with_weight
from rewardsmith.search.goals.trials import Spent, Trials
from rewardsmith.tasks.instance import Instance, Target
from rewardsmith.tasks.task import Rule

_HALVINGS = (2, 4, 6)  # Bisections along each line, in each round. The early rounds leave checks for the other lines.
_DIGITS = 4  # A change is rounded to this many significant digits.


def nearer_rewards(instance: Instance[Rule], target: Target, known: Weights) -> Iterator[CheckedReward]:
    """Yield ever nearer rewards, beginning with a multiple of the `known` weights, until the checks are spent."""
    trials = Trials(instance, times=2)
    with suppress(Spent):
        best = next(filter(None, map(trials.check, _multiples(known, target))), None)
        if best is None:
            return
        yield best
        for halvings in _HALVINGS:
            for end in _ends(best.weights, target.weights):
                for best in _approach(trials, best, end, target.weights, halvings):  # noqa: B020
                    yield best
        if len(known) <= FEW_WEIGHTS:
            yield from _single_changes(trials, target, best)


def _multiples(known: Weights, target: Target) -> list[Weights]:
    """Return the multiples of the known weights that agree with the target in a large weight, nearest first."""
    largest = sorted(zip(target.weights, known), key=lambda both: -abs(both[0]))[:3]
    factors = dict.fromkeys([*(given / own for given, own in largest if given * own > 0), ONE])
    return sorted(([factor * x for x in known] for factor in factors), key=target.distance)


def _ends(weights: Weights, given: Weights) -> list[set[int]]:
    """Return the sets of weights to move back toward the given ones: each alone if they are few, and then all."""
    changed = sorted((j for j, x in enumerate(weights) if x != given[j]), key=lambda j: -abs(weights[j] - given[j]))
    return [*({j} for j in changed if len(weights) <= FEW_WEIGHTS), {*changed}]


def _approach(
    trials: Trials, start: CheckedReward, moving: set[int], given: Weights, halvings: int
) -> Iterator[CheckedReward]:
    """Yield rewards in which ever less is left of the changes to the `moving` weights."""

    def keeping(share: Fraction) -> Weights:
        changes = (to_digits(share * (x - old), _DIGITS) for x, old in zip(weights, given))
        return [old + change if j in moving else weights[j] for j, (old, change) in enumerate(zip(given, changes))]

    weights = start.weights
    low, high = Fraction(0), ONE
    if whole := trials.check(keeping(low)):
        yield whole
        return
    for _ in range(halvings):
        if found := trials.check(keeping(middle := (low + high) / 2)):
            yield found
        low, high = (low, middle) if found else (middle, high)


def _single_changes(trials: Trials, target: Target, best: CheckedReward) -> Iterator[CheckedReward]:
    """Yield nearer rewards that differ from the target in one weight only."""
    for j, given in enumerate(target.weights):
        for way in (-1, 1):
            if far := trials.check(with_weight(target.weights, j, given + way * target.distance(best.weights))):
                for best in _approach(trials, far, {j}, target.weights, sum(_HALVINGS)):
                    yield best
