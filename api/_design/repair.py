"""`repair`: the nearest reward that realizes the task."""

from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction

from rewardsmith._design.conversion import matching
from rewardsmith._design.design import closest, read_margin
from rewardsmith._design.engine import Engine, Realized
from rewardsmith._design.objectives import margin_kind
from rewardsmith._design.report import report
from rewardsmith._design.search import decide
from rewardsmith._problem import Problem, as_problem
from rewardsmith._result import Change, Result, RewardLike, as_reward
from rewardsmith.core.deadline import Deadline, TimeUp, within
from rewardsmith.core.errors import InputError, listing
from rewardsmith.core.names import Frozen, keyword, listed, name
from rewardsmith.core.numbers import ZERO, Number
from rewardsmith.proofs.certificates import Margin
from rewardsmith.proofs.realization import realizes
from rewardsmith.solvers.system import Backend, Unknown
from rewardsmith.tasks.space import RewardSpace, Weights

DEFAULT_MARGIN = Fraction(1, 100)


def repair(
    problem: Problem,
    reward: RewardLike,
    *,
    norm: str = "l1",
    margin: Number | None = None,
    pin: Iterable[str] = (),
    backend: str | Backend = "auto",
    time_limit: float | None = None,
) -> Result:
    """The reward of the problem's class that is nearest in the "l1" or "max" norm and meets the margin.

    Without `margin`, a reward that already realizes the task is left alone, and any other gets 1/100.
    `pin` names terms that must not change: features, entries such as "home.walk", or whole states.
    """
    model = as_problem(problem)._model
    space, goal, size = (
        model.space,
        keyword(norm, "norm", ("l1", "max")),
        None if margin is None else read_margin(margin),
    )
    given, notes = _in_class(space, reward)
    pins = {
        j: given[j]
        for key in ([pin] if isinstance(pin, str) else listed(pin, "pin", "names"))
        for j in space.terms(name(key, "pin"), "pin")
    }
    model, engine = model.pinned(pins), Engine(backend, space)
    engine.notes += [*problem.notes, *notes]
    engine.maps = problem._maps
    asked = None if size is None else Margin(margin_kind(model), size)
    try:
        with within(Deadline.after(time_limit)):
            if realizes(model, given, asked):
                result = report(
                    model, engine, Realized(given), asked, objective=goal, objective_value=ZERO, optimal=True
                )
            elif isinstance(verdict := decide(model, engine), Realized):
                result = closest(model, engine, given, verdict.weights, goal, size, DEFAULT_MARGIN)
            else:
                result = report(model, engine, verdict)
    except TimeUp as late:
        return report(model, engine, Unknown(str(late)))
    if pins:
        result = replace(result, pinned=Frozen({space.label(j): value for j, value in pins.items()}))
    if result.reward is None:
        return result
    pairs = enumerate(zip(given, space.locate(result.reward)[1]))
    return replace(result, changes=tuple(Change(space.label(j), old, new) for j, (old, new) in pairs if old != new))


def _in_class(space: RewardSpace, reward: RewardLike) -> tuple[Weights, list[str]]:
    own, weights = space.locate(as_reward(reward))
    if own is space or (own.of == space.of and space.features is None):
        return weights, [] if own is space else own.notes
    kind = "weights over the features" if space.features is not None else f"a reward of {space.of}"
    if isinstance(found := matching(space, own, weights), dict):
        clash = listing(space.layout.label(pair) for _, pair in found)
        raise InputError(f"reward: it cannot be written as {kind} (see {clash}); set the problem's `of` to {own.of}")
    return found, [*own.notes, f"the reward was first rewritten as {kind}, with the same expected rewards"]
