"""Checking a "no": a Farkas certificate, or a bad policy that no reward can separate from the good ones."""

from collections import defaultdict
from collections.abc import Mapping
from fractions import Fraction
from math import lcm
from typing import Any, NamedTuple

from rewardsmith.proofs.plain.goals import is_safe, standards
from rewardsmith.proofs.plain.loops import shares
from rewardsmith.proofs.plain.mdp import Policy, Rejected, Step, World, need, number
from rewardsmith.proofs.plain.problems import Problem, Soap, Unknown, soaps, tied

Link = tuple[str, str, str]
ZERO = Fraction(0)


class Total(NamedTuple):
    """A sum of facts: every realizing reward has form . reward + spare * max |entry| >= strict * margin."""

    form: Mapping[Unknown, Fraction]
    strict: Fraction
    spare: Fraction
    links: set[Link]  # The comparisons that have a nonzero multiplier.


def word(record: Any, key: str) -> str:
    """Return a required field of a record, as text."""
    need(isinstance(record, Mapping) and record.get(key) is not None, f"the certificate lacks `{key}`")
    return str(record[key])


def kind(record: Any) -> str:
    return word(record, "kind").strip().casefold()


def link_of(fact: Any) -> Link:
    return word(fact, "better"), word(fact, "relation").strip(), word(fact, "worse")


def environment_of(problem: Problem, record: Mapping[str, Any]) -> int:
    e = number(word(record, "environment"))
    need(e in range(len(problem.worlds)), "the problem has no such environment")
    return int(e)


def policy_of(world: World, record: Mapping[str, Any]) -> Policy:
    written = record.get("policy") or {}
    need(isinstance(written, Mapping), "a policy maps states to actions")
    policy = {str(s): str(a) for s, a in written.items()}
    need(all(a in world.moves.get(s, ()) for s, a in policy.items()), "a policy takes an action that is not there")
    return policy


def add_up(problem: Problem, facts: Any, stated: set[Link], margin_kind: str | None) -> Total:
    """Return the weighted sum of the facts, and reject any that the task does not imply.

    Each fact compares with 0 some collected reward plus multiples of the optimal values or of the threshold.
    """
    sets = soaps(problem) if problem.task["type"] == "soap" and not problem.asks_only else []
    all_optimal = bool(sets) and tied(problem)
    counts: list[dict[Step, Fraction]] = [defaultdict(Fraction) for _ in problem.worlds]
    values: dict[Any, Fraction] = defaultdict(Fraction)  # V(s) under (e, s), and the threshold under (e, None).
    on_inequalities: dict[str, Fraction] = defaultdict(Fraction)  # A fact may be given in several parts.
    strict = Fraction(0)
    links = set()

    def collect(steps: Mapping[Step, Fraction], weight: Fraction) -> None:
        for step, count in steps.items():
            counts[e][step] += weight * count

    need(isinstance(facts, list), "expected a list of facts")
    for fact in facts:
        lead = Fraction(1)
        weight = number(fact.get("weight") if isinstance(fact, Mapping) else None)
        e = environment_of(problem, fact)
        world = problem.worlds[e]
        if kind(fact) == "ordered":
            link = link_of(fact)
            relation = link[1]
            need(link in stated, "the order states no such comparison")
            collect(problem.counts(world, link[0]), weight)
            collect(problem.counts(world, link[2]), -weight)
            links |= {link} if weight else set()
        elif kind(fact) == "loop" and problem.own(e).loops_lose:
            relation = ">"
            collect(shares(world, policy_of(world, fact)), -weight)
        elif kind(fact) == "below" and problem.anchors:
            behaviour = world.behaviour(policy_of(world, fact))
            need(world.has_value(behaviour) and not is_safe(standards(problem)[e], behaviour), "the policy is no rival")
            relation = ">"
            collect(world.visits(problem.anchors[e]), weight)
            collect(world.visits(behaviour), -weight)
        elif kind(fact) == "above" and sets and margin_kind != "action":
            need(word(fact, "good") in sets[e].listed, "the task lists no such policy")
            relation = "=" if problem.task["criterion"] == "equal" else ">="
            collect(world.visits(sets[e].listed[word(fact, "good")]), weight)
            values[e, None] -= weight
        elif kind(fact) == "below" and sets and sets[e].listed and margin_kind != "action":
            behaviour = world.behaviour(policy_of(world, fact))
            need(world.has_value(behaviour) and not sets[e].is_good(behaviour), "the policy is good, or has no value")
            relation = ">"
            collect(world.visits(behaviour), -weight)
            values[e, None] += weight
        elif kind(fact) in ("gap", "detour") and all_optimal:
            s = word(fact, "state")
            a = word(fact, "action")
            need(a in world.valued({}).get(s, ()), "no policy with a value takes this action")
            relation = ">=" if s not in sets[e].used else "=" if a in sets[e].used[s] else ">"
            if kind(fact) == "detour":
                need(
                    relation == ">" and margin_kind != "action" and not world.is_endless,
                    "the task implies no such detour",
                )
                lead = 1 / _detour_visits(sets[e], word(fact, "good"), s, a)
            elif relation == ">" and margin_kind == "value":
                relation = ">="
            values[e, s] += weight
            for t, p in world.moves[s][a].items():
                counts[e][s, a, t] -= weight * p
                values[e, t] -= weight * p * world.discount if world.moves[t] else 0
        else:
            raise Rejected("the task implies no such fact")
        need(weight.denominator == 1, "a weight is not whole")
        if relation != "=":
            on_inequalities[repr(sorted(item for item in fact.items() if item[0] != "weight"))] += weight
        strict += weight * lead if relation == ">" else 0
    need(all(weight >= 0 for weight in on_inequalities.values()), "a weight is negative")
    spare = sum((abs(c) * problem.worlds[e].horizon for (e, _), c in values.items() if c), Fraction(0))
    forms = [problem.own(e).form(own) for e, own in enumerate(counts)]
    whole = {unknown: sum((form.get(unknown, ZERO) for form in forms), ZERO) for unknown in problem.unknowns}
    return Total({unknown: c for unknown, c in whole.items() if c}, strict, spare, links)


def _detour_visits(soap: Soap, good: str, s: str, a: str) -> Fraction:
    """Return the visits to s of the good policy changed to take a there. It loses that many times the action gap."""
    forks = {t for t in soap.world.reach(soap.world.moves.__getitem__) if len(soap.world.moves[t]) > 1}
    need(good in soap.listed and all(forks <= each.keys() for each in soap.behaviours.values()), "it is no detour")
    return sum(count for step, count in soap.world.visits(soap.listed[good] | {s: a}).items() if step[0] == s) + ZERO


def circuit_weights(problem: Problem, facts: Any, stated: set[Link]) -> list[dict[str, Any]]:
    """Return the facts with the only multipliers, up to scale, that cancel. Gaussian elimination finds them."""
    need(isinstance(facts, list) and all(kind(fact) == "ordered" for fact in facts), "expected a list of comparisons")
    pivots: list[tuple[Unknown, dict[Any, Fraction]]] = []
    cancelling = []
    for at, fact in enumerate(facts):
        row: dict[Any, Fraction] = {**add_up(problem, [{**fact, "weight": 1}], stated, None).form, at: Fraction(1)}
        for pivot, other in pivots:
            factor = row.get(pivot, 0) / other[pivot]
            row = {key: c for key in row | other if (c := row.get(key, 0) - factor * other.get(key, 0))}
        if unknowns := [key for key in row if isinstance(key, tuple)]:
            pivots.append((unknowns[0], row))
        else:
            cancelling.append(row)
    need(len(cancelling) == 1, "the facts have no weighting that cancels, or several")
    weights = [cancelling[0].get(at, ZERO) for at in range(len(facts))]
    signs = {(y > 0) - (y < 0) for y, fact in zip(weights, facts) if link_of(fact)[1] != "="}
    need(signs in ({1}, {-1}), "the weights of the inequalities are not all positive")
    scale = signs.pop() * lcm(*(y.denominator for y in weights))
    return [{**fact, "weight": scale * y} for y, fact in zip(weights, facts)]


def is_false(problem: Problem, total: Total, margin: Fraction, exceeded: bool) -> bool:
    """Return whether no reward within the bounds reaches the total's margin or, with `exceeded`, passes it."""
    most = _largest(problem, total.form) + (total.spare and total.spare * _largest_entry(problem))
    return most < total.strict * margin or (exceeded and total.strict > 0 and most == total.strict * margin)


def _end(problem: Problem, unknown: Unknown, upper: bool) -> Fraction:
    end = problem.ends(unknown)[upper]
    need(end is not None, "the facts add up to something that the bounds do not limit")
    return end or ZERO


def _nearest(
    problem: Problem, centre: Mapping[Unknown, Fraction], radius: Fraction
) -> tuple[dict[Unknown, Fraction], Fraction]:
    """Return the point within the bounds that is nearest to the centre, and the radius less its distance."""
    point = {key: min(max(x, _end(problem, key, False)), _end(problem, key, True)) for key, x in centre.items()}
    return point, radius - sum(abs(point[key] - x) for key, x in centre.items())


def is_out_of_reach(problem: Problem) -> bool:
    """Return whether no point within the bounds lies strictly inside the problem's L1 ball."""
    return problem.ball is not None and _nearest(problem, *problem.ball)[1] <= 0


def _largest(problem: Problem, form: Mapping[Unknown, Fraction]) -> Fraction:
    """Return the form's maximum. In an L1 ball, start at the nearest point and move the steepest unknowns first."""
    if problem.ball is None:
        return sum((c * _end(problem, unknown, c > 0) for unknown, c in form.items()), ZERO)
    point, budget = _nearest(problem, *problem.ball)
    for unknown in sorted(form, key=lambda unknown: -abs(form[unknown])):
        move = max(min(budget, abs(_end(problem, unknown, form[unknown] > 0) - point[unknown])), ZERO)
        point[unknown] += move if form[unknown] > 0 else -move
        budget -= move
    return sum((c * point[unknown] for unknown, c in form.items()), ZERO)


def _largest_entry(problem: Problem) -> Fraction:
    sizes = {key: max(-_end(problem, key, False), _end(problem, key, True)) for key in problem.unknowns}
    scales = {
        key: max(abs(table.get(entry, ZERO)) for entry in problem.entries) for key, table in problem.features.items()
    }
    return sum((sizes[key] * scale for key, scale in scales.items()), ZERO) if scales else max(sizes.values())


def need_inseparable(problem: Problem, certificate: Mapping[str, Any]) -> None:
    """Reject unless the certificate is a valid twin, blend or mimic."""
    soap = soaps(problem)[environment_of(problem, certificate)]
    policy = policy_of(soap.world, certificate)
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
