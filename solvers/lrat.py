"""Clauses are refuted by reading CaDiCaL's LRAT trace, which is trimmed backward from the empty clause.

When its input has unit clauses or repeated literals, CaDiCaL derives clauses as it reads, and numbers them in among the
given ones. So those are dealt with here first, and the clauses that it gets keep the numbers 1, 2, 3...
"""

import os
import tempfile
from collections.abc import Sequence
from operator import neg

from rewardsmith.core import limits
from rewardsmith.core.errors import InternalError
from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.solvers.backends.sat import Model, Sat, add_clauses
from rewardsmith.solvers.boolean.proof_log import Derivation, Lemma, R, TooLarge

_TRACE_BYTES = 20 * limits.CERTIFICATE_NUMBERS  # Bytes of trace past which the proof is given up as too large.


def solve_with_trace(derivation: Derivation[R], seed: int = 0) -> list[Lemma[R]] | Model:
    """Return lemmas that lead from the derivation's own to the empty clause, or else a model of those."""
    given = _without_units(derivation)
    if given and not derivation.lemmas[given[0]].literals:
        return derivation.trimmed(given[0])
    trace = _trace([derivation.lemmas[at].literals for at in given], seed)
    if isinstance(trace, Model):
        units = {lemma.literals[0] for lemma in derivation.lemmas if len(lemma.literals) == 1}
        return Model(
            [*units, *(literal for literal in trace.literals if literal not in units and -literal not in units)]
        )
    return derivation.trimmed(_replayed(trace.splitlines(), given, derivation))


def _without_units(derivation: Derivation[R]) -> list[int]:
    """Propagate unit clauses, and return the indices of the remaining lemmas, each of two variables or more.

    If propagation derives the empty clause, return only its index.
    """
    lemmas = derivation.lemmas
    holding: dict[int, list[int]] = {}
    current: dict[int, int] = {}  # For each given clause that is not yet true, its latest form.
    for at in range(len(lemmas)):
        distinct = set(literals := lemmas[at].literals)
        if distinct.isdisjoint(map(neg, literals)):
            current[at] = at if len(distinct) == len(literals) else derivation.add(Lemma(sorted(distinct), hints=[at]))
            for literal in distinct:
                holding.setdefault(literal, []).append(at)
    waiting = [at for at, latest in current.items() if len(lemmas[latest].literals) < 2]
    for at in waiting:
        checkpoint()
        if at not in current:
            continue
        unit = current[at]
        if not lemmas[unit].literals:
            return [unit]
        (true,) = lemmas[unit].literals
        for other in holding[true]:
            current.pop(other, None)
        for other in holding.get(-true, ()):
            if other in current:
                rest = [literal for literal in lemmas[current[other]].literals if literal != -true]
                current[other] = derivation.add(Lemma(rest, hints=(unit, current[other])))
                waiting += [other] * (len(rest) < 2)
    return list(current.values())


def _trace(clauses: Sequence[Sequence[int]], seed: int) -> bytes | Model:
    """Return CaDiCaL's LRAT trace for the clauses, or else a model of them. python-sat has no public way to an
    LRAT trace, so this imitates its code for other proofs.

    The solver owns the file, and closes it when it is deleted.
    """
    import pysolvers
    from pysat.solvers import Cadical195

    solver = Cadical195()
    solver.configure({"lrat": 1, "binary": 0, "seed": seed})
    solver.prfile = file = tempfile.TemporaryFile()  # noqa: SIM115
    stream = pysolvers.cadical195_tracepr(solver.cadical, file)
    try:
        add_clauses(solver, clauses)
        verdict = Sat()._interruptibly(solver, is_over=lambda: os.fstat(file.fileno()).st_size > _TRACE_BYTES)
    finally:
        pysolvers.flushpr(stream)
    if verdict is None:
        raise TooLarge
    file.seek(0)
    return Model(solver.get_model() or []) if verdict else file.read()


def _replayed(lines: Sequence[bytes], given: Sequence[int], derivation: Derivation[R]) -> int:
    """Add the trace's needed steps to the derivation, and return the index of the empty clause.

    A line of the trace holds a clause number, literals, 0, hints and 0.
    """
    needed: set[bytes] = set()
    steps: list[tuple[bytes, list[bytes], list[bytes]]] = []
    for at, line in enumerate(reversed(lines)):
        number, _, rest = line.partition(b" ")
        if (number in needed or (not steps and rest.startswith(b"0 "))) and not rest.startswith(b"d"):
            literals, _, hints = (b" " + rest).partition(b" 0 ")
            steps.append((number, literals.split(), hints.split()[:-1]))
            needed.update(steps[-1][2])
        if not at % 1024:
            checkpoint()
    place = {b"%d" % number: at for number, at in enumerate(given, 1)}
    try:
        for number, words, earlier in reversed(steps):
            checkpoint()
            place[number] = derivation.add(Lemma(list(map(int, words)), hints=list(map(place.__getitem__, earlier))))
        return place[steps[0][0]]
    except (KeyError, IndexError):
        raise InternalError("CaDiCaL's trace does not number its clauses as expected") from None
