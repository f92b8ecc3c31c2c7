"""A short row is replaced by clauses that it implies on its own, and that together are equivalent to it."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import islice

from rewardsmith.core.exact.domain import whole_values
from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.solvers.boolean.proof_log import Derivation, Lemma
from rewardsmith.solvers.system import Row, System

Reason = dict[int, int]  # A multiplier for one row, or for none if the clause only says that values are in order.
# The literals of one variable, each with the least by which the row falls below its maximum if the literal is false.
_Drops = Sequence[tuple[int, int]]

_CLAUSES = 100  # Most clauses for one row, or for each direction of an equality.
_TRIES = 2_000  # Most search nodes spent on listing those clauses.


class _TooMany(Exception):
    pass


def clausal_form(system: System) -> Derivation[Reason] | None:
    """Return the system as distinct clauses with no repeated literal, or None if a row needs too many."""
    derivation: Derivation[Reason] = Derivation()
    values, scale = whole_values(system.domains)
    clauses: dict[frozenset[int], Reason] = {}
    try:
        for i, row in enumerate(system.rows):
            checkpoint()
            for sign in (1, -1) if row.relation == "=" else (1,):
                for clause in _implicates(row, sign, values, scale, derivation):
                    clauses.setdefault(clause, {i: sign})
    except _TooMany:
        return None
    known = sorted(derivation.thresholds)
    for lower, upper in zip(known, islice(known, 1, None)):
        if lower[0] == upper[0]:
            clauses.setdefault(frozenset([derivation.at_least(*lower), -derivation.at_least(*upper)]), {})
    for clause, reason in clauses.items():
        derivation.add(Lemma(sorted(clause), reason), 2)
    return derivation


def _implicates(
    row: Row, sign: int, values: Sequence[Sequence[int]], scale: int, derivation: Derivation[Reason]
) -> list[frozenset[int]]:
    spare: int | Fraction = -sign * row.constant * scale - (row.relation == ">")
    drops: list[_Drops] = []
    for j, term in row.terms.items():
        own = values[j]
        coefficient = sign * term
        spare += max(coefficient * own[0], coefficient * own[-1])
        ranks = range(1, len(own))
        if coefficient > 0:
            drops.append([(derivation.at_least(j, k), coefficient * (own[-1] - own[k - 1])) for k in reversed(ranks)])
        else:
            drops.append([(-derivation.at_least(j, k), coefficient * (own[0] - own[k])) for k in ranks])
    drops = sorted(filter(None, drops), key=lambda own: -own[-1][1])
    found = list(islice(_covers(drops, int(spare), iter(range(_TRIES))), _CLAUSES + 1))
    if len(found) > _CLAUSES:
        raise _TooMany
    return found


def minimal_covers(weights: Sequence[int], spare: int) -> list[list[int]] | None:
    """Return the least sets of positions of these falling weights that exceed `spare`, or None if there are many."""
    try:
        found = list(islice(_covers([[own] for own in enumerate(weights)], spare, iter(range(_TRIES))), _CLAUSES + 1))
    except _TooMany:
        return None
    return None if len(found) > _CLAUSES else list(map(sorted, found))


def _covers(drops: Sequence[_Drops], spare: int, tries: Iterator[int]) -> Iterator[frozenset[int]]:
    """Yield sets of literals, at most one for each variable, whose drops together exceed what the row can spare."""
    rests = [0]
    for own in reversed(drops):
        rests.append(rests[-1] + own[-1][1])
    waiting: list[tuple[int, int, tuple[int, ...]]] = [(0, spare, ())]
    while waiting:
        at, left, chosen = waiting.pop()
        if next(tries, None) is None:
            raise _TooMany
        if left < 0:
            yield frozenset(chosen)
        elif rests[len(drops) - at] > left:
            waiting.append((at + 1, left, chosen))
            for literal, drop in drops[at]:
                waiting.append((at + 1, left - drop, (*chosen, literal)))
                if drop > left:
                    break
