"""The backend of one call."""

from collections.abc import Callable

from rewardsmith.core.names import folded
from rewardsmith.solvers.choice import WEIGHTED, by_shape
from rewardsmith.solvers.claims import confirmed
from rewardsmith.solvers.exact import Exact
from rewardsmith.solvers.registry import require_support, resolve
from rewardsmith.solvers.system import Backend, Infeasible, Outcome, System
from rewardsmith.solvers.tree import Tree
from rewardsmith.tasks.model import Model
from rewardsmith.tasks.rule import Rule


class Engine:
    """The user's backend; or for `auto`, the one that suits the first system. `notes` are the search's remarks.

    If it `proves`, a "no" among finite values is followed by a proof.
    """

    def __init__(self, backend: str | Backend, model: Model[Rule], proves: bool = True) -> None:
        self.proves = proves
        self.automatic = isinstance(backend, str) and folded(backend) == "auto"
        self.backend = None if self.automatic else resolve(backend)
        self.notes: list[str] = []
        self.confirmed_by: str | None = None
        self._why = "no search over the finite values was needed" if model.finite else "the unknowns are real numbers"
        if self.backend is not None:
            require_support(self.backend, System(model.domains, []))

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
    def allows_shortcuts(self) -> bool:
        """Guesses and sketches. Whoever names another backend wants it to do the solving."""
        return self.automatic or self.backend == Exact()

    def choose_for_values(self, system: Callable[[], System] | None) -> None:
        """With no system, its rows would be dear to derive."""
        if self.backend is None:
            self.turn_to(*((Tree(), WEIGHTED) if system is None else by_shape(system())))

    def turn_to(self, backend: Backend, why: str) -> None:
        self.backend = backend
        self._why = why

    def solve(self, system: System) -> Outcome:
        if self.backend is None:
            self.backend, self._why = by_shape(system)
        require_support(self.backend, system)
        outcome = confirmed(self.backend, system)
        if isinstance(outcome, Infeasible):
            self.confirmed_by = outcome.by
        return outcome
