"""A verdict is how a search ends: with a checked reward, a certificate, an unproved "no", or no answer."""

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
    """This verdict is a "no" with its `certificate`. `verdict` is the checker's result, if the search ran it."""

    certificate: Certificate
    verdict: CheckedRefutation | None = None

    def checked(self, instance: Instance[Rule]) -> CheckedRefutation:
        """Return the certificate as checked against `instance`, running the checker unless it has done so already."""
        if self.verdict is not None and self.verdict.instance is instance:
            return self.verdict
        return passed(check_refutation(instance, self.certificate), "a certificate")


@dataclass(frozen=True)
class Exhausted:
    """This verdict is a "no" without a certificate: no choice of the finite values obeys all of `facts`.

    `few` says whether the facts were narrowed down to a small conflict.
    """

    facts: Sequence[Fact]
    few: bool


Verdict = CheckedReward | Refuted | Exhausted | Unknown


def passed(checked: C | None, what: str) -> C:
    """Return the checker's result on something that our own search found.

    Raise InternalError if the checker rejected it, since then either the search or the checker has a bug.
    """
    if checked is None:
        raise InternalError(f"the checker rejects {what}")
    return checked


def blamed_lines(instance: Instance[Rule], facts: Iterable[Fact]) -> list[int]:
    """Return the sorted indices of the order's lines that state these facts, taking the first line for each fact."""
    return sorted({instance.first_lines[f.better, f.relation, f.worse] for f in facts if isinstance(f, Ordered)})
