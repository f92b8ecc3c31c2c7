"""The audit of a reward against a goal."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from rewardsmith._checking.deferred import precision_for
from rewardsmith._checking.findings import Violation
from rewardsmith._checking.naming import deviations_by_name, loop_by_name, prefix_of, valueless_loops
from rewardsmith._text.goal import headline, pace_warnings, story
from rewardsmith.core.parsing import Frozen
from rewardsmith.rewards.unknowns import Weights
from rewardsmith.tasks.goals.diagnosis import Farm, Outcome
from rewardsmith.tasks.goals.proxy import earnings
from rewardsmith.tasks.goals.rule import GoalRule


def goal_findings(
    rule: GoalRule,
    weights: Weights,
    valueless: Mapping[int, Farm],
    limits: Sequence[int | None],
    tolerance: Fraction | None,
) -> dict[str, Any]:
    """Return the fields of the audit of these weights.

    `valueless` maps each environment where policies have no values to a loop that does not lose. `limits` has each
    environment's time limit.
    """
    outcomes = {
        e: Outcome(specification, rule.space.paid(e, weights), precision_for(tolerance))
        for e, specification in enumerate(rule.specifications)
        if e not in valueless
    }
    violations = [_shortfall(rule, e, outcome, tolerance) for e, outcome in outcomes.items() if outcome.fails]
    violations = sorted([*violations, *valueless_loops(rule, valueless)], key=lambda each: each.environment)
    told = violations[0].environment if violations else 0
    found: dict[str, Any] = {"best_chance": rule.specifications[told].best_chance}
    lines = []
    if (outcome := outcomes.get(told)) is not None:
        lines = [f"In environment {told + 1}:"] if rule.environments > 1 else []
        lines += story(outcome, earnings(rule.space, weights, outcome) if outcome.fails else [], limits[told])
        found |= {"chance": outcome.chance, "steps": outcome.steps, "fastest_steps": outcome.fastest_steps}
    for e, other in outcomes.items():
        if e != told and not other.fails and not other.specification.best_chance.high:
            lines.append(f"In environment {e + 1} no run can succeed.")
    untold = violations if outcome is None else violations[1:]
    lines += [each.message[0].upper() + each.message[1:] + "." for each in untold]
    warnings = ([prefix_of(rule, e) + text for text in pace_warnings(own, limits[e])] for e, own in outcomes.items())
    loops = ((e, valueless.get(e) or outcomes[e].loop) for e in (told, *range(rule.environments)))
    return (found if tolerance is None else _to_within(found, tolerance)) | {
        "realizes": not violations,
        "violations": tuple(violations),
        "optimal_policies_acceptable": not violations,
        "loop": next((loop_by_name(rule, e, loop) for e, loop in loops if loop), None),
        "story": tuple(lines),
        "notes": next(filter(None, warnings), []),
    }


def _to_within(found: dict[str, Any], tolerance: Fraction) -> dict[str, Any]:
    """Return the fields with short numbers for the chances, and with a `chance_error` that covers both."""
    near = {key: found[key].near(tolerance) for key in ("chance", "best_chance") if key in found}
    error = max(error for _, error in near.values())
    return found | {key: value for key, (value, _) in near.items()} | {"chance_error": error}


def _shortfall(rule: GoalRule, e: int, outcome: Outcome, tolerance: Fraction | None) -> Violation:
    """Return the violation for an optimal policy that falls short of the goal in environment `e`."""
    sentence = headline(outcome)
    missing = outcome.specification.needed.less(outcome.chance)
    gap: Any
    gap, error = (missing, None) if tolerance is None else missing.near(3 * tolerance)
    return Violation(
        kind="unacceptable_optimal",
        environment=e,
        message=prefix_of(rule, e) + sentence[0].lower() + sentence[1:-1],
        gap=gap,
        gap_error=error or None,
        policy=Frozen(rule.numbering.names(outcome.policy)),
        deviations=deviations_by_name(rule.numbering, outcome.missteps),
    )
