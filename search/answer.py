"""Every search for a reward begins here.

A convex task is decided by its linear rows. A goal or an `only` SOAP needs a search among behaviours.
"""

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
    """Return the verdict on an instance. If the task is not convex, simplify the weights of the reward found."""
    verdict = any_answer(instance, session)
    if isinstance(verdict, CheckedReward) and not instance.rule.is_convex:
        return simplest(verdict, session.notes)
    return verdict


def any_answer(instance: Instance[Rule], session: Session) -> Verdict:
    """Return the verdict on an instance, without the simplification of weights that `answer` adds."""
    if not isinstance(instance.rule, SpecificationRule):
        return decide(instance, session)
    with session.inner_steps(proves=True):  # The cases make up the answer, so each needs its proof.
        return search_behaviours(instance, session)  # type: ignore[arg-type]
