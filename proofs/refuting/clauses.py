"""The check of a `ClausalProof`, a "no" for finite values: a list of clauses that ends in the empty one.

Each clause is proved by supposing that its literals are all false. Either that sets bounds within which a Farkas
certificate is valid, or earlier clauses, taken in order, force literals until one of them fails. The latter is reverse
unit propagation with hints, as in LRAT, except that thresholds on the same unknown also imply one another.
"""

from bisect import bisect_left
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from rewardsmith.core.exact.domain import Domain
from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.proofs.certificates import ClausalProof, ProofStep
from rewardsmith.proofs.realizing.checker import Checker
from rewardsmith.proofs.refuting.farkas import added_up, is_false, is_out_of_reach
from rewardsmith.tasks.task import Rule


def is_derivation(checker: Checker[Rule], certificate: ClausalProof) -> bool:
    """Return whether every clause follows from the task or from earlier clauses, and the last one is empty."""
    instance = checker.instance
    thresholds = certificate.thresholds
    if not instance.finite or not all(j in range(len(instance.domains)) for j, _ in thresholds):
        return False
    also_false = _implications(thresholds)
    known: list[frozenset[int]] = []
    for step in certificate.steps:
        checkpoint()
        clause = frozenset(step.literals)
        if not clause <= also_false.keys():
            return False
        if step.weights is None:
            follows = _propagates(step, known, also_false)
        else:
            domains = _denied(instance.domains, thresholds, step.literals)
            is_void = any(domains[thresholds[abs(literal) - 1][0]].empty for literal in clause)
            if is_void or is_out_of_reach(instance, domains):
                follows = added_up(checker, step.weights) is not None
            else:
                follows = is_false(checker, step.weights, domains)
        if not follows:
            return False
        known.append(clause)
    return bool(known) and not known[-1]


def _implications(thresholds: Sequence[tuple[int, Fraction]]) -> dict[int, list[int]]:
    """Return, for each literal, the literals that are false whenever it is."""
    by_unknown: dict[int, list[tuple[int, Fraction]]] = {}
    for n, (j, value) in enumerate(thresholds, 1):
        by_unknown.setdefault(j, []).append((n, value))
    false = {}
    for own in by_unknown.values():
        for n, value in own:
            checkpoint()
            false[n] = [other for other, bar in own if bar >= value]
            false[-n] = [-other for other, bar in own if bar <= value]
    return false


def _propagates(step: ProofStep, known: Sequence[frozenset[int]], also_false: dict[int, list[int]]) -> bool:
    """Return whether negating the step's literals leads to a conflict, by unit propagation over its hints."""
    false = {other for literal in step.literals for other in also_false[literal]}
    if not all(hint in range(len(known)) for hint in (min(step.hints, default=-1), max(step.hints, default=-1))):
        return False
    for hint in step.hints:
        open_literals = known[hint] - false
        if len(open_literals) != 1:
            return not open_literals
        (forced,) = open_literals
        false.update(also_false[-forced])
    return False


class _Narrowed(Sequence[Domain]):
    """Domains with a few `changes`. A copy for each clause would take time in the square of a large problem's size."""

    def __init__(self, domains: Sequence[Domain]) -> None:
        self._domains = domains
        self.changes: dict[int, Domain] = {}

    def __len__(self) -> int:
        return len(self._domains)

    def __getitem__(self, j: Any) -> Any:
        return self.changes[j] if j in self.changes else self._domains[j]


def _denied(
    domains: Sequence[Domain], thresholds: Sequence[tuple[int, Fraction]], literals: Sequence[int]
) -> Sequence[Domain]:
    """Return the domains that are left if every literal is false."""
    left = _Narrowed(domains)
    for literal in literals:
        j, bar = thresholds[abs(literal) - 1]
        values = left[j].values or ()
        at = bisect_left(values, bar)
        left.changes[j] = Domain(values=values[:at] if literal > 0 else values[at:])
    return left
