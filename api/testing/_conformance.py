"""What every backend must do, as named checks. They see the backend's own claims, before any confirmation."""

from collections.abc import Sized
from itertools import product

from hypothesis import HealthCheck, Phase, given, settings

from rewardsmith.core.runtime.deadline import Deadline, TimeUp, interruptible, within
from rewardsmith.solvers.backends.exact import Exact
from rewardsmith.solvers.registry import resolve
from rewardsmith.solvers.system import Backend, Feasible, Infeasible, Outcome, System, Unknown
from rewardsmith.testing._probes import Probe, hard_system, probes
from rewardsmith.testing._systems import systems

_LONG = 30  # The most rows of a long random system.
_BRIEF = 0.3  # Seconds that a backend gets for a system that it cannot finish.
_GRACE = 4  # Seconds by which it may overrun that deadline.
_PATIENCE = 20  # Seconds that it gets for any other system.


class BackendFault(AssertionError):
    """This error means that a backend broke the protocol. It names the check, the likely cause and the system."""


def check_backend(backend: str | Backend, examples: int = 100) -> None:
    """Raise `BackendFault` unless the backend answers correctly and keeps to a deadline.

    It is tried on fixed systems and on seeded random ones, of each kind that it takes.
    """
    engine = resolve(backend)
    decided: list[bool] = []

    def run(finite: bool, low: int, high: int, rows: int) -> None:
        @settings(
            max_examples=examples if rows < _LONG else examples // 4 + 1,
            derandomize=True,
            database=None,
            deadline=None,
            phases=[Phase.generate],
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
        )
        @given(systems(finite, low, high, max_rows=rows))
        def check(system: System) -> None:
            if engine.refuses(system) is None:
                decided.append(_check(engine, Probe(system, _solvable(system), "is there an epsilon or a float?")))

        check()

    for finite in (True, False):
        for shape in ((1, 3, 6), (24, 200, 6), (1, 8, _LONG)):
            run(finite, *shape)
        decided += [_check(engine, probe) for probe in probes(finite) if engine.refuses(probe.system) is None]
        if engine.refuses(hard := hard_system(finite)) is None:
            _check_deadline(engine, hard)
    if not any(decided):
        raise BackendFault(f"{engine.name} fails 'decides something': it refused or left unknown every system")


def _fault(engine: Backend, system: System, check: str, cause: str) -> BackendFault:
    return BackendFault(f"{engine.name} fails '{check}': {cause}\n{system!r}")


def _solved(engine: Backend, system: System, deadline: Deadline) -> Outcome:
    copy = System(list(system.domains), [row._replace(terms=dict(row.terms)) for row in system.rows])
    try:
        outcome = engine.solve(copy, deadline)
    except Exception as error:
        raise _fault(engine, system, "returns an outcome", f"it raises {error!r}; return Unknown, or refuse") from error
    if not isinstance(outcome, Feasible | Infeasible | Unknown):
        raise _fault(engine, system, "returns an outcome", f"expected Feasible, Infeasible or Unknown, not {outcome!r}")
    if copy != system:
        raise _fault(engine, system, "leaves the system alone", "it changes the rows or domains; work on a copy")
    return outcome


def _check(engine: Backend, probe: Probe) -> bool:
    """Check the backend on a probe, with time and with none left, and return whether it reached a verdict."""
    outcome = _solved(engine, probe.system, Deadline.after(_PATIENCE))
    _judge(engine, outcome, probe, "no means no", f"it calls a solvable system infeasible; {probe.suspicion}")
    late = _solved(engine, probe.system, Deadline.after(0))
    _judge(engine, late, probe, "a time-out is unknown", "past its deadline it answers Infeasible")
    return not isinstance(outcome, Unknown)


def _check_deadline(engine: Backend, system: System) -> None:
    """Check that the backend stops soon after its deadline on a hard system.

    One that does not stop is left running, on a thread that ends with the program.
    """
    try:
        with within(Deadline.after(_BRIEF + _GRACE)):
            outcome = interruptible(lambda: _solved(engine, system, Deadline.after(_BRIEF)))
    except TimeUp:
        cause = f"{_GRACE} s past its deadline it was still at work; watch `deadline.expired` or `remaining`"
        raise _fault(engine, system, "keeps to its deadline", cause) from None
    _judge(
        engine,
        outcome,
        Probe(system, True, ""),
        "a time-out is unknown",
        "when its time runs out it answers Infeasible",
    )


def _judge(engine: Backend, outcome: Outcome, probe: Probe, *false_no: str) -> None:
    """Raise `BackendFault` if the outcome is wrong. `false_no` is the check and the cause to name for a false "no"."""
    system = probe.system
    if isinstance(outcome, Feasible) and not (isinstance(outcome.point, Sized) and system.admits(outcome.point)):
        cause = f"its point is no exact solution; is there a float, a tolerance or a dropped row, or {probe.suspicion}"
        raise _fault(engine, system, "points are exact", cause)
    if isinstance(outcome, Infeasible) and probe.solvable:
        raise _fault(engine, system, *false_no)
    if (
        isinstance(outcome, Infeasible)
        and outcome.multipliers is not None
        and not system.refuted_by(outcome.multipliers)
    ):
        cause = "its multipliers do not add up to a contradiction; leave them out if unsure"
        raise _fault(engine, system, "multipliers refute", cause)


def _solvable(system: System) -> bool:
    if system.finite:
        return any(map(system.admits, product(*(domain.values or () for domain in system.domains))))
    outcome = Exact(guidance=False).solve(system, Deadline())
    return isinstance(outcome, Feasible) and system.admits(outcome.point)
