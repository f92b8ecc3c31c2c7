"""The `exact` backend: floats find answers, integers confirm them, and the simplex method settles the rest.

Strict rows are decided by one program: maximize t <= 1, where each strict row must hold with room t. If the
optimum is not positive, its multipliers refute the system. They come from a basis, so no row among them is spare.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, ClassVar

from rewardsmith.core.deadline import Deadline, TimeUp, within
from rewardsmith.core.vector import Vector, primitive
from rewardsmith.solvers import simplex
from rewardsmith.solvers.simplex import Optimal, Refuted
from rewardsmith.solvers.system import Feasible, Infeasible, Outcome, Point, Row, System, Unknown, bound_rows

if TYPE_CHECKING:
    from rewardsmith.solvers.cone import Cone, Hint

_NEWTON_FROM = 2_500  # Nonzeros. Below this HiGHS is as quick, and its points round to smaller numbers.


@dataclass(frozen=True)
class Exact:
    """Real variables, in rational arithmetic. Without `guidance` no float is used at all, which is slow."""

    guidance: bool = True
    name: ClassVar[str] = "exact"

    def refuses(self, system: System) -> str | None:
        return None if system.continuous else "it searches real numbers, not a finite set of values"

    def solve(self, system: System, deadline: Deadline) -> Outcome:
        try:
            with within(deadline):
                return guided(system, hint) if self.guidance else _decide(system, guidance=False)
        except TimeUp as late:
            return Unknown(str(late))

    def maximize(self, system: System, objective: Mapping[int, int]) -> Optimal | Refuted:
        """The optimum over a system with no strict row. Multipliers cover its rows; the bounds make up the rest."""
        rows = [*system.rows, *bound_rows(system.domains)]
        found = _maximize(rows, objective, len(system.domains), self.guidance)
        kept = {i: y for i, y in found.multipliers.entries.items() if i < len(system.rows)}
        return found._replace(multipliers=Vector(kept, found.multipliers.denominator))


def hint(cone: "Cone") -> "Hint":
    import numpy as np

    with np.errstate(all="ignore"):
        if cone.above.nnz >= _NEWTON_FROM:
            from rewardsmith.solvers import newton

            if inside := newton.interior(cone):
                return inside
        from rewardsmith.solvers import highs

        return highs.interior(cone)


def candidates(cone: "Cone", found: "Hint") -> Iterator[Point]:
    """A few exact points that floats believe in."""
    from rewardsmith.solvers.cone import Inside
    from rewardsmith.solvers.rounding import roundings

    return islice(roundings(cone, found.point), 3) if isinstance(found, Inside) else iter(())


def guided(system: System, guide: Callable[["Cone"], "Hint"]) -> Feasible | Infeasible:
    """The exact answer, whatever the guide says."""
    from rewardsmith.solvers.cone import Blocked, Cone

    cone = Cone(system)
    found = guide(cone) if cone.width and cone.above.shape[0] else None
    for point in candidates(cone, found):
        if system.admits(point):
            return Feasible(point)
    if isinstance(found, Blocked):
        blamed = {cone.origins[i] for i in found.rows if i < len(cone.origins)}
        few = [i for i, row in enumerate(system.rows) if i in blamed or row.relation == "="]
        outcome = _decide(System(system.domains, [system.rows[i] for i in few]), guidance=True)
        if isinstance(outcome, Infeasible):
            return Infeasible({few[i]: y for i, y in (outcome.multipliers or {}).items()})
    return _decide(system, guidance=True)


def _decide(system: System, guidance: bool) -> Feasible | Infeasible:
    room = len(system.domains)
    rows = [
        Row({**row.terms, room: -max(map(abs, row.terms.values()), default=1)}, ">=", row.constant)
        if row.relation == ">"
        else row
        for row in system.rows
    ]
    rows += [*bound_rows(system.domains), Row({room: -1}, ">=", -1)]
    match _maximize(rows, {room: 1}, room + 1, guidance, floor=0):
        case Optimal(point):
            return Feasible(point.dense(room))
        case Refuted(multipliers):
            return Infeasible(primitive({i: y for i, y in multipliers.entries.items() if i < len(system.rows)}))


def _maximize(
    rows: Sequence[Row], objective: Mapping[int, int], width: int, guidance: bool, floor: int | None = None
) -> Optimal | Refuted:
    start = []
    if guidance and rows:
        from rewardsmith.solvers import highs

        start = highs.basis(rows, objective, width)
    return simplex.maximize(rows, objective, width, start, floor)
