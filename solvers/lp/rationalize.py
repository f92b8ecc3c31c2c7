"""A float point inside a cone is rounded to exact points, the simplest first.

The equalities fix some variables in terms of the others. Those others are rounded to integers at growing scales,
and where floats say that the inequalities survive, the fixed ones are solved for exactly.
"""

import heapq
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import splu

from rewardsmith.core.exact.linear_solve import Singular, solve
from rewardsmith.core.exact.vector import Vector, gcd, inner
from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.solvers.lp.cone import Cone, Floats, float_rows
from rewardsmith.solvers.system import Point

# Sizes to which the point's largest coordinate is scaled before rounding, in the order tried.
_SCALES = (1, 2, 3, 4, 5, 7, 10, 20, 50, 100, 200, 500, *(10**power for power in range(3, 16)))
# Bits of a common denominator past which the point keeps fractions instead of being scaled to integers.
_SHORT_BITS = 30


def roundings(cone: Cone, point: Floats) -> Iterator[Point]:
    """Yield exact points near the ray through `point` that seem to lie in the cone, the coarsest first."""
    if not 0 < (size := np.abs(point).max(initial=0)) < np.inf:
        return
    pivots = _pivots(cone.level, [0] * cone.size + [1] * cone.scaled)
    rows = list(pivots)
    fixed = list(pivots.values())
    if pivots:
        level = cone.level[rows]
        try:
            factors = splu(level[:, fixed].tocsc())
        except RuntimeError:
            return
    for scale in _SCALES:
        checkpoint()
        whole = np.rint(point * (scale / size))
        whole[fixed] = 0
        trial = whole.copy()
        if pivots:
            trial[fixed] = factors.solve(-(level @ whole))
        if (cone.above @ trial > 1e-12 * scale).all():
            try:
                yield _completed(cone, whole.astype(np.int64).tolist(), pivots)
            except (Singular, ZeroDivisionError):
                return


def _completed(cone: Cone, whole: list[int], pivots: dict[int, int]) -> Point:
    """Return the system's point for these rounded coordinates, with the pivot variables solved for exactly."""
    if pivots:
        forms = [cone.equalities[i] for i in pivots]
        fixed = set(pivots.values())
        known = dict(enumerate(whole))
        block = [{j: c for j, c in form.items() if j in fixed} for form in forms]
        found = solve(block, [-inner(form, known) for form in forms])
        whole = [found.entries.get(j, top * found.denominator) for j, top in known.items()]
        if not cone.scaled and found.denominator.bit_length() > _SHORT_BITS:  # Only the fixed ones need be long.
            return [found.at(j) if j in fixed else Fraction(top) for j, top in known.items()]
    if cone.scaled:
        return Vector(dict(enumerate(whole)), whole[-1]).dense(cone.size)
    common = gcd(whole) or 1
    return [Fraction(top // common) for top in whole]


def with_ties_exact(
    ties: Sequence[Mapping[int, int]], point: Sequence[Fraction], reluctance: Sequence[int]
) -> list[Fraction] | None:
    """Return the point with a few variables moved so that each form in `ties` is exactly 0, or None on failure.

    Variables with a lower `reluctance` are moved in preference.
    """
    pivots = _pivots(float_rows(ties, len(point)), reluctance)
    fixed = set(pivots.values())
    known, denominator = Vector.of((j, x) for j, x in enumerate(point) if j not in fixed)
    block = [{j: c for j, c in ties[i].items() if j in fixed} for i in pivots]
    try:
        found = solve(block, [-inner(ties[i], known) for i in pivots])
    except Singular:
        return None
    return [found.at(j) / denominator if j in fixed else x for j, x in enumerate(point)]


def _pivots(level: csr_array, reluctance: Sequence[int]) -> dict[int, int]:
    """Return a pivot variable for each independent row, by Gaussian elimination with threshold pivoting."""
    crowding = np.bincount(level.indices, minlength=level.shape[1]).tolist()
    columns = level.indices.tolist()
    entries = level.data.tolist()
    starts = level.indptr.tolist()
    pivots: dict[int, int] = {}
    turn_of: dict[int, int] = {}
    reduced: list[tuple[int, dict[int, float]]] = []
    for i, (start, end) in enumerate(pairwise(starts)):
        checkpoint()
        row = dict(zip(columns[start:end], entries[start:end]))
        turns = sorted(turn_of[j] for j in row if j in turn_of)
        while turns:
            pivot, other = reduced[heapq.heappop(turns)]
            if abs(factor := row.pop(pivot)) > 1e-15:
                for j, entry in other.items():
                    if j not in row and j in turn_of:
                        heapq.heappush(turns, turn_of[j])
                    row[j] = row.get(j, 0.0) - factor * entry
        if (largest := max(map(abs, row.values()), default=0.0)) > 1e-10:
            least = min(reluctance[j] for j, entry in row.items() if abs(entry) >= largest / 1e4)
            willing = {j: abs(entry) for j, entry in row.items() if reluctance[j] <= least}
            bar = max(willing.values()) / 10
            pivot = min((j for j, size in willing.items() if size >= bar), key=crowding.__getitem__)
            lead = row.pop(pivot)
            pivots[i] = pivot
            turn_of[pivot] = len(reduced)
            reduced.append((pivot, {j: entry / lead for j, entry in row.items() if abs(entry) > 1e-15}))
    return pivots
