"""`design`: a reward that realizes a task, or a proof that none does."""

from dataclasses import replace
from fractions import Fraction
from typing import Any

from rewardsmith._problem import Problem, as_problem
from rewardsmith._report import Reporter
from rewardsmith._result import Result
from rewardsmith.core.deadline import Deadline, TimeUp, within
from rewardsmith.core.errors import InputError
from rewardsmith.core.names import keyword
from rewardsmith.core.numbers import ONE, ZERO, Number, exact
from rewardsmith.formats.results import WIDEST
from rewardsmith.proofs.checked import CheckedReward
from rewardsmith.search.best import Best
from rewardsmith.search.deciding import decide
from rewardsmith.search.dropping import DEFAULT_SECONDS, fewest_dropped
from rewardsmith.search.engine import Engine
from rewardsmith.search.memory import find_machine, memory_would_help
from rewardsmith.search.nearest import NearestSearch
from rewardsmith.search.verdicts import Exhausted, Refuted
from rewardsmith.search.widest import widest
from rewardsmith.solvers.system import Backend, Unknown
from rewardsmith.tasks.model import Model, Target
from rewardsmith.tasks.rule import Rule


def design(
    problem: Problem,
    backend: str | Backend = "auto",
    time_limit: float | None = None,
    *,
    objective: str | None = None,
    margin: Number | None = None,
    memory: bool = False,
    drop_conflicts: bool = False,
    tolerance: Number | None = None,
    prove: bool = True,
) -> Result:
    """Find a reward that realizes the task, or show that there is none. Past `time_limit` seconds it is unknown.

    `objective` picks among the rewards that do: "margin" or "action-gap" for the widest gap within [-1, 1], or
    "sparse" for the least L1 norm at `margin` (default 1). With a `tolerance`, the search may stop once a proved
    `bound` is within that share of the objective's value. With `memory`, an equal SOAP that no Markov reward realizes
    gets a reward machine. With `drop_conflicts`, an order gives up as few lines as can be found. Without `prove`, a
    "no" that is due only to finite values rests on the solver.
    """
    model = as_problem(problem)._model
    if objective is not None:
        objective = keyword(objective, "objective", [*WIDEST, "sparse"])
    _check_options(model.rule, objective, margin, memory, drop_conflicts)
    margin_size = read_margin(margin)
    share = read_tolerance(tolerance)
    engine = Engine(backend, model, prove)
    report = Reporter(engine, problem.notes, problem._maps)
    try:
        with within(Deadline.after(DEFAULT_SECONDS if drop_conflicts and time_limit is None else time_limit)):
            if drop_conflicts:
                return report.compromise(fewest_dropped(model, engine))
            verdict = decide(model, engine)
            if isinstance(verdict, Refuted | Exhausted) and model.rule.is_equal_soap:
                return _beyond_markov(model, verdict, memory, report)
            if not isinstance(verdict, CheckedReward) or objective is None:
                return report.verdict(model, verdict)
            if objective == "sparse":
                search = NearestSearch(verdict, Target([ZERO] * model.space.size, "l1"), engine, share)
                return report_nearest(search, margin_size, ONE, objective, report)
            return _report_widest(verdict, objective, share, report)
    except TimeUp as late:
        return report.verdict(model, Unknown(str(late)))


def read_margin(margin: Number | None) -> Fraction | None:
    if margin is None:
        return None
    if (size := exact(margin, "margin")) <= 0:
        raise InputError("margin: must be above 0, since a strict task has no nearest reward without one")
    return size


def read_tolerance(tolerance: Number | None) -> Fraction | None:
    """0 asks for the exact optimum, as no tolerance does."""
    if tolerance is not None and exact(tolerance, "tolerance") < 0:
        raise InputError("tolerance: must be 0 or more, such as 1e-6")
    return None if tolerance is None else exact(tolerance, "tolerance") or None


def _check_options(rule: Rule, objective: str | None, margin: Number | None, memory: bool, drop: bool) -> None:
    if (objective is not None) + memory + drop > 1:
        raise InputError("choose one of objective, memory and drop-conflicts")
    if margin is not None and objective != "sparse":
        raise InputError("margin: only the objective `sparse` takes one")
    if memory and not rule.is_equal_soap:
        raise InputError("--memory covers only SOAPs with the `equal` criterion, and this task is not one")
    if objective == "action-gap" and not rule.is_equal_soap:
        raise InputError("objective: `action-gap` is for SOAPs with the `equal` criterion; use `margin`")
    if objective == "margin" and rule.margin_kinds[0] != "value":
        raise InputError("objective: `margin` is for orders and literal SOAPs; here use `action-gap`")


def _beyond_markov(model: Model[Any], verdict: Refuted | Exhausted, memory: bool, report: Reporter) -> Result:
    """A reward machine if one is wanted; otherwise the "no", with a hint where a machine would do."""
    if memory:
        return report.verdict(model, find_machine(model))
    result = report.verdict(model, verdict)
    if not memory_would_help(model):
        return result
    return replace(result, explanation=(*result.explanation, "A reward with memory can do it: try --memory."))


def _report_widest(known: CheckedReward, objective: str, tolerance: Fraction | None, report: Reporter) -> Result:
    if (best := widest(known, WIDEST[objective], report.engine, tolerance)) is None:
        report.engine.notes.append("nothing in the task is strict, so there is no gap to widen")
        return report.verdict(known.model, known)
    return report.best(best, objective)


def report_nearest(
    search: NearestSearch, size: Fraction | None, default: Fraction, objective: str, report: Reporter
) -> Result:
    """The reward nearest to the target, at a margin of this `size` or else the `default` one."""
    model, found = search.by_default(default) if size is None else search.at(size)
    return report.best(found, objective) if isinstance(found, Best) else report.verdict(model, found)
