"""This module records the best reward that a search has found, and what is known of better ones."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction

from rewardsmith.core.runtime.deadline import TimeUp
from rewardsmith.proofs.certificates import Certificate
from rewardsmith.proofs.checked import CheckedReward, check_refutation
from rewardsmith.tasks.instance import Instance
from rewardsmith.tasks.task import Rule


@dataclass(frozen=True)
class Best:
    """This is the best `reward` found so far, with the `value` of its objective.

    No reward beats `bound`, and none beats `value` if `optimal` is set. The `certificate`, if there is one, proves
    that.
    """

    reward: CheckedReward
    value: Fraction
    optimal: bool = True
    bound: Fraction | None = None
    certificate: Certificate | None = None

    def is_within(self, tolerance: Fraction) -> bool:
        """Return whether the value is known to be within this relative tolerance of the optimum."""
        return self.optimal or (self.bound is not None and abs(self.bound - self.value) <= tolerance * abs(self.value))


def with_bound(best: Best, certificate: Certificate, claims: Iterable[tuple[Fraction, Instance[Rule]]]) -> Best:
    """Return `best` with the first bound that the certificate proves, or unchanged if it proves none in time.

    Each claim pairs a bound with the instance that asks for a reward that beats it.
    """
    with suppress(TimeUp):
        for bound, better in claims:
            if check_refutation(better, certificate, quickly=True):
                return replace(best, bound=bound, certificate=certificate)
    return best
