"""`audit`: does this reward realize the task, and if not, what goes wrong?"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, assert_never

from rewardsmith._problem import Problem, as_problem
from rewardsmith._result import RewardLike, as_reward
from rewardsmith.core.errors import InternalError, listing, printable
from rewardsmith.core.names import Frozen
from rewardsmith.core.numbers import brief, text
from rewardsmith.formats.sections import FORMAT
from rewardsmith.mdp.numbering import Numbering
from rewardsmith.proofs.checker import Misordered, Witness
from rewardsmith.proofs.kinds import checker_for
from rewardsmith.proofs.offenders import Offender
from rewardsmith.tasks.rule import Rule
from rewardsmith.tasks.unknowns import outside

_SHOWN = 10


@dataclass(frozen=True, kw_only=True)
class Violation:
    """One way in which a reward fails.

    `kind` is "order", "unacceptable_optimal", "unacceptable_not_worse" or the milder "acceptable_suboptimal".
    `gap` is the difference of start values. It is exact, unless the problem is so large that it has a `gap_error`.
    `deviations` maps each state where `policy` goes wrong to the actions that would be right.
    """

    kind: str
    environment: int
    message: str
    gap: Fraction
    line: str | None = None
    policy: Mapping[str, str] | None = None
    deviations: Mapping[str, tuple[str, ...]] | None = None
    gap_error: Fraction | None = None

    def to_dict(self) -> dict[str, Any]:
        deviations = None if self.deviations is None else {s: list(actions) for s, actions in self.deviations.items()}
        policy = None if self.policy is None else dict(self.policy)
        gaps = {"gap": text(self.gap), "gap_error": self.gap_error and text(self.gap_error)}
        parts = vars(self) | gaps | {"policy": policy, "deviations": deviations}
        return {key: part for key, part in parts.items() if part is not None}


@dataclass(frozen=True, kw_only=True)
class Audit:
    """`optimal_policies_acceptable` is None unless the task is a SOAP."""

    realizes: bool
    violations: tuple[Violation, ...]
    optimal_policies_acceptable: bool | None
    notes: tuple[str, ...] = field(default=())

    def to_dict(self) -> dict[str, Any]:
        parts = vars(self) | {"violations": [each.to_dict() for each in self.violations], "notes": list(self.notes)}
        return {"format": FORMAT} | {key: part for key, part in parts.items() if part is not None}

    def __str__(self) -> str:
        if self.realizes:
            return "The reward realizes the task."
        mild = ", though every optimal policy is acceptable" if self.optimal_policies_acceptable else ""
        lines = [f"The reward does not realize the task{mild}.", *(f"  {v.message}" for v in self.violations[:_SHOWN])]
        if len(self.violations) > _SHOWN:
            lines.append(f"  and {len(self.violations) - _SHOWN} more; --json lists them all")
        return "\n".join(map(printable, lines))


def audit(problem: Problem, reward: RewardLike) -> Audit:
    """Check a reward of any kind against the task, exactly."""
    model = as_problem(problem)._model
    home = model.rule.space
    space, weights = home.locate(as_reward(reward))
    notes = [*problem.notes, *(note for note in space.notes if space is not home)]
    is_in_class = space is home or (space.of == home.of and not home.columns)
    if is_in_class and (strays := list(outside(model.domains, weights))):
        notes.append(f"outside the problem's bounds or values: {listing(map(space.label, strays), 3)}")
    checker = checker_for(model if is_in_class else problem._model_over(space))
    rule = checker.rule
    violations: tuple[Violation, ...] = ()
    if any(checker.breaches(weights)):
        witnesses = ((e, witness) for e in range(rule.environments) for witness in checker.witnesses(e, weights))
        if not (violations := tuple(_violation(rule, e, witness) for e, witness in witnesses)):
            raise InternalError("the audit and the checker disagree")
    # An order calls no policy acceptable.
    acceptable = None if rule.droppable else all(each.kind != "unacceptable_optimal" for each in violations)
    return Audit(
        realizes=not violations, violations=violations, optimal_policies_acceptable=acceptable, notes=tuple(notes)
    )


def _violation(rule: Rule, e: int, witness: Witness) -> Violation:
    prefix = f"environment {e + 1}: " if rule.environments > 1 else ""
    match witness:
        case Misordered(link, (gap, error)):
            outcome = f"{link.better if gap > 0 else link.worse} is ahead by {brief(abs(gap))}" if gap else "they tie"
            message = f"{prefix}line {link.line + 1} asks {link}, but {outcome}"
            line = rule.lines[link.line]
            return Violation(kind="order", environment=e, message=message, gap=gap, gap_error=error or None, line=line)
        case Offender():
            return _offence(rule.numbering, e, prefix, witness)
        case _:
            assert_never(witness)


def _offence(numbering: Numbering, e: int, prefix: str, offender: Offender) -> Violation:
    kind, policy, wrong, (gap, error), good = offender
    deviations = Frozen(
        {numbering.states[s]: tuple(numbering.action_of[k] for k in pairs) for s, pairs in wrong.items()}
    )
    steps = listing(
        (f"{numbering.label(policy[s])} (not {' or '.join(deviations[numbering.states[s]])})" for s in wrong), 3
    )
    rival = good or "the best acceptable one"
    outcome = f"beats {rival} by {brief(gap)}" if gap else f"ties with {rival}"
    headline = {
        "unacceptable_optimal": f"an unacceptable policy is optimal, and {outcome}",
        "unacceptable_not_worse": f"an unacceptable policy {outcome}",
        "acceptable_suboptimal": f"{good or 'an acceptable policy'} falls short of optimal by {brief(gap)}",
    }[kind]
    message = f"{prefix}{headline}: it takes {steps}"
    names = Frozen(numbering.names(policy))
    return Violation(
        kind=kind, environment=e, message=message, gap=gap, gap_error=error or None, policy=names, deviations=deviations
    )
