"""Checking a "no" for finite values: clauses that end in the empty one. Each is proved by supposing it false."""

from collections.abc import Mapping
from copy import copy
from fractions import Fraction
from typing import Any

from rewardsmith.proofs.plain.mdp import need, number
from rewardsmith.proofs.plain.problems import Problem, Unknown
from rewardsmith.proofs.plain.refutations import Link, add_up, is_false, is_out_of_reach, word

Literal = tuple[Unknown, Fraction, bool]  # True says that the unknown is at least the number; False denies it.


def records_of(certificate: Mapping[str, Any], key: str) -> list[Any]:
    need(isinstance(records := certificate.get(key), list), f"expected a list of {key}")
    return list(records or ())


def numbers_of(record: Any, key: str) -> list[int]:
    need(set(word(record, key)) <= set("-0123456789 "), "expected whole numbers")
    return [int(number(each)) for each in word(record, key).split()]


def _literals(problem: Problem, certificate: Mapping[str, Any]) -> dict[int, Literal]:
    literals: dict[int, Literal] = {}
    for n, record in enumerate(records_of(certificate, "literals"), 1):
        value = number(word(record, "at_least"))
        place = record.get("unknown")
        unknown = tuple(map(str, place)) if isinstance(place, list) else (str(place),)
        need(unknown in (problem.features or problem.entries), "a literal is about no unknown")
        literals |= {n: (unknown, value, True), -n: (unknown, value, False)}
    return literals


def _is_denied(literal: Literal, false: list[Literal]) -> bool:
    """Return whether the literal must be false, given that those in `false` are."""
    unknown, value, holds = literal
    return any((unknown, holds) == (u, h) and (value >= v if holds else value <= v) for u, v, h in false)


def _propagates(false: list[Literal], earlier: list[set[Literal]]) -> bool:
    """Return whether unit propagation conflicts: each earlier clause in turn forces a literal, until one is false."""
    for clause in earlier:
        left = [literal for literal in clause if not _is_denied(literal, false)]
        if len(left) != 1:
            return not left
        false = [*false, (left[0][0], left[0][1], not left[0][2])]
    return False


def _supposing(problem: Problem, false: list[Literal]) -> Problem | None:
    """Return the problem within the bounds that hold if these literals are false, or None if no reward is left."""
    narrowed = copy(problem)
    narrowed.low, narrowed.high = dict(problem.low), dict(problem.high)
    for unknown, value, holds in false:
        left = [v for v in problem.values if narrowed.admits(unknown, v) and (v >= value) != holds]
        if not left:
            return None
        narrowed.confine(unknown, min(left), max(left))
    return None if is_out_of_reach(narrowed) else narrowed


def need_derivation(
    problem: Problem, certificate: Mapping[str, Any], stated: set[Link], margin: tuple[str | None, Fraction, bool]
) -> set[Link]:
    """Reject unless every clause follows and the last is empty. Return the comparisons that the proof uses.

    `margin` holds the margin's kind, its size, and whether it must be exceeded.
    """
    need(problem.values, "clauses are for finite values")
    literals = _literals(problem, certificate)
    facts = records_of(certificate, "facts")
    clauses: list[set[Literal]] = []
    links: set[Link] = set()
    for record in records_of(certificate, "clauses"):
        need(literals.keys() >= set(numbers_of(record, "literals")), "there is no such literal")
        false = [literals[n] for n in numbers_of(record, "literals")]
        if "weights" not in record:
            need(all(0 <= at < len(clauses) for at in numbers_of(record, "by")), "there is no such earlier clause")
            need(_propagates(false, [clauses[at] for at in numbers_of(record, "by")]), "a clause does not follow")
        else:
            numbers = numbers_of(record, "weights")
            need(len(numbers) % 2 == 0 and all(0 <= at < len(facts) for at in numbers[::2]), "there is no such fact")
            need(all(isinstance(fact, Mapping) for fact in facts), "expected a list of facts")
            weighted = [{**facts[at], "weight": Fraction(y)} for at, y in zip(numbers[::2], numbers[1::2])]
            total = add_up(problem, weighted, stated, margin[0])
            narrowed = _supposing(problem, false)
            need(narrowed is None or is_false(narrowed, total, *margin[1:]), "a clause's facts can all hold")
            links |= total.links
        clauses.append(set(false))
    need(clauses and not clauses[-1], "the last clause is not empty")
    return links
