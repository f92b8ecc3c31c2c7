"""Where every task begins. A convex one is decided by its rows; a goal or `only` needs a search among behaviours."""

from rewardsmith.proofs.checked import CheckedReward
from rewardsmith.search.convex.decide import decide
from rewardsmith.search.goals.decide import search_behaviours
from rewardsmith.search.goals.simplify import simplest
from rewardsmith.search.loop.session import Engine
from rewardsmith.search.loop.verdicts import Verdict
from rewardsmith.tasks.instance import Model
from rewardsmith.tasks.specification import OnlyRule
from rewardsmith.tasks.task import Rule


def answer(model: Model[Rule], engine: Engine) -> Verdict:
    verdict = any_answer(model, engine)
    if isinstance(verdict, CheckedReward) and not model.rule.is_convex:
        return simplest(verdict, engine.notes)
    return verdict


def any_answer(model: Model[Rule], engine: Engine) -> Verdict:
    """With no care for how the weights look."""
    if not isinstance(model.rule, OnlyRule):
        return decide(model, engine)
    with engine.inner_steps(proves=True):  # The cases are the search itself.
        return search_behaviours(model, engine)  # type: ignore[arg-type]
