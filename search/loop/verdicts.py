"""Where a search can end."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from rewardsmith.core.errors import InternalError
from rewardsmith.proofs.certificates import Certificate, Fact, Ordered
from rewardsmith.proofs.checked import Checked, CheckedRefutation, CheckedReward, check_refutation
from rewardsmith.solvers.system import Unknown
from rewardsmith.tasks.instance import Instance
from rewardsmith.tasks.task import Rule

C = TypeVar("C", bound=Checked)


@dataclass(frozen=True)
class Refuted:
    """A certificate, and the checker's verdict on it if the search has had to ask."""

    certificate: Certificate
    verdict: CheckedRefutation | None = None

    def checked(self, instance: Instance[Rule]) -> CheckedRefutation:
        if self.verdict is not None and self.verdict.instance is instance:
            return self.verdict
        return passed(check_refutation(instance, self.certificate), "a certificate")


@dataclass(frozen=True)
class Exhausted:
    """No choice of the finite values obeys these facts. `few` says whether they were narrowed down."""

    facts: Sequence[Fact]
    few: bool


Verdict = CheckedReward | Refuted | Exhausted | Unknown


def passed(checked: C | None, what: str) -> C:
    """For what our own search found: if the checker rejects that, one of the two is at fault."""
    if checked is None:
        raise InternalError(f"the checker rejects {what}")
    return checked


def blamed_lines(instance: Instance[Rule], facts: Iterable[Fact]) -> list[int]:
    """The first line of the order that states each fact."""
    return sorted({instance.first_lines[f.better, f.relation, f.worse] for f in facts if isinstance(f, Ordered)})
