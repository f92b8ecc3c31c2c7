"""Where every task begins. A convex one is decided by its rows; a goal or `only` needs a search among behaviours."""

from rewardsmith.proofs.checked import CheckedReward
from rewardsmith.search.convex.decide import decide
from rewardsmith.search.goals.decide import search_behaviours
from rewardsmith.search.goals.simplify import simplest
from rewardsmith.search.loop.session import Session
from rewardsmith.search.loop.verdicts import Verdict
from rewardsmith.tasks.instance import Instance
from rewardsmith.tasks.specification import SpecificationRule
from rewardsmith.tasks.task import Rule


def answer(instance: Instance[Rule], session: Session) -> Verdict:
    verdict = any_answer(instance, session)
    if isinstance(verdict, CheckedReward) and not instance.rule.is_convex:
        return simplest(verdict, session.notes)
    return verdict


def any_answer(instance: Instance[Rule], session: Session) -> Verdict:
    """With no care for how the weights look."""
    if not isinstance(instance.rule, SpecificationRule):
        return decide(instance, session)
    with session.inner_steps(proves=True):  # The cases are the search itself.
        return search_behaviours(instance, session)  # type: ignore[arg-type]
