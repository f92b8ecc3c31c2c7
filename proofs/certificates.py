"""Proofs that no reward realizes a task.

A *fact* is a linear statement that every realizing reward obeys. Besides the reward it may mention a *threshold*,
the least value of a good policy, or the optimal state values. A `FarkasCertificate` adds facts up to something that is false
for every reward within the bounds. The threshold and the values must cancel, unless the bounds limit them too.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from rewardsmith.core.exact.domain import Relation
from rewardsmith.mdp.indexing import Policy


@dataclass(frozen=True, slots=True)
class Ordered:
    """One comparison of an order holds."""

    environment: int
    better: str
    relation: Relation
    worse: str


@dataclass(frozen=True, slots=True)
class Above:
    """A good policy is worth at least the threshold, and exactly that if the good ones tie."""

    environment: int
    good: str


@dataclass(frozen=True, slots=True)
class Below:
    """The bad behaviour that takes these pairs is worth less than the threshold."""

    environment: int
    pairs: frozenset[int]


@dataclass(frozen=True, slots=True)
class Gap:
    """Where good policies tie, V(s) - Q(s, a) is 0 for a used pair, above 0 beside one, and at least 0 elsewhere."""

    environment: int
    pair: int


@dataclass(frozen=True, slots=True)
class Detour:
    """A good policy that takes this pair instead is bad, so V(s) - Q(s, a) is at least the margin over its visits to s.

    It holds where all good policies are optimal, and each reaches every state that has a choice.
    """

    environment: int
    good: str
    pair: int


@dataclass(frozen=True, slots=True)
class Loop:
    """Where loops must lose, the mean reward of the one that takes these pairs is below 0."""

    environment: int
    pairs: frozenset[int]


Fact = Ordered | Above | Below | Gap | Detour | Loop


@dataclass(frozen=True)
class FarkasCertificate:
    weights: Mapping[Fact, int]


@dataclass(frozen=True)
class Circuit:
    """Comparisons with just one weighting that cancels. It is positive, but too long to be worth writing down."""

    facts: Sequence[Fact]


class ProofStep(NamedTuple):
    """One of the literals holds: by `weights` on facts, or else by unit propagation over the earlier steps in
    `hints`."""

    literals: Sequence[int]
    weights: Mapping[Fact, int] | None = None
    hints: Sequence[int] = ()


@dataclass(frozen=True)
class ClausalProof:
    """For finite values. Literal n says that unknown j is at least v, where `thresholds[n - 1]` is (j, v); -n denies
    it."""

    thresholds: Sequence[tuple[int, Fraction]]
    steps: Sequence[ProofStep]


@dataclass(frozen=True)
class Twin:
    """An unlisted policy that acts as a good one does wherever either goes."""

    environment: int
    good: str
    policy: Policy


@dataclass(frozen=True)
class Blend:
    """A bad policy that takes only actions which good ones take, and so is optimal whenever they all are."""

    environment: int
    policy: Policy


@dataclass(frozen=True)
class Mimic:
    """A bad policy each of whose histories is a good policy's too. Not even a reward with memory can single it out."""

    environment: int
    policy: Policy


@dataclass(frozen=True)
class Unattainable:
    """No policy has the chance that a goal asks for."""

    environment: int
    best_chance: Fraction


class Case(NamedTuple):
    """No reward puts these behaviours, one in each environment, above all that are not safe."""

    anchors: Sequence[Policy]
    certificate: "Certificate"


@dataclass(frozen=True)
class Cases:
    cases: Sequence[Case]


@dataclass(frozen=True)
class Split:
    """The nodes that follow are of the part where this form in the weights is at least 0, and then of the rest."""

    plane: tuple[int, ...]


@dataclass(frozen=True)
class Empty:
    """The piece holds no choice of the finite values."""


Node = (
    Split | Empty | Below | Loop
)  # Throughout its piece, a `Below` is optimal though not safe, or a `Loop` does not lose.


@dataclass(frozen=True)
class Cover:
    """`order` has the unknowns in the order in which those with no bounds are first split at 0."""

    nodes: Sequence[Node]
    order: Sequence[int]


Obstruction = Twin | Blend | Mimic
Certificate = FarkasCertificate | Circuit | ClausalProof | Obstruction | Unattainable | Cases | Cover


def facts_of(certificate: Certificate) -> list[Fact]:
    """The facts that count in it."""
    if isinstance(certificate, FarkasCertificate):
        return [fact for fact, weight in certificate.weights.items() if weight]
    if isinstance(certificate, ClausalProof):
        weightings = (step.weights or {} for step in certificate.steps)
        return list({fact: None for weights in weightings for fact, weight in weights.items() if weight})
    return list(certificate.facts) if isinstance(certificate, Circuit) else []


class ViolatedFact(NamedTuple):
    """A fact that a reward fails. `continuation` is how the best deviation from a `Gap` goes on, or a goal's
    culprit."""

    fact: Fact
    continuation: Policy | None = None
