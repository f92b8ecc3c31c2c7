"""What an optimal agent does about a goal, in the user's words."""

from collections.abc import Sequence
from fractions import Fraction

from rewardsmith.core.errors import listing
from rewardsmith.core.exact.rationals import brief
from rewardsmith.mdp.indexing import Numbering
from rewardsmith.tasks.goals.diagnosis import Farm, Outcome
from rewardsmith.tasks.goals.reach_avoid import GoalSpecification

_RUN = 12  # The most steps of a run that are shown.


def chance_texts(*chances: Fraction | float) -> list[str]:
    """Return the probabilities as text, to three places or as many more as tell them from each other, 0 and 1."""
    distinct = {0, 1, *chances}
    for places in range(3, 13):
        if len({round(chance, places) for chance in distinct}) == len(distinct):
            return [f"{float(chance):.{places}f}".rstrip("0").rstrip(".") for chance in chances]
    return [f"1 - {brief(1 - Fraction(x))}" if 0.99 < x < 1 else brief(Fraction(x)) for x in chances]


def aim(specification: GoalSpecification) -> str:
    """Return the words for what counts as success, to follow "reaches"."""
    task = specification.task
    target = task.reach if isinstance(task.reach, str) else listing(task.reach, 3) or "nowhere"
    return target + ("" if task.within is None else f" within {task.within} steps")


def headline(outcome: Outcome) -> str:
    """Return a sentence that compares an optimal agent's probability of success with the best possible."""
    specification = outcome.specification
    chance, best, needed = chance_texts(outcome.chance, specification.best_chance, specification.needed)
    if not specification.best_chance:
        so = "" if specification.task.chance else ", so every policy is as good as any"
        return f"The goal cannot be reached: no agent reaches {aim(specification)}{so}."
    asked = "" if specification.task.chance is None else f"the goal asks for {needed}, and "
    pace = ""
    if specification.task.prefer and outcome.chance == specification.best_chance:
        pace = ", but not as fast as it could" if outcome.fails else ", as fast as it can"
    if outcome.chance == specification.best_chance and not asked:
        return f"An optimal agent reaches {aim(specification)} with chance {chance}, the best possible{pace}."
    return f"An optimal agent reaches {aim(specification)} with chance {chance}; {asked}the best possible is {best}."


def story(outcome: Outcome, time_limit: int | None) -> list[str]:
    """Return the sentences that tell what an optimal agent does, and where it goes wrong."""
    numbering = outcome.specification.mdp.numbering
    lines = [headline(outcome)]
    if outcome.missteps:
        lines.append(f"Where it goes wrong: {_missteps_text(outcome)}.")
    if outcome.fails and outcome.stall and (outcome.loop is None or outcome.loop.policy != outcome.stall):
        lines.append(f"It can stay for ever among {listing(map(numbering.shown_state, sorted(outcome.stall)), 6)}.")
    if outcome.fails and len(outcome.run) > 1:
        kind = "run" if outcome.run[-1] in outcome.specification.reach else "way to fail"
        lines.append(f"Its likeliest {kind}: {_run_text(outcome)}.")
    if outcome.loop is not None:
        lines.append(f"It can farm {loop_text(numbering, outcome.loop)}.")
    if time_limit is not None and time_limit != outcome.specification.task.within and outcome.chance:
        least, best = chance_texts(*(round(chance, 9) for chance in outcome.in_time(time_limit)))
        other = "the best possible" if least == best else f"and a hastier agent's can be {best}"
        lines.append(f"Episodes are cut at {time_limit} steps. Within those its chance is {least}, {other}.")
    return lines


def _missteps_text(outcome: Outcome) -> str:
    numbering = outcome.specification.mdp.numbering
    steps = [
        f"in {numbering.shown_state(s)} it takes {numbering.shown_action(outcome.policy[s])}, "
        f"not {' or '.join(map(numbering.shown_action, right))}"
        for s, right in outcome.missteps.items()
    ]
    return "; ".join(steps if len(steps) <= 3 else [*steps[:2], f"and in {len(steps) - 2} more states"])


def loop_text(numbering: Numbering, loop: Farm) -> str:
    earns = f"earns {brief(loop.reward)} a step" if loop.reward else "costs nothing"
    return f"a loop that {earns}: {listing(map(numbering.label, loop.policy.values()), 6)}"


def _run_text(outcome: Outcome) -> str:
    numbering = outcome.specification.mdp.numbering

    def step(s: int) -> str:
        action = numbering.action_of[outcome.policy[s]]
        return f"{numbering.states[s]} -{numbering.action_words.get(action, action)}->"

    steps: Sequence[str] = list(map(step, outcome.run[:-1]))
    if len(steps) > _RUN:
        steps = [*steps[: _RUN // 2], f"({len(steps) - _RUN} more steps)", *steps[-_RUN // 2 :]]
    ending = ", and round from there" if outcome.run[-1] in outcome.stall else ""
    return " ".join([*steps, numbering.shown_state(outcome.run[-1])]) + ending
