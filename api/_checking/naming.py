"""The parts of an audit that all kinds of task share, in the user's names."""

from collections.abc import Mapping

from rewardsmith._checking.findings import Loop, Violation
from rewardsmith._text.goal import loop_text
from rewardsmith.core.parsing import Frozen
from rewardsmith.mdp.indexing import Choices, Numbering
from rewardsmith.tasks.goals.diagnosis import Farm
from rewardsmith.tasks.task import Rule


def prefix_of(rule: Rule, e: int) -> str:
    """Return the words that name environment `e` in a message, which are empty if it is the only one."""
    return f"environment {e + 1}: " if rule.environments > 1 else ""


def loop_by_name(rule: Rule, e: int, loop: Farm) -> Loop:
    return Loop(environment=e, policy=Frozen(rule.numbering_of(e).loop_names(loop.policy)), reward=loop.reward)


def deviations_by_name(numbering: Numbering, right: Choices) -> Mapping[str, tuple[str, ...]]:
    return Frozen({numbering.states[s]: tuple(numbering.action_of[k] for k in pairs) for s, pairs in right.items()})


def valueless_loops(rule: Rule, loops: Mapping[int, Farm]) -> list[Violation]:
    """Return the violations of a reward that gives no values at discount 1, since these loops do not lose."""
    violations = []
    for e, loop in loops.items():
        message = f"at discount 1 every loop must lose, but there is {loop_text(rule.numbering_of(e), loop)}"
        policy = loop_by_name(rule, e, loop).policy
        violations.append(
            Violation(kind="loop", environment=e, message=prefix_of(rule, e) + message, gap=loop.reward, policy=policy)
        )
    return violations
