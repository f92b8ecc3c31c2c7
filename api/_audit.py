"""`audit`: does this reward realize the task, and if not, what goes wrong?"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import product
from typing import Any

from rewardsmith._formats.sections import FORMAT
from rewardsmith._problem import Problem, as_problem
from rewardsmith._result import RewardLike, as_reward
from rewardsmith.core.errors import InternalError, listing, printable
from rewardsmith.core.names import Frozen
from rewardsmith.core.numbers import brief, text
from rewardsmith.proofs.certificates import Ordered
from rewardsmith.proofs.realization import breaches
from rewardsmith.proofs.violations import Offender, broken_comparisons, offenders
from rewardsmith.tasks.acceptable import SoapRule
from rewardsmith.tasks.mdp import Layout
from rewardsmith.tasks.model import Model
from rewardsmith.tasks.orders import Order
from rewardsmith.tasks.space import Weights

_SHOWN = 10


@dataclass(frozen=True, kw_only=True)
class Violation:
    """One way in which a reward fails.

    `kind` is "order", "unacceptable_optimal", "unacceptable_not_worse" or the milder "acceptable_suboptimal".
    `gap` is the exact difference of start values. `deviations` maps each state where `policy` goes wrong to the
    actions that would be right.
    """

    kind: str
    environment: int
    message: str
    gap: Fraction
    line: str | None = None
    policy: Mapping[str, str] | None = None
    deviations: Mapping[str, tuple[str, ...]] | None = None

    def to_dict(self) -> dict[str, Any]:
        deviations = None if self.deviations is None else {s: list(actions) for s, actions in self.deviations.items()}
        policy = None if self.policy is None else dict(self.policy)
        parts = vars(self) | {"gap": text(self.gap), "policy": policy, "deviations": deviations}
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
    space, weights = model.space.locate(as_reward(reward))
    notes = [*problem.notes, *(note for note in space.notes if space is not model.space)]
    in_class = space is model.space or (space.of == model.space.of and model.space.features is None)
    if in_class and (outside := [j for j, domain in enumerate(model.space.domains) if not domain.admits(weights[j])]):
        notes.append(f"outside the problem's bounds or values: {listing(map(space.label, outside), 3)}")
    if space is not model.space:
        model = problem._model_over(space)
    if not isinstance(rule := model.rule, SoapRule):
        violations = _order_violations(model, rule, weights)
        return Audit(
            realizes=not violations, violations=violations, optimal_policies_acceptable=None, notes=tuple(notes)
        )
    entries = space.entries(weights)
    violations = tuple(
        _violation(model.layout, e, _prefix(model, e), offender)
        for e, good in enumerate(rule.sets)
        for offender in offenders(good, rule.equal, space.pay(good.mdp, entries))
    )
    if not violations and any(breaches(model, weights)):
        raise InternalError("the audit and the checker disagree")
    acceptable = all(violation.kind != "unacceptable_optimal" for violation in violations)
    return Audit(
        realizes=not violations, violations=violations, optimal_policies_acceptable=acceptable, notes=tuple(notes)
    )


def _prefix(model: Model, e: int) -> str:
    return f"environment {e + 1}: " if len(model.mdps) > 1 else ""


def _order_violations(model: Model, rule: Order, weights: Weights) -> tuple[Violation, ...]:
    gaps, violations = broken_comparisons(model, weights), []
    for e, link in product(range(len(model.mdps)), rule.comparisons):
        if (gap := gaps.get(Ordered(e, *link[:3]))) is not None:
            outcome = f"{link.better if gap > 0 else link.worse} is ahead by {brief(abs(gap))}" if gap else "they tie"
            message, line = f"{_prefix(model, e)}line {link.line + 1} asks {link}, but {outcome}", rule.lines[link.line]
            violations.append(Violation(kind="order", environment=e, message=message, gap=gap, line=line))
    return tuple(violations)


def _violation(layout: Layout, e: int, prefix: str, offender: Offender) -> Violation:
    kind, policy, wrong, gap, good = offender
    deviations = Frozen({layout.states[s]: tuple(layout.action_of[k] for k in pairs) for s, pairs in wrong.items()})
    steps = listing((f"{layout.label(policy[s])} (not {' or '.join(deviations[layout.states[s]])})" for s in wrong), 3)
    rival = good or "the best acceptable one"
    outcome = f"beats {rival} by {brief(gap)}" if gap else f"ties with {rival}"
    headline = {
        "unacceptable_optimal": f"an unacceptable policy is optimal, and {outcome}",
        "unacceptable_not_worse": f"an unacceptable policy {outcome}",
        "acceptable_suboptimal": f"{good or 'an acceptable policy'} falls short of optimal by {brief(gap)}",
    }[kind]
    message, names = f"{prefix}{headline}: it takes {steps}", Frozen(layout.names(policy))
    return Violation(kind=kind, environment=e, message=message, gap=gap, policy=names, deviations=deviations)
