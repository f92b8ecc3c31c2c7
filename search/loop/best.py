"""The best reward that a search has found, and what is known of better ones."""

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
    """A reward with its objective's `value`. None is better than `bound`, or than the value if it is `optimal`.

    The `certificate`, if there is one, shows that.
    """

    reward: CheckedReward
    value: Fraction
    optimal: bool = True
    bound: Fraction | None = None
    certificate: Certificate | None = None

    def is_within(self, tolerance: Fraction) -> bool:
        return self.optimal or (self.bound is not None and abs(self.bound - self.value) <= tolerance * abs(self.value))


def with_bound(best: Best, certificate: Certificate, claims: Iterable[tuple[Fraction, Instance[Rule]]]) -> Best:
    """With the first bound whose model, that of a better reward, the certificate refutes."""
    with suppress(TimeUp):
        for bound, better in claims:
            if check_refutation(better, certificate, quickly=True):
                return replace(best, bound=bound, certificate=certificate)
    return best
