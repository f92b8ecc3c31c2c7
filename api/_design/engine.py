"""The backend of one call, and the verdicts that a search can reach."""

from collections.abc import Sequence
from dataclasses import dataclass

from rewardsmith.core.names import folded
from rewardsmith.proofs.certificates import Certificate, Fact
from rewardsmith.solvers.choice import by_shape
from rewardsmith.solvers.claims import confirmed
from rewardsmith.solvers.exact import Exact
from rewardsmith.solvers.registry import insist, resolve
from rewardsmith.solvers.system import Backend, Infeasible, Outcome, System, Unknown
from rewardsmith.tasks.space import RewardSpace, Weights


@dataclass(frozen=True)
class Realized:
    """Weights that the checker has passed."""

    weights: Weights


@dataclass(frozen=True)
class Refuted:
    """A certificate, not yet checked."""

    certificate: Certificate


@dataclass(frozen=True)
class Exhausted:
    """No choice of the finite values obeys these facts. `few` says whether they were narrowed down."""

    facts: Sequence[Fact]
    few: bool


Verdict = Realized | Refuted | Exhausted | Unknown


class Engine:
    """The user's backend; or for `auto`, the one that suits the first system."""

    def __init__(self, backend: str | Backend, space: RewardSpace) -> None:
        self.automatic = isinstance(backend, str) and folded(backend) == "auto"
        self.backend = None if self.automatic else resolve(backend)
        self.notes: list[str] = []
        self.maps: tuple[str, ...] = ()
        self.confirmed_by: str | None = None
        self._why = "no search over the finite values was needed" if space.finite else "the unknowns are real numbers"
        if self.backend is not None:
            insist(self.backend, System(space.domains, []))

    @property
    def name(self) -> str:
        return "exact" if self.backend is None else str(self.backend.name)

    @property
    def exact(self) -> Exact:
        return self.backend if type(self.backend) is Exact else Exact()

    @property
    def choice(self) -> list[str]:
        return [f"auto chose {self.name}: {self._why}"] if self.automatic else []

    @property
    def may_guess(self) -> bool:
        """Whoever names another backend wants it to do the solving."""
        return self.automatic or self.backend == Exact()

    def solve(self, system: System) -> Outcome:
        if self.backend is None:
            self.backend, self._why = by_shape(system)
        insist(self.backend, system)
        outcome = confirmed(self.backend, system)
        if isinstance(outcome, Infeasible):
            self.confirmed_by = outcome.by
        return outcome
