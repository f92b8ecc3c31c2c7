"""What an estimated environment knows beyond its table: its cells, its labels as tests, and perhaps its simulator."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from rewardsmith.core.parsing import Frozen

if TYPE_CHECKING:
    from rewardsmith.importers.cells.grid import Grid

TERMINATED, UNEXPLORED = "terminated", "unexplored"  # The labels that come with an estimate.
NOTE = "this environment is an estimate from samples, so what is checked of it may not hold in the real world"


class Coverage(NamedTuple):
    """This tells how well the samples cover an estimated environment.

    Its `steps` met `cells` of the `all_cells` of the grid. Of the pairs of a state and an action, `few` lists those
    with under 5 samples, and `untried` those with none, which the model does not offer. In the `unexplored` states
    nothing was tried, so the model ends the episode there.
    """

    steps: int
    cells: int
    all_cells: int
    pairs: int
    few: tuple[tuple[str, str], ...]
    untried: tuple[tuple[str, str], ...]
    unexplored: tuple[str, ...]

    def __repr__(self) -> str:
        counts = (f"{key}={len(part) if isinstance(part, tuple) else part}" for key, part in self._asdict().items())
        return f"<Coverage: {', '.join(counts)}>"


@dataclass(frozen=True)
class Ranges:
    """A test that holds of an observation if each listed dimension is at least its low and below its high."""

    bounds: Mapping[int, tuple[float, float]]

    def __call__(self, observation: Any) -> bool:
        values = observation.ravel()
        return all(low <= values[d] < high for d, (low, high) in self.bounds.items())


class Registered(NamedTuple):
    """A simulator that can be made anew from its id."""

    identifier: str
    options: Mapping[str, Any]


@dataclass(frozen=True)
class Estimate:
    """With no `grid`, each observation is a state of its own. `actions` has what the simulator takes for each name.

    A file keeps only the grid and the actions. Another process also gets the coverage, and what needs no code.
    `lost_tests` names the labels whose tests may have stayed behind in either case.
    """

    grid: "Grid | None" = None
    actions: Mapping[str, Any] = field(default_factory=Frozen)
    tests: Mapping[str, Callable[[Any], object]] = field(default_factory=Frozen)
    simulator: Any = None
    coverage: Coverage | None = None
    lost_tests: frozenset[str] = frozenset()

    def __reduce__(self) -> tuple[Any, ...]:
        tests = Frozen({label: test for label, test in self.tests.items() if isinstance(test, Ranges)})
        simulator = self.simulator if isinstance(self.simulator, Registered) else None
        lost = self.lost_tests | (self.tests.keys() - tests.keys())
        return Estimate, (self.grid, self.actions, tests, simulator, self.coverage, lost)

    def __deepcopy__(self, _: object) -> "Estimate":
        return self

    def to_dict(self) -> dict[str, Any]:
        """Return its keys in the environment's section of a problem file."""
        cells = {} if self.grid is None else {"bins": list(map(list, self.grid.edges))}
        return {"estimated": True, **cells} | ({"actions": list(self.actions.values())} if self.actions else {})
