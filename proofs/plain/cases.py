"""Checking a "no" for a goal, or for the criterion `only`: an unattainable probability, a proof by cases, or a cover.

The pieces of a cover are polyhedral cones, which are cut by the double description method.
"""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from fractions import Fraction
from itertools import islice, product
from typing import Any

from rewardsmith.proofs.plain.clauses import numbers_of, records_of
from rewardsmith.proofs.plain.goals import Goal, behaviours, is_safe, standards
from rewardsmith.proofs.plain.loops import shares
from rewardsmith.proofs.plain.mdp import need, number
from rewardsmith.proofs.plain.problems import Problem, Unknown
from rewardsmith.proofs.plain.refutations import environment_of, kind, policy_of, word

Numbers = Sequence[Any]
Cone = list[tuple[Numbers, set[object]]]  # Its extreme rays (edges), each with the planes (walls) that it lies on.


def need_unattainable(problem: Problem, certificate: Mapping[str, Any]) -> None:
    goal = standards(problem)[environment_of(problem, certificate)]
    is_bound = "best_chance" not in certificate
    stated = number(word(certificate, "best_chance_at_most" if is_bound else "best_chance"))
    need(isinstance(goal, Goal) and goal.best <= stated < goal.needed, "some policy has the chance")
    need(isinstance(goal, Goal) and (is_bound or goal.best == stated), "the best chance is another")


def need_all_cases(problem: Problem, certificate: Mapping[str, Any], refute: Callable[[Problem, Any], object]) -> None:
    """Reject unless every choice of one safe behaviour for each environment has a case that `refute` accepts.

    Under a realizing reward some such choice is optimal, and beats all behaviours that are not safe.
    """
    cases = {}
    for case in records_of(certificate, "cases"):
        need(kind(case) in ("weighting", "clauses"), "a case needs a weighting or clauses")
        need(len(policies := records_of(case, "anchors")) <= len(problem.worlds), "a case has too many anchors")
        anchors = (policy_of(world, {"policy": policy}) for world, policy in zip(problem.worlds, policies))
        cases[tuple(frozenset(anchor.items()) for anchor in anchors)] = case
    safe = []
    for standard in standards(problem):
        likely = behaviours(standard.world, {}, standard.may_accept)
        sure = (each for each in likely if standard.world.has_value(each) and is_safe(standard, each))
        safe.append(list(islice(sure, len(cases) + 1)))
    for chosen in product(*safe):
        need((key := tuple(frozenset(anchor.items()) for anchor in chosen)) in cases, "a case is missing")
        anchored = copy(problem)
        anchored.anchors = list(chosen)
        refute(anchored, cases[key])


def _dot(plane: Numbers, point: Numbers) -> Any:
    return sum(c * x for c, x in zip(plane, point))


def _cut(cone: Cone, plane: Numbers) -> Cone:
    """Return the part of the cone where `plane` is at least 0. New edges arise between adjacent ones on either side."""
    wall = object()
    kept = [(p, on if _dot(plane, p) else on | {wall}) for p, on in cone if _dot(plane, p) >= 0]
    for (p, on_p), (q, on_q) in product(cone, cone):
        if (up := _dot(plane, p)) > 0 > (down := _dot(plane, q)) and sum(on_p & on_q <= on for _, on in cone) == 2:
            crossing = [Fraction(up * y - down * x) for x, y in zip(p, q)]
            kept.append(([x / max(map(abs, crossing)) for x in crossing], on_p & on_q | {wall}))
    return kept


def _box(limits: Sequence[tuple[Fraction | None, Fraction | None]]) -> Cone:
    """Return the cone of a box, in homogeneous coordinates: a point w is the edge (w, 1), and a ray d is (d, 0)."""
    size = len(limits)
    edges: list[Numbers] = [
        [(k == j) * (-1 if low is None else 1) for k in range(size + 1)] for j, (low, _) in enumerate(limits)
    ]
    edges.append([*(high if low is None else low for low, high in limits), 1])
    cone: Cone = [(edge, {*range(size + 1)} - {at}) for at, edge in enumerate(edges)]
    for j, (low, high) in enumerate(limits):
        cone = cone if low is None or high is None else _cut(cone, [*(-(k == j) for k in range(size)), high])
    return cone


def _fault_planes(problem: Problem, node: Mapping[str, Any], unknowns: Sequence[Unknown]) -> list[Numbers]:
    """Return forms such that, where none is below 0, the loop does not lose or the unsafe policy is optimal.

    The policy is then optimal from every state, and not only from the start.
    """
    standard = standards(problem)[environment_of(problem, node)]
    own = problem.own(environment_of(problem, node))
    world = standard.world
    policy = policy_of(world, node)
    if kind(node) == "loop":
        need(own.loops_lose, "loops need not lose")
        form = own.form(shares(world, policy))
        return [[form.get(unknown, 0) for unknown in unknowns]]
    offered = world.valued({})
    need(kind(node) == "below" and policy.keys() == offered.keys(), "a leaf needs a policy for all states")
    need(all(policy[s] in offered[s] for s in policy) and world.has_value(policy), "the policy has no value")
    need(not is_safe(standard, policy), "a policy that is called bad is acceptable")
    terms = [(pay, world.values(policy, pay)) for pay in (own.pay({unknown: Fraction(1)}) for unknown in unknowns)]
    return [[values[s] - world.worth(s, a, pay, values) for pay, values in terms] for s in offered for a in offered[s]]


def need_cover(problem: Problem, certificate: Mapping[str, Any]) -> None:
    """Reject unless the nodes cover the box of weights with pieces that are each empty or have a fault throughout."""
    standards(problem)
    places = records_of(certificate, "unknowns")
    unknowns = [tuple(map(str, place)) if isinstance(place, list) else (str(place),) for place in places]
    need(sorted(unknowns) == sorted(problem.unknowns) and len(unknowns) <= 3, "these are not the few unknowns")
    zero = Fraction(0)
    halved = [[(zero, None), (None, zero)] if ends == (None, None) else [ends] for ends in map(problem.ends, unknowns)]
    # Each piece has its cone, and the planes that it is on or above (True) or below (False).
    waiting: list[tuple[Cone, list[tuple[Numbers, bool]]]] = [(_box(limits), []) for limits in product(*halved)]
    faults: dict[str, list[Numbers]] = {}
    for node in records_of(certificate, "nodes"):
        need(waiting, "there are more nodes than pieces")
        cone, sides = waiting.pop(0)
        if kind(node) == "split":
            need(len(plane := numbers_of(node, "plane")) == len(unknowns), "a plane has a number for each unknown")
            upper = _cut(cone, plane), [*sides, (plane, True)]
            waiting[:0] = [upper, (_cut(cone, [-c for c in plane]), [*sides, (plane, False)])]
        elif kind(node) == "empty":
            need(problem.values, "only finite values leave a piece empty")
            points = product(*([x for x in problem.values if problem.admits(unknown, x)] for unknown in unknowns))
            need(not any(all((_dot(p, x) >= 0) == up for p, up in sides) for x in points), "a piece is not empty")
        else:
            if repr(node) not in faults:
                faults[repr(node)] = _fault_planes(problem, node, unknowns)
            need(
                all(_dot(p, edge) >= 0 for p in faults[repr(node)] for edge, _ in cone),
                "a fault misses part of its piece",
            )
    need(not waiting, "a piece is not covered")
