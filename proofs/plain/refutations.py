"""Checking a "no": a weighting of facts that no reward can obey, or a bad policy that no reward can single out."""

from collections import defaultdict
from collections.abc import Mapping
from fractions import Fraction
from typing import Any, NamedTuple

from rewardsmith.proofs.plain.problems import Problem, Soap, Unknown, soaps, tied
from rewardsmith.proofs.plain.worlds import Policy, Rejected, Step, World, need, number

Link = tuple[str, str, str]


class Total(NamedTuple):
    """Every realizing reward has form . reward >= the sum of its leads in strict facts, of total weight `strict`."""

    form: Mapping[Unknown, Fraction]
    strict: Fraction
    links: set[Link]  # The comparisons that count in it.


def word(record: Any, key: str) -> str:
    need(isinstance(record, Mapping) and record.get(key) is not None, f"the certificate lacks `{key}`")
    return str(record[key])


def kind(record: Any) -> str:
    return word(record, "kind").strip().casefold()


def _environment(problem: Problem, record: Mapping[str, Any]) -> int:
    e = number(word(record, "environment"))
    need(e in range(len(problem.worlds)), "the problem has no such environment")
    return int(e)


def _policy(world: World, record: Mapping[str, Any]) -> Policy:
    written = record.get("policy") or {}
    need(isinstance(written, Mapping), "a policy maps states to actions")
    policy = {str(s): str(a) for s, a in written.items()}
    need(all(a in world.moves.get(s, ()) for s, a in policy.items()), "a policy takes an action that is not there")
    return policy


def add_up(problem: Problem, certificate: Mapping[str, Any], stated: set[Link], margin_kind: str | None) -> Total:
    """Each fact says that some reward collected, plus multiples of values that must cancel, is above or at 0."""
    need(kind(certificate) == "weighting" and isinstance(certificate.get("facts"), list), "expected a list of facts")
    sets = soaps(problem) if problem.task["type"] == "soap" else []
    all_optimal = bool(sets) and tied(problem)
    counts: dict[Step, Fraction] = defaultdict(Fraction)
    values: dict[Any, Fraction] = defaultdict(Fraction)  # The threshold of environment e, and V(s) under (e, s).
    strict = Fraction(0)
    links = set()

    def collect(steps: Mapping[Step, Fraction], weight: Fraction) -> None:
        for step, count in steps.items():
            counts[step] += weight * count

    for fact in certificate["facts"]:
        weight = number(word(fact, "weight"))
        e = _environment(problem, fact)
        world = problem.worlds[e]
        if kind(fact) == "ordered":
            relation = word(fact, "relation").strip()
            link = word(fact, "better"), relation, word(fact, "worse")
            need(link in stated, "the order states no such comparison")
            collect(problem.counts(world, link[0]), weight)
            collect(problem.counts(world, link[2]), -weight)
            links |= {link} if weight else set()
        elif kind(fact) == "above" and sets and margin_kind != "action":
            need(word(fact, "good") in sets[e].listed, "the task lists no such policy")
            relation = "=" if problem.task["criterion"] == "equal" else ">="
            collect(world.visits(sets[e].listed[word(fact, "good")]), weight)
            values[e] -= weight
        elif kind(fact) == "below" and sets and sets[e].listed and margin_kind != "action":
            behaviour = world.behaviour(_policy(world, fact))
            need(not sets[e].is_good(behaviour), "a policy that is called bad is good")
            relation = ">"
            collect(world.visits(behaviour), -weight)
            values[e] += weight
        elif kind(fact) == "gap" and all_optimal and margin_kind != "value":
            s = word(fact, "state")
            a = word(fact, "action")
            need(s in world.reach(world.moves.__getitem__) and a in world.moves[s], "no policy takes this action")
            relation = ">=" if s not in sets[e].used else "=" if a in sets[e].used[s] else ">"
            values[e, s] += weight
            for t, p in world.moves[s][a].items():
                counts[s, a, t] -= weight * p
                values[e, t] -= weight * p * world.discount if world.moves[t] else 0
        else:
            raise Rejected("the task implies no such fact")
        need(weight.denominator == 1 and (weight >= 0 or relation == "="), "a weight is negative, or not whole")
        strict += weight if relation == ">" else 0
    need(not any(values.values()), "the threshold or the values do not cancel")
    return Total({unknown: c for unknown, c in problem.form(counts).items() if c}, strict, links)


def largest(problem: Problem, form: Mapping[Unknown, Fraction]) -> Fraction:
    """The most that a form can be within the bounds."""
    ends = {unknown: (problem.high if c > 0 else problem.low).get(unknown) for unknown, c in form.items()}
    need(None not in ends.values(), "the facts add up to something that the bounds do not limit")
    return sum((form[unknown] * end for unknown, end in ends.items() if end is not None), Fraction(0))


def need_inseparable(problem: Problem, certificate: Mapping[str, Any]) -> None:
    """A twin, a blend or a mimic."""
    soap = soaps(problem)[_environment(problem, certificate)]
    policy = _policy(soap.world, certificate)
    behaviour = soap.world.behaviour(policy)
    if kind(certificate) == "twin":
        need(soap.literal and soap.behaviours.get(word(certificate, "good")) == behaviour, "the two behave differently")
        need(soap.whole(policy) == set(policy.items()), "a twin needs an action in every state")
        need(soap.whole(policy) not in map(soap.whole, soap.listed.values()), "the twin is a listed policy")
        return
    need(kind(certificate) in ("blend", "mimic"), "there is no such kind of certificate")
    need(tied(problem) and not soap.is_good(behaviour), "the policy is good, or good ones need not be optimal")
    need(soap.takes_only_used(behaviour), "the policy takes an action that no good one takes")
    if kind(certificate) == "mimic":
        _need_only_good_histories(soap, behaviour)


def _need_only_good_histories(soap: Soap, behaviour: Policy) -> None:
    world = soap.world
    waiting = [(s, frozenset(soap.listed)) for s in world.start if s in behaviour]
    for s, keys in waiting:
        agreeing = frozenset(key for key in keys if soap.behaviours[key].get(s) == behaviour[s])
        need(agreeing, "the policy has a history that no good one has")
        onward = [(t, agreeing) for t in world.moves[s][behaviour[s]] if world.discount and t in behaviour]
        waiting += [node for node in onward if node not in waiting]
