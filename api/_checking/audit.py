"""`audit`: does this reward realize the task, and if not, what goes wrong?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import assert_never

from rewardsmith._checking.findings import Audit, Loop, Violation
from rewardsmith._problem import Problem, as_problem
from rewardsmith._result import RewardLike, as_reward
from rewardsmith._text.goal import headline, loop_text, story
from rewardsmith.core.errors import InternalError, listing
from rewardsmith.core.exact.rationals import brief
from rewardsmith.core.parsing import Frozen
from rewardsmith.core.runtime.collector import paused_collection
from rewardsmith.mdp.indexing import Choices, Numbering
from rewardsmith.mdp.values.policy_iteration import optimal_pairs
from rewardsmith.proofs.realizing.checker import Misordered, Witness
from rewardsmith.proofs.realizing.kinds import task_checker_for
from rewardsmith.proofs.realizing.soap_counterexamples import Counterexample
from rewardsmith.rewards.unknowns import Weights, outside
from rewardsmith.tasks.goals.diagnosis import Farm, Outcome, gaining_loop, unlosing_loop
from rewardsmith.tasks.goals.reach_avoid import GoalRule
from rewardsmith.tasks.instance import Instance
from rewardsmith.tasks.task import MdpRule, Rule


def audit(problem: Problem, reward: RewardLike) -> Audit:
    """Check a reward of any kind against the task, exactly."""
    instance = as_problem(problem)._instance
    home = instance.rule.space
    space, weights = home.locate(as_reward(reward))
    notes = [*problem.notes, *(note for note in space.notes if space is not home)]
    is_in_class = space is home or (space.of == home.of and not home.columns)
    if is_in_class and (strays := list(outside(instance.domains, weights))):
        notes.append(f"outside the problem's bounds or values: {listing(map(space.label, strays), 3)}")
    valueless = {}
    for e, mdp in enumerate(home.mdps if home.loops_lose else ()):
        if (loop := unlosing_loop(mdp, space.paid(e, weights))) is not None and mdp.is_endless:
            valueless[e] = loop
        elif loop is not None:
            notes.append(f"{_prefix(instance.rule, e)}loops should lose, but there is {loop_text(mdp.numbering, loop)}")
    if not is_in_class:
        instance = problem._instance_over(space)
    if isinstance(instance.rule, GoalRule):
        with paused_collection():
            found = _of_goal(instance.rule, weights, valueless, [each.time_limit for each in problem.environments])
    else:
        found = _without_values(instance.rule, valueless) if valueless else _of_policies(instance, weights)
    return replace(found, notes=tuple(notes))


def _prefix(rule: Rule, e: int) -> str:
    """Return the words that name environment `e` in a message, which are empty if it is the only one."""
    return f"environment {e + 1}: " if rule.environments > 1 else ""


def _loop(rule: Rule, e: int, loop: Farm) -> Loop:
    return Loop(environment=e, policy=Frozen(rule.numbering.names(loop.policy)), reward=loop.reward)


def _without_values(rule: Rule, loops: Mapping[int, Farm]) -> Audit:
    """Return the failed audit of a reward that gives no values at discount 1, since these loops do not lose."""
    violations = []
    for e, loop in loops.items():
        message = (
            f"{_prefix(rule, e)}at discount 1 every loop must lose, but there is {loop_text(rule.numbering, loop)}"
        )
        policy = _loop(rule, e, loop).policy
        violations.append(Violation(kind="loop", environment=e, message=message, gap=loop.reward, policy=policy))
    first = _loop(rule, *next(iter(loops.items())))
    return Audit(realizes=False, violations=tuple(violations), optimal_policies_acceptable=False, loop=first)


def _of_policies(instance: Instance[MdpRule], weights: Weights) -> Audit:
    """Return the audit of the weights against a SOAP or an order."""
    rule = instance.rule
    checker = task_checker_for(instance)
    violations: tuple[Violation, ...] = ()
    if any(checker.violated_facts(weights)):
        witnesses = ((e, witness) for e in range(rule.environments) for witness in checker.witnesses(e, weights))
        if not (violations := tuple(_violation(rule, e, witness) for e, witness in witnesses)):
            raise InternalError("the audit and the checker disagree")
    astray = [each.environment for each in violations if each.kind == "unacceptable_optimal"]
    acceptable = None if rule.droppable else not astray  # An order calls no policy acceptable.
    found = Audit(realizes=not violations, violations=violations, optimal_policies_acceptable=acceptable)
    for e in astray[:1]:
        mdp = rule.mdps[e]
        if not mdp.is_large and mdp.numbering.choosers < mdp.numbering.count:  # With no terminal state, any run loops.
            pay = rule.space.paid(e, weights)
            if loop := gaining_loop(mdp, pay, optimal_pairs(mdp, pay, mdp.reachable)):
                line = f"  {_prefix(rule, e)}an optimal agent can farm {loop_text(rule.numbering, loop)}"
                return replace(found, loop=_loop(rule, e, loop), story=(line,))
    return found


def _of_goal(rule: GoalRule, weights: Weights, valueless: Mapping[int, Farm], limits: Sequence[int | None]) -> Audit:
    """Return the audit of the weights against a goal.

    `valueless` maps each environment where policies have no values to a loop that does not lose. `limits` has each
    environment's time limit.
    """
    specifications = enumerate(rule.specifications)
    outcomes = {
        e: Outcome(specification, rule.space.paid(e, weights))
        for e, specification in specifications
        if e not in valueless
    }
    violations = [_shortfall(rule, e, outcome) for e, outcome in outcomes.items() if outcome.fails]
    violations += _without_values(rule, valueless).violations if valueless else ()
    violations.sort(key=lambda violation: violation.environment)
    e = violations[0].environment if violations else 0
    loops = {at: loop for at in (e, *range(rule.environments)) if (loop := valueless.get(at) or outcomes[at].loop)}
    lines = story(outcomes[e], limits[e]) if e in outcomes else []
    lines = [*(f"In environment {e + 1}:" for _ in lines[: rule.environments > 1]), *lines]
    for other, outcome in outcomes.items():
        if other != e and not outcome.fails and not outcome.specification.best_chance:
            lines.append(f"In environment {other + 1} the goal cannot be reached.")
    lines += [each.message[0].upper() + each.message[1:] + "." for each in violations[e in outcomes :]]
    return Audit(
        realizes=not violations,
        violations=tuple(violations),
        optimal_policies_acceptable=not violations,
        chance=outcomes[e].chance if e in outcomes else None,
        best_chance=rule.specifications[e].best_chance,
        loop=_loop(rule, *next(iter(loops.items()))) if loops else None,
        story=tuple(lines),
    )


def _shortfall(rule: Rule, e: int, outcome: Outcome) -> Violation:
    """Return the violation for an optimal policy that falls short of the goal in environment `e`."""
    numbering = rule.numbering
    sentence = headline(outcome)
    return Violation(
        kind="unacceptable_optimal",
        environment=e,
        message=_prefix(rule, e) + sentence[0].lower() + sentence[1:-1],
        gap=max(outcome.specification.needed - outcome.chance, Fraction(0)),
        policy=Frozen(numbering.names(outcome.policy)),
        deviations=_deviations(numbering, outcome.missteps),
    )


def _deviations(numbering: Numbering, right: Choices) -> Mapping[str, tuple[str, ...]]:
    return Frozen({numbering.states[s]: tuple(numbering.action_of[k] for k in pairs) for s, pairs in right.items()})


def _violation(rule: Rule, e: int, witness: Witness) -> Violation:
    prefix = _prefix(rule, e)
    match witness:
        case Misordered(link, (gap, error)):
            outcome = f"{link.better if gap > 0 else link.worse} is ahead by {brief(abs(gap))}" if gap else "they tie"
            message = f"{prefix}line {link.line + 1} asks {link}, but {outcome}"
            line = rule.lines[link.line]
            return Violation(kind="order", environment=e, message=message, gap=gap, gap_error=error or None, line=line)
        case Counterexample():
            return _counterexample_violation(rule.numbering, e, prefix, witness)
        case _:
            assert_never(witness)


def _counterexample_violation(numbering: Numbering, e: int, prefix: str, counterexample: Counterexample) -> Violation:
    """Return the violation that a counterexample to a SOAP shows."""
    kind, policy, wrong, (gap, error), good = counterexample
    deviations = _deviations(numbering, wrong)
    rights = {s: " or ".join(map(numbering.shown_action, pairs)) for s, pairs in wrong.items()}
    steps = listing((f"{numbering.label(policy[s])} (not {right})" for s, right in rights.items()), 3)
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
