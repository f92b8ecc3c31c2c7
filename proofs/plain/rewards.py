"""Checking a "yes": by how much a reward meets each demand of the task, and whether a reward machine does."""

from collections.abc import Collection, Iterator, Mapping
from fractions import Fraction
from functools import cache
from math import prod
from typing import Any

from rewardsmith.proofs.plain.goals import standards
from rewardsmith.proofs.plain.loops import loops_lose
from rewardsmith.proofs.plain.mdp import Pay, Policy, Step, World, need, number
from rewardsmith.proofs.plain.problems import Problem, Soap, soaps

Demand = tuple[str, Fraction]  # A relation, and a number that must stand in it to 0.


def holds(demand: Demand) -> bool:
    relation, lead = demand
    return {">": lead > 0, ">=": lead >= 0, "=": lead == 0}[relation]


def _value(counts: Mapping[Step, Fraction], pay: Pay) -> Fraction:
    return sum((count * pay(*step) for step, count in counts.items()), Fraction(0))


def clears(demand: Demand, margin: Fraction, exceeded: bool) -> bool:
    """Return whether a demand holds. A strict one must hold by the margin or, with `exceeded`, by more."""
    relation, lead = demand
    return holds((">" if exceeded else ">=", lead - margin) if relation == ">" else demand)


def realizes(problem: Problem, pay: Pay, dropped: Collection[int], margin: tuple[str | None, Fraction, bool]) -> bool:
    """Return whether the reward realizes the task, without the `dropped` lines of an order.

    `margin` holds the margin's kind, its size, and whether it must be exceeded. For a goal or the criterion `only`, an
    action within the margin counts as optimal.
    """
    kind, size, exceeded = margin
    if problem.loops_lose and not all(loops_lose(world, pay, size, exceeded) for world in problem.worlds):
        return False
    if problem.asks_only:
        for standard in standards(problem):
            gaps = standard.world.gaps(pay).items()
            close = {s: [a for a, gap in own.items() if not clears((">", gap), size, exceeded)] for s, own in gaps}
            if not standard.accepts_all(close):
                return False
        return True
    demands = [each for at, own in enumerate(line_demands(problem, pay)) if at not in dropped for each in own]
    if problem.task["type"] == "soap":
        demands = soap_demands(problem, pay, kind == "action")
    return all(clears(demand, size, exceeded) for demand in demands)


def line_demands(problem: Problem, pay: Pay) -> list[list[Demand]]:
    """Return, for each line of an order, the demands of its comparisons in every environment."""

    @cache
    def value(e: int, name: str) -> Fraction:
        return _value(problem.counts(problem.worlds[e], name), pay)

    return [
        [
            (relation, value(e, better) - value(e, worse))
            for e in range(len(problem.worlds))
            for better, relation, worse in problem.comparisons(line)
        ]
        for line in problem.lines
    ]


def soap_demands(problem: Problem, pay: Pay, by_action: bool) -> list[Demand]:
    """Return a SOAP's demands. They are on action gaps if `by_action` or no policy is listed, else on start values."""
    demands: list[Demand] = []
    for soap in soaps(problem):
        _need_no_twin(soap)
        by_start = list(_start_demands(soap, pay, problem.task["criterion"] == "equal")) if soap.listed else []
        need(all(map(holds, by_start)), "the good policies do not beat the bad ones, or do not tie")
        demands += _action_demands(soap, pay) if by_action or not soap.listed else by_start
    return demands


def _need_no_twin(soap: Soap) -> None:
    """Reject a literal SOAP that omits a policy that behaves as a good one does, since the two have the same value."""
    for behaviour in soap.behaviours.values() if soap.literal else ():
        alike = prod(len(rows) for s, rows in soap.world.moves.items() if rows and s not in behaviour)
        listed = {soap.whole(policy) for key, policy in soap.listed.items() if soap.behaviours[key] == behaviour}
        need(len(listed) == alike, "an unlisted policy ties with a good one")


def _action_demands(soap: Soap, pay: Pay) -> Iterator[Demand]:
    """Yield demands on gaps: a policy is optimal from the start exactly if it takes optimal actions where it goes."""
    gaps = soap.world.gaps(pay)
    for s, used in soap.used.items():
        for a, gap in gaps[s].items():
            yield "=" if a in used else ">", gap


def _start_demands(soap: Soap, pay: Pay, equal: bool) -> Iterator[Demand]:
    values = [_value(soap.world.visits(behaviour), pay) for behaviour in soap.behaviours.values()]
    if equal:
        yield "=", max(values) - min(values)
    for limits in _bad_families(soap):
        if (best := soap.world.best_start_value(pay, limits)) is not None:
            yield ">", min(values) - best


def _bad_families(soap: Soap) -> Iterator[Mapping[Any, Collection[str]]]:
    """Yield limits on actions, whose policies together are the bad ones.

    Actions are fixed in the order in which states are reached. Each bad behaviour parts from all good ones somewhere.
    """
    world = soap.world
    waiting: list[dict[str, list[str]]] = [{}]
    for fixed in waiting:
        if (s := next((s for s in world.reach(lambda s, own=fixed: own.get(s, ())) if s not in fixed), None)) is None:  # type: ignore[misc]
            continue
        agreeing = (each for each in soap.behaviours.values() if all([each.get(t)] == fixed[t] for t in fixed))
        taken = {each[s] for each in agreeing}
        if others := [a for a in world.moves[s] if a not in taken]:
            yield fixed | {s: others}
        waiting += [fixed | {s: [a]} for a in taken]


def need_working_machine(problem: Problem, machine: Mapping[str, Any]) -> None:
    """Reject unless a memoryless policy is optimal, among those with memory too, exactly when it is good."""
    need(not problem.is_endless, "a machine needs values for all policies")
    for soap in soaps(problem):
        _need_no_twin(soap)
        joint = _product(soap.world, machine)
        gaps = joint.gaps(lambda node, a, _: number(machine["steps"][node[0]][node[1]][a]["reward"]))
        best = {node: {a for a, gap in own.items() if not gap} for node, own in gaps.items()}
        if soap.listed or any(best[node] != soap.used.get(node[1]) for node in joint.reach(best.__getitem__)):
            _need_good_is_optimal(soap, joint, best)


def _product(world: World, machine: Mapping[str, Any]) -> World:
    """Return the product with the machine: the environment whose states are (memory, state)."""
    start = {(machine["start"], s): p for s, p in world.start.items()}
    moves: dict[Any, Any] = {}
    waiting = list(start)
    for memory, s in waiting:
        if (memory, s) not in moves:
            steps = machine["steps"][memory].get(s, {})
            need(steps.keys() >= world.moves[s].keys(), "the machine lacks a step")
            moves[memory, s] = {
                a: {(steps[a]["next"], t): p for t, p in row.items()} for a, row in world.moves[s].items()
            }
            waiting += [node for row in moves[memory, s].values() for node in row]
    return World(moves, start, world.discount)


def _need_good_is_optimal(soap: Soap, joint: World, best: Mapping[Any, Collection[str]]) -> None:
    """Reject unless the good behaviours are the optimal ones. Partial ones that can be neither are pruned."""
    waiting: list[Policy] = [{}]
    while waiting:
        fixed = waiting.pop()
        nodes = joint.reach(lambda node, own=fixed: [own[node[1]]] if node[1] in own else [])  # type: ignore[misc]
        optimal = all(fixed[s] in best[memory, s] for memory, s in nodes if s in fixed)
        if (s := next((s for _, s in nodes if s not in fixed), None)) is None:
            need(optimal == soap.is_good(fixed), "the machine does not realize the task")
        elif optimal or soap.takes_only_used(fixed):
            waiting += [{**fixed, s: a} for a in soap.world.moves[s]]
