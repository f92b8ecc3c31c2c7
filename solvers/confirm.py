"""From a backend's claim to an outcome that can be relied on."""

from dataclasses import replace
from fractions import Fraction

from rewardsmith.core.errors import InternalError
from rewardsmith.core.runtime.deadline import current
from rewardsmith.solvers.backends.selection import by_shape
from rewardsmith.solvers.engines import is_ours
from rewardsmith.solvers.system import Backend, Feasible, Infeasible, Outcome, System, Unknown


def confirmed(backend: Backend, system: System) -> Outcome:
    """A point that obeys the system, a refutation, or `Unknown`. A continuous refutation has multipliers.

    Our own backends work in integers, and the checker rederives what they return from the problem. A "no" from
    any other backend is taken only once one of ours agrees, which also makes its conflict irreducible.
    """
    outcome = backend.solve(system, current())
    if is_ours(backend):
        return outcome
    match outcome:
        case Feasible(point) if system.admits(point):
            return Feasible([Fraction(x) for x in point])
        case Feasible():
            return Unknown(f"backend {backend.name} returned a point that does not solve the system exactly")
        case Infeasible():
            judge, _ = by_shape(system)
            second = judge.solve(system, current())
            if isinstance(second, Feasible):
                return Unknown(f"backend {backend.name} claimed that there is no solution, but {judge.name} found one")
            return replace(second, by=judge.name) if isinstance(second, Infeasible) else second
        case Unknown():
            return outcome
    raise InternalError(f"backend {backend.name} returned neither Feasible, Infeasible nor Unknown")
