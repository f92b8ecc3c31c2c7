"""Formulas over labels, and the automaton of a formula, by listing every set of labels.

A formula is a tuple of an operator and its parts, or ("atom", name). The automaton is made backwards: the truth of
every subformula at one place of a trace follows from the labels there and the truths at the next place.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import product
from typing import Any

from rewardsmith.proofs.plain.mdp import need

Formula = tuple[Any, ...]
Letter = frozenset[str]
Truths = frozenset[Formula] | None  # The subformulas that hold at a place, or None past the end of the trace.

_BINDING = {"->": 0, "|": 1, "&": 2, "U": 3, "R": 3}
_MOST_LABELS = 12


def parsed(text: str, temporal: bool) -> Formula:
    """Return the formula, by precedence climbing."""
    tokens = [*re.findall(r'"[^"]*"|[\w.]+(?:-[\w.]+)*|->|\S', text), ""][::-1]

    def operand() -> Formula:
        token = tokens.pop()
        if token == "!" or (temporal and token in ("X", "WX", "F", "G")):
            return token, operand()
        if token == "(":
            inner = joined(0)
            need(tokens.pop() == ")", "a formula cannot be read")
            return inner
        return (token.lower(),) if token.lower() in ("true", "false") else ("atom", token.strip('"'))

    def joined(least: int) -> Formula:
        left = operand()
        while _BINDING.get(tokens[-1], -1) >= least:
            operator = tokens.pop()
            left = operator, left, joined(_BINDING[operator] + (operator in "&|"))
        return left

    formula = joined(0)
    need(tokens == [""], "a formula cannot be read")
    return formula


def subformulas(formula: Formula) -> Iterator[Formula]:
    """Yield the parts from left to right, each before whatever it is a part of."""
    for part in formula[1:] if formula[0] != "atom" else ():
        yield from subformulas(part)
    yield formula


def atoms(formula: Formula) -> list[str]:
    return list(dict.fromkeys(part[1] for part in subformulas(formula) if part[0] == "atom"))


def letters(names: Sequence[str]) -> list[Letter]:
    """Return every set of these labels, in binary counting with the first as the highest digit."""
    if len(names) > _MOST_LABELS:
        raise NotImplementedError(f"the plain checker does not cover a goal with over {_MOST_LABELS} labels")
    return [frozenset(name for name, on in zip(names, bits) if on) for bits in product((0, 1), repeat=len(names))]


def truths(formula: Formula, letter: Collection[str], later: Truths) -> frozenset[Formula]:
    """Return the subformulas that hold at a place with these labels, given those that hold at the next."""
    now: set[Formula] = set()
    for part in subformulas(formula):
        a, b = (each in now for each in (*part[1:], None, None)[:2])
        strong, weak = part in (later or ()), later is None or part in later
        follows = len(part) > 1 and part[1] in (later or ())
        values = {"true": True, "false": False, "atom": part[-1] in letter, "!": not a, "&": a and b, "|": a or b}
        values |= {"->": not a or b, "X": follows, "WX": follows or later is None, "F": a or strong, "G": a and weak}
        values |= {"U": b or (a and strong), "R": b and (a or weak)}
        now |= {part} if values[part[0]] else set()
    return frozenset(now)


def holds(formula: Formula, letter: Collection[str]) -> bool:
    return formula in truths(formula, letter, None)


def automaton(formula: Formula) -> dict[str, dict[Letter, str]]:
    """Return the least automaton that is in "success" once some part of the trace, from its start, has satisfied it.

    A state is first the set of futures after which the formula holds at the start. States that nothing tells apart are
    then merged, and numbered breadth first.
    """
    alphabet = letters(atoms(formula))
    futures: list[Truths] = [None]
    before: dict[tuple[Letter, Truths], Truths] = {}
    for later in futures:
        for letter in alphabet:
            before[letter, later] = truths(formula, letter, later)
            futures += [] if before[letter, later] in futures else [before[letter, later]]
    states: list[Any] = [frozenset(future for future in futures if formula in (future or ()))]
    steps: dict[Any, dict[Letter, Any]] = {"success": dict.fromkeys(alphabet, "success")}
    for state in states:
        following = {letter: frozenset(f for f in futures if before[letter, f] in state) for letter in alphabet}
        steps[state] = {letter: "success" if None in own else own for letter, own in following.items()}
        states += [own for own in dict.fromkeys(steps[state].values()) if own != "success" and own not in states]
    return _least(without_dead_ends(steps), states[0])


def without_dead_ends(steps: Mapping[Any, Mapping[Letter, Any]]) -> dict[Any, dict[Letter, Any]]:
    """Return the automaton in which a step to a state that can never succeed goes to "failure"."""
    alive = {"success"}
    while more := {state for state, row in steps.items() if not alive.isdisjoint(row.values())} - alive:
        alive |= more
    rows = {**steps, "failure": dict.fromkeys(steps["success"], "failure")}
    return {state: {x: to if to in alive else "failure" for x, to in row.items()} for state, row in rows.items()}


def _least(steps: Mapping[Any, Mapping[Letter, Any]], start: Any) -> dict[str, dict[Letter, str]]:
    kind = {state: ["success", "failure", state].index(state) for state in steps}
    while True:
        looks = {state: (kind[state], *(kind[to] for to in row.values())) for state, row in steps.items()}
        distinct = list(dict.fromkeys(looks.values()))
        if len(distinct) == len({*kind.values()}):
            break
        kind = {state: distinct.index(looks[state]) for state in steps}
    names = {kind["success"]: "success", kind["failure"]: "failure", kind[start]: "stage 1"}
    order = [start]
    for state in order:
        for to in steps[state].values():
            if kind[to] not in names:
                order.append(to)
                names[kind[to]] = f"stage {len(order)}"
    kept = [*order, "success", "failure"]
    return {names[kind[state]]: {x: names[kind[to]] for x, to in steps[state].items()} for state in kept}
