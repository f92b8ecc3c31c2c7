"""`design`: a reward that realizes a task, or a proof that none does."""

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any

from rewardsmith._design.dropping import DEFAULT_SECONDS, fewest_dropped
from rewardsmith._design.engine import Engine, Exhausted, Realized, Refuted, Verdict
from rewardsmith._design.objectives import Best, margin_kind, nearest, widest
from rewardsmith._design.report import report
from rewardsmith._design.search import decide
from rewardsmith._formats.certificates import write_certificate
from rewardsmith._problem import Problem, as_problem
from rewardsmith._result import Result, Status
from rewardsmith.core.deadline import Deadline, TimeUp, within
from rewardsmith.core.errors import InputError, InternalError
from rewardsmith.core.names import Frozen, keyword
from rewardsmith.core.numbers import ONE, ZERO, Number, brief, exact
from rewardsmith.proofs.certificates import Margin, Twin
from rewardsmith.proofs.memory import machine_realizes
from rewardsmith.proofs.realization import realizes
from rewardsmith.proofs.refutation import ceiling
from rewardsmith.reductions.memory import OutOfReach, check_buildable, impossibility, machine_for
from rewardsmith.solvers.system import Backend, Unknown
from rewardsmith.tasks.acceptable import SoapRule
from rewardsmith.tasks.model import Model
from rewardsmith.tasks.orders import Order
from rewardsmith.tasks.space import Weights

OBJECTIVES = ("margin", "action-gap", "sparse")


def design(
    problem: Problem,
    backend: str | Backend = "auto",
    time_limit: float | None = None,
    *,
    objective: str | None = None,
    margin: Number | None = None,
    memory: bool = False,
    drop_conflicts: bool = False,
) -> Result:
    """Find a reward that realizes the task, or show that there is none. Past `time_limit` seconds it is unknown.

    `objective` picks among the rewards that do: "margin" or "action-gap" for the widest gap within [-1, 1], or
    "sparse" for the least L1 norm at `margin` (default 1). With `memory`, an equal SOAP that no Markov reward
    realizes gets a reward machine. With `drop_conflicts`, an order gives up as few lines as can be found.
    """
    model = as_problem(problem)._model
    goal = None if objective is None else keyword(objective, "objective", OBJECTIVES)
    _check_options(model, goal, margin, memory, drop_conflicts)
    engine = Engine(backend, model.space)
    engine.notes += problem.notes
    engine.maps = problem._maps
    seconds = DEFAULT_SECONDS if drop_conflicts and time_limit is None else time_limit
    try:
        with within(Deadline.after(seconds)):
            if drop_conflicts:
                return without_conflicts(model, engine)
            verdict = decide(model, engine)
            if isinstance(verdict, Refuted | Exhausted) and _may_remember(model):
                return _with_memory(model, engine) if memory else _with_hint(model, engine, verdict)
            if not isinstance(verdict, Realized) or goal is None:
                return report(model, engine, verdict)
            if goal == "sparse":
                size = None if margin is None else read_margin(margin)
                return closest(model, engine, [ZERO] * model.space.size, verdict.weights, "sparse", size, ONE)
            return _widest(model, engine, goal, verdict.weights)
    except TimeUp as late:
        return report(model, engine, Unknown(str(late)))


def read_margin(margin: Number) -> Fraction:
    if (size := exact(margin, "margin")) <= 0:
        raise InputError("margin: must be above 0, since a strict task has no nearest reward without one")
    return size


def _may_remember(model: Model) -> bool:
    return isinstance(model.rule, SoapRule) and model.rule.equal


def _check_options(model: Model, goal: str | None, margin: Number | None, memory: bool, drop_conflicts: bool) -> None:
    if (goal is not None) + memory + drop_conflicts > 1:
        raise InputError("choose one of objective, memory and drop-conflicts")
    if margin is not None and goal != "sparse":
        raise InputError("margin: only the objective `sparse` takes one")
    if memory and not _may_remember(model):
        raise InputError("--memory covers only SOAPs with the `equal` criterion, and this task is not one")
    if goal == "action-gap" and not _may_remember(model):
        raise InputError("objective: `action-gap` is for SOAPs with the `equal` criterion; use `margin`")
    if goal == "margin" and margin_kind(model) == "action":
        raise InputError("objective: `margin` is for orders and literal SOAPs; here use `action-gap`")


def _widest(model: Model, engine: Engine, goal: str, known: Weights) -> Result:
    if (best := widest(model, engine, "value" if goal == "margin" else "action", known)) is None:
        engine.notes.append("nothing in the task is strict, so there is no gap to widen")
        return report(model, engine, Realized(known))
    margin, more = Margin("value" if goal == "margin" else "action", best.value), dict[str, Any]()
    if best.bound is not None:
        found = ceiling(model.within_unit_box(), best.bound, margin.kind)
        if found is None or not found.strict or found.most != found.strict * best.value:
            raise InternalError("the checker rejects the bound on a margin")
        more["certificate"] = write_certificate(best.bound, model.layout)
    return _report_best(model, engine, best, goal, margin, **more)


def closest(
    model: Model, engine: Engine, given: Weights, known: Weights, goal: str, size: Fraction | None, default: Fraction
) -> Result:
    """The reward nearest to `given`. A default margin that nothing meets shrinks to one that `known` does."""
    margin, norm = Margin(margin_kind(model), size or default), "max" if goal == "max" else "l1"
    best = nearest(model, engine, given, margin, norm)
    if size is None and isinstance(best, Refuted | Exhausted):
        while not realizes(model, known, margin):
            margin = margin._replace(size=margin.size / 10)
        engine.notes.append(f"no reward has the default margin of {brief(default)}, so it is {brief(margin.size)}")
        best = nearest(model, engine, given, margin, norm)
    return (
        _report_best(model, engine, best, goal, margin)
        if isinstance(best, Best)
        else report(model, engine, best, margin)
    )


def _report_best(model: Model, engine: Engine, best: Best, goal: str, margin: Margin, **more: Any) -> Result:
    if not model.space.finite and engine.name != "exact":
        engine.notes.append(f"{engine.name} decided the task, and exact found the optimum")
    more |= {"objective": goal, "objective_value": best.value, "optimal": best.optimal}
    return report(model, engine, Realized(best.weights), margin, **more)


def without_conflicts(model: Model, engine: Engine) -> Result:
    weights, dropped, least = fewest_dropped(model, engine)
    lines = Frozen({line: model.rule.lines[line] for line in sorted(dropped) if isinstance(model.rule, Order)})
    return report(model, engine, Realized(weights), dropped=lines, objective="drop-conflicts", optimal=least)


def _with_memory(model: Model, engine: Engine) -> Result:
    assert isinstance(model.rule, SoapRule)
    if (certificate := impossibility(model.rule)) is not None:
        return report(model, engine, Refuted(certificate))
    try:
        machine = machine_for(model.rule)
    except OutOfReach as limit:
        return report(model, engine, Unknown(f"no Markov reward realizes the task, and {limit}"))
    if not machine_realizes(model, machine):
        raise InternalError("the checker rejects a reward machine")
    notes = (*engine.notes, "no reward in the class realizes the task; the machine pays 0 or -1, whatever the class")
    return Result(
        status=Status.REALIZABLE, backend=engine.name, proof="checked", machine=machine, notes=notes, maps=engine.maps
    )


def _with_hint(model: Model, engine: Engine, verdict: Verdict) -> Result:
    assert isinstance(model.rule, SoapRule)
    result = report(model, engine, verdict)
    if not (isinstance(verdict, Refuted) and isinstance(verdict.certificate, Twin)):
        with suppress(TimeUp, OutOfReach), within(Deadline.after(1)):  # A hint is not worth a long search.
            check_buildable(model.rule)
            if impossibility(model.rule) is None:
                return replace(
                    result, explanation=(*result.explanation, "A reward with memory can do it: try --memory.")
                )
    return result
