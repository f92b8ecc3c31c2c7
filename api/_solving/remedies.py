"""After a "no": the small changes to the problem under which there is a reward. Each is found by designing one."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from rewardsmith._problem import Problem
from rewardsmith.core.errors import InputError
from rewardsmith.core.runtime.deadline import Deadline, TimeUp, within
from rewardsmith.core.runtime.stats import tallying
from rewardsmith.proofs.checked import CheckedReward
from rewardsmith.rewards.reward import RewardClass
from rewardsmith.search.answer import any_answer
from rewardsmith.search.loop.session import Session

_SECONDS = 2  # Seconds for each kind of remedy. A hint is not worth a long search.
_DISCOUNTS = [1 - Fraction(1, 10**power) for power in (1, 2, 3, 4, 6)]  # The discounts to try, from 0.9 to 0.999999.


def remedies(problem: Problem) -> list[str]:
    """Return a sentence for each kind of change, to the discount or the class, that is found to allow a reward."""
    found = [_first_that_works(_richer_classes(problem))]
    if not problem._instance.rule.is_convex:  # Other tasks often name their policies by a discount.
        found.insert(0, _first_that_works(_higher_discounts(problem)))
    return [f"{change} can do it." for change in found if change]


def _first_that_works(changes: Iterator[tuple[str, Problem]]) -> str | None:
    """Return the description of the first changed problem that is found in time to be realizable, or None."""
    with suppress(TimeUp, InputError), within(Deadline.after(_SECONDS)), tallying():
        for change, changed in changes:
            if isinstance(
                any_answer(changed._instance, Session("auto", changed._instance, proves=False)), CheckedReward
            ):
                return change
    return None


def _higher_discounts(problem: Problem) -> Iterator[tuple[str, Problem]]:
    highest = max(each.discount for each in problem.environments)
    for discount in (each for each in _DISCOUNTS if each > highest):
        yield f"At a higher discount, {float(discount)}, such a reward", problem._with_discount(discount)


def _richer_classes(problem: Problem) -> Iterator[tuple[str, Problem]]:
    """Yield the problem with ever richer reward classes, each after its description.

    In one environment, a reward of transitions can do no more than one of states and actions.
    """
    own = problem.reward
    task = problem._in_names()[0]
    is_free = replace(own, loops=None) == RewardClass(own.of)
    chain = [*[own.of] * (not is_free), *["state_action"] * (own.of in ("state", "next_state"))]
    chain += ["transition"] * (own.of != "transition" and len(problem.environments) > 1)
    limits = " or ".join(key for key in ("features", "values", "bounds") if getattr(own, key) is not None)
    if own.features is not None and own.values is not None:
        yield "The same features with real weights", Problem(problem.environments, task, replace(own, values=None))
    for of in chain:
        change = f"A reward with `of: {of}`" + (f" and no {limits}" if limits else "")
        yield change, Problem(problem.environments, task, RewardClass(of, loops=own.loops))
