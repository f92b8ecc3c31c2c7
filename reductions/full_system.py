"""This module writes a convex task as one system with all its rows named. A search holds only the rows it needs."""

from collections.abc import Iterator, Sequence
from itertools import islice
from math import prod
from typing import Any, NamedTuple

from rewardsmith.core import limits
from rewardsmith.core.errors import InputError, listing
from rewardsmith.core.exact.domain import FREE, Domain
from rewardsmith.core.exact.rationals import brief
from rewardsmith.core.exact.vector import Vector, combine, primitive
from rewardsmith.core.runtime.collector import paused_collection
from rewardsmith.mdp.graph.qualitative import prob0_e, recurrent_class
from rewardsmith.mdp.indexing import Choices, Policy
from rewardsmith.mdp.mdp import Mdp, undiscounted
from rewardsmith.mdp.values.mean_payoff import frequencies
from rewardsmith.proofs.certificates import Above, Below, Fact, Gap, Ordered, ViolatedFact
from rewardsmith.reductions.reduction import Reduction
from rewardsmith.reductions.selection import method_for
from rewardsmith.reductions.soap.action_gaps import GapReduction
from rewardsmith.reductions.soap.bellman import BellmanReduction, alternatives
from rewardsmith.reductions.soap.start_values import PairReduction, ThresholdReduction
from rewardsmith.solvers.system import NamedSystem, Row, System
from rewardsmith.tasks.instance import Instance
from rewardsmith.tasks.soap.acceptable_set import Acceptable
from rewardsmith.tasks.soap.soap import SoapRule
from rewardsmith.tasks.specification import has_value
from rewardsmith.tasks.task import MdpRule


class _Parts(NamedTuple):
    domains: list[Domain]
    variables: list[str]
    rows: list[tuple[str, Row]]


def whole_system(instance: Instance[MdpRule]) -> NamedSystem:
    """Return the full system of a convex instance. Its variables begin with the reward's unknowns."""
    rule = instance.rule
    if not rule.is_convex:
        raise InputError("task: a goal, or the criterion `only`, is not convex, so no one linear system stands for it")
    parts = _Parts(list(instance.domains), list(map(rule.space.label, range(rule.space.size))), [])
    with paused_collection():
        if (obstruction := method_for(instance).obstruction(instance)) is not None:
            kind = type(obstruction).__name__.lower()
            parts.rows.append((f"no reward can tell the good policies from a {kind} of them", Row({}, ">")))
        elif isinstance(rule, SoapRule):
            _add_soap(parts, instance)  # type: ignore[arg-type]
        else:
            reduction = method_for(instance).reduction(instance)
            _add(parts, reduction, reduction.seeds())
        for e in range(rule.environments) if rule.space.loops_lose else ():
            (_add_each_loop if instance.finite else _add_potential)(parts, rule, e)
    return NamedSystem(
        System(parts.domains, [row for _, row in parts.rows]), parts.variables, [n for n, _ in parts.rows]
    )


def _add(parts: _Parts, reduction: Reduction[Any, Any], keys: Sequence[Any]) -> None:
    if (
        len(keys := list(dict.fromkeys(keys))) > limits.LISTED_POLICIES
        and not reduction.seeds_are_all
        and reduction.instance.finite
    ):
        raise InputError(f"the full system has {len(keys):,} rows, past the limit of {limits.LISTED_POLICIES:,}")
    for key in keys:
        row = reduction.row(key)
        parts.rows.append(
            (_name(reduction.instance, reduction.fact(key)), row._replace(terms=primitive(dict(row.terms))))
        )


def _place(rule: MdpRule, e: int) -> str:
    return f", environment {e + 1}" if rule.environments > 1 else ""


def _name(instance: Instance[Any], fact: Fact) -> str:
    rule = instance.rule
    match fact:
        case Ordered(_, better, relation, worse):
            words = f"line {instance.first_lines[better, relation, worse] + 1}: {better} {relation} {worse}"
        case Gap(e, pair):
            standing = {">": "is worse than the best", "=": "is optimal", ">=": "is no better than the best"}
            words = f"{rule.numbering.label(pair)} {standing[rule.sets[e].gap_relation(pair)]}"
        case Above(_, key):
            words = f"{key} is good"
        case _:
            words = f"{{{listing(map(rule.numbering.label, sorted(fact.pairs)))}}} is worse than a good policy"  # type: ignore[union-attr]
    return words + _place(rule, fact.environment)


def _add_soap(parts: _Parts, instance: Instance[SoapRule]) -> None:
    rule = instance.rule
    reduction: Reduction[SoapRule, Any]
    keys: list[Any]
    if not rule.all_optimal:
        sides = [ViolatedFact(Above(e, key)) for e, good in enumerate(rule.sets) for key in good.distinct]
        sides += [ViolatedFact(Below(e, pairs)) for e, good in enumerate(rule.sets) for pairs in _counterexamples(good)]
        reduction = (PairReduction if instance.finite else ThresholdReduction)(instance)
        parts.variables.extend(
            f"the least good value{_place(rule, e)}" for e in range(rule.environments) if not instance.finite
        )
        keys = [key for side in sides for key in reduction.cuts(side)]
    elif instance.finite:
        reduction = GapReduction(instance)
        keys = [
            key
            for gap in alternatives(rule)
            for plan in _continuations(rule, gap)
            for key in reduction.cuts(ViolatedFact(gap, plan))
        ]
    else:
        reduction = BellmanReduction(instance)
        places = ((e, s) for e, mdp in enumerate(rule.mdps) for s in mdp.reachable)
        parts.variables.extend(f"V({rule.numbering.states[s]}){_place(rule, e)}" for e, s in places)
        keys = reduction.seeds()
    parts.domains[:] = reduction.domains
    _add(parts, reduction, keys)


def _too_large(choices: Choices, things: str) -> InputError:
    size = brief(prod(map(len, choices.values())))
    return InputError(
        f"the full system has a row for each of up to {size} {things}, past the limit of {limits.LISTED_POLICIES:,}; "
        "`design` adds only the rows that it needs"
    )


def _behaviours(mdp: Mdp, choices: Choices, origins: Sequence[int], things: str) -> list[Policy]:
    """Return the distinct behaviours of policies among `choices`, from the origins until they leave its states.

    Raise InputError if there are too many. `things` is what the message calls them.
    """

    def grown() -> Iterator[Policy]:
        waiting: list[tuple[dict[int, int], list[int]]] = [({}, list(origins))]
        while waiting:
            fixed, ahead = waiting.pop()
            while ahead and (ahead[-1] in fixed or ahead[-1] not in choices):
                ahead.pop()
            if not ahead:
                yield fixed
            for pair in choices[ahead[-1]] if ahead else ():
                waiting.append((fixed | {ahead[-1]: pair}, [*ahead, *(mdp.successors[pair] if mdp.discount else ())]))

    found = list(islice(grown(), limits.LISTED_POLICIES + 1))
    if len(found) > limits.LISTED_POLICIES:
        raise _too_large(choices, things)
    return found


def _counterexamples(good: Acceptable) -> list[frozenset[int]]:
    """Return every bad behaviour, as a set of pairs.

    If good policies reach every choice and the discount is below 1, return only those that deviate from a good policy
    in a single state.
    """
    mdp = good.mdp
    if good.complete and mdp.discount < 1:
        others = ((key, pair) for key in good.distinct for pairs in mdp.reachable.values() for pair in pairs)
        every: Sequence[Policy] = [good.detours(key).behaviour(pair) for key, pair in others]
    else:
        every = _behaviours(mdp, mdp.reachable, mdp.origins, "policies")
    return [frozenset(each.values()) for each in every if not good.accepts(each) and has_value(mdp, each)]


def _continuations(rule: SoapRule, gap: Gap) -> Iterator[Policy]:
    """Yield a policy for each way of going on after the gap's pair, in the states that no good policy reaches."""
    good = rule.sets[gap.environment]
    mdp = good.mdp
    usual = {s: good.reference.get(s, pairs[0]) for s, pairs in mdp.reachable.items()}
    beyond = {s: pairs for s, pairs in mdp.reachable.items() if s not in good.reference}
    for own in _behaviours(mdp, beyond, mdp.successors[gap.pair], "ways to go on after a wrong action"):
        if has_value(mdp, plan := usual | dict(own) if own else usual):
            yield plan


def _staying(rule: MdpRule, e: int) -> tuple[Mdp, Choices]:
    """Return the undiscounted MDP, and the choices by which an agent can avoid terminal states for ever (Prob0E)."""
    world = rule.mdps[e].derived(undiscounted)
    return world, prob0_e(world, world.reachable)


def _add_potential(parts: _Parts, rule: MdpRule, e: int) -> None:
    """Add rows that make every loop lose, with a potential h as new variables.

    Every loop loses exactly when, shaped by some h, each step by which an agent can stay for ever has negative reward.
    """
    world, staying = _staying(rule, e)
    column = {s: j for j, s in enumerate(staying, len(parts.domains))}
    parts.domains.extend([FREE] * len(column))
    parts.variables.extend(f"h({rule.numbering.states[s]}){_place(rule, e)}" for s in column)
    for pair in (pair for pairs in staying.values() for pair in pairs):
        drop, denominator = world.bellman(pair)
        form = Vector({column[s]: c for s, c in drop.items()}, denominator).minus(
            rule.space.form(world, Vector({pair: 1}))
        )
        name = f"{rule.numbering.label(pair)} loses, beside the potential h{_place(rule, e)}"
        parts.rows.append((name, Row(primitive(form.entries), ">")))


def _add_each_loop(parts: _Parts, rule: MdpRule, e: int) -> None:
    """Add a row for each loop, saying that its mean reward is negative."""
    world, staying = _staying(rule, e)
    loops: dict[frozenset[int], Policy] = {}
    for s in staying:
        for loop in (recurrent_class(world, each) for each in _behaviours(world, staying, [s], "loops")):
            loops[frozenset(loop.values())] = loop
    for pairs, policy in loops.items():
        form = rule.space.form(world, combine([(-1, frequencies(world, policy))]))
        name = f"the loop {{{listing(map(rule.numbering.label, sorted(pairs)))}}} loses{_place(rule, e)}"
        parts.rows.append((name, Row(primitive(form.entries), ">")))
