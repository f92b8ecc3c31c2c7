"""What every backend must do, as named checks. They see the backend's own claims, before any confirmation."""

from collections.abc import Callable
from itertools import product

from hypothesis import HealthCheck, Phase, given, settings

from rewardsmith.core.deadline import Deadline
from rewardsmith.solvers.exact import Exact
from rewardsmith.solvers.registry import resolve
from rewardsmith.solvers.system import Backend, Feasible, Infeasible, Outcome, System, Unknown
from rewardsmith.testing._systems import systems


class BackendFault(AssertionError):
    """A backend broke the protocol. The message names the check, the likely cause and the system."""


def check_backend(backend: str | Backend, examples: int = 100) -> None:
    """Raise `BackendFault` unless the backend is right on seeded systems of each kind that it takes."""
    engine = resolve(backend)
    decided: list[bool] = []

    def run(finite: bool, low: int, high: int) -> None:
        @settings(
            max_examples=examples,
            derandomize=True,
            database=None,
            deadline=None,
            phases=[Phase.generate],
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
        )
        @given(systems(finite, low, high))
        def check(system: System) -> None:
            if engine.refuses(system) is None:
                decided.append(_check(engine, system))

        check()

    for finite, (low, high) in product((True, False), ((1, 3), (24, 200))):
        run(finite, low, high)
    if not any(decided):
        raise BackendFault(f"{engine.name} fails 'decides something': it refused or left unknown every system")


def _check(engine: Backend, system: System) -> bool:
    """Whether the backend reached a verdict."""

    def fault(check: str, cause: str) -> BackendFault:
        return BackendFault(f"{engine.name} fails '{check}': {cause}\n{system}")

    solvable = _solvable(system)
    outcome = engine.solve(system, Deadline())
    _judge(
        outcome, system, solvable, fault, "no means no", "it calls a solvable system infeasible; is there an epsilon?"
    )
    late = engine.solve(system, Deadline.after(0))
    _judge(late, system, solvable, fault, "a time-out is unknown", "past its deadline it answers Infeasible")
    return not isinstance(outcome, Unknown)


def _judge(
    outcome: Outcome, system: System, solvable: bool, fault: Callable[[str, str], BackendFault], *false_no: str
) -> None:
    if not isinstance(outcome, Feasible | Infeasible | Unknown):
        raise fault("returns an outcome", f"expected Feasible, Infeasible or Unknown, not {outcome!r}")
    if isinstance(outcome, Feasible) and not system.admits(outcome.point):
        raise fault("points are exact", "its point is not a solution; is there a tolerance, a float or a dropped row?")
    if isinstance(outcome, Infeasible) and solvable:
        raise fault(*false_no)
    if (
        isinstance(outcome, Infeasible)
        and outcome.multipliers is not None
        and not system.refuted_by(outcome.multipliers)
    ):
        raise fault("multipliers refute", "its multipliers do not add up to a contradiction; leave them out if unsure")


def _solvable(system: System) -> bool:
    if system.finite:
        return any(map(system.admits, product(*(domain.values or () for domain in system.domains))))
    outcome = Exact(guidance=False).solve(system, Deadline())
    return isinstance(outcome, Feasible) and system.admits(outcome.point)
