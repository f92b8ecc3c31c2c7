"""Monotone 3-SAT reduces to a policy order with rewards in {0, 1}. This is Theorem 4.5 of Abel et al., corrected.

One state has all the choices, and each leads to terminal states, so a policy's value is an average of rewards.
`zero < one` fixes two rewards. `zero < v < one` gives a variable's two states one of each. A plain clause averages
its variables' states and must beat `zero`; a negated clause averages the same states and must lose to `one`. The
printed proof sends that clause to the negations' states, and then "all true" satisfies every formula.
"""

from collections.abc import Mapping
from typing import Any

from rewardsmith.reductions.sat.monotone_cnf import Assignment, Monotone


def variable_state(monotone: Monotone, variable: int) -> str:
    """Return the name of a variable's state: x and its number if it is original, and y and its number if added."""
    return f"{'x' if variable <= monotone.original.variables else 'y'}{variable}"


def policy_order(monotone: Monotone) -> dict[str, Any]:
    """Return the problem that is realizable exactly when the formula is satisfiable, as a problem file holds it."""
    states = {v: variable_state(monotone, v) for v in range(1, monotone.formula.variables + 1)}
    choices: dict[str, Any] = {"zero": "low", "one": "high"}
    ends = ["low", "high"]
    order = ["zero < one"]
    for v, state in states.items():
        ends += [state, f"not_{state}"]
        choices[f"v{v}"] = dict.fromkeys(ends[-2:], "1/2")
        order.append(f"zero < v{v} < one")
    for at, clause in enumerate(monotone.formula.clauses, 1):
        choices[f"c{at}"] = {states[abs(literal)]: "1/3" for literal in clause}
        order.append(f"c{at} > zero" if clause[0] > 0 else f"c{at} < one")
    transitions: dict[str, Any] = {"start": choices} | {state: {} for state in ends}
    return {
        "format": 1,
        "environment": {"discount": "0.9", "start": "start", "transitions": transitions},
        "task": {"type": "policy_order", "policies": {key: {"start": key} for key in choices}, "order": order},
        "reward": {"of": "next_state", "values": ["0", "1"]},
    }


def reward_table(monotone: Monotone, assignment: Assignment) -> Mapping[str, int]:
    """Return the reward of each terminal state that encodes this assignment to the original variables."""
    table = {"low": 0, "high": 1}
    for variable, true in monotone.extend(assignment).items():
        state = variable_state(monotone, variable)
        table[state] = int(true)
        table[f"not_{state}"] = int(not true)
    return table
