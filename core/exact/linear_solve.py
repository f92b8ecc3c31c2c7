"""Square integer systems, given as sparse rows over any integer column keys, are solved exactly.

Row and column singletons are peeled off, as in sparse LU, and solved by substitution. The core that remains goes to
FLINT if it is small or dense, and otherwise to Wan's numeric lifting, which keeps it sparse.
"""

from collections.abc import Collection, Mapping, Sequence
from fractions import Fraction

from rewardsmith.core.exact.vector import Vector, combine, gcd, primitive, transposed
from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.core.tuning import tuning

Rows = Sequence[Mapping[int, int]]


class Singular(ArithmeticError):
    """The rows are linearly dependent."""


def solve(rows: Rows, right: Sequence[Fraction | int]) -> Vector:
    """Return the x with rows[i] . x = right[i] for every i.

    The rows must hold no zero coefficients. Dependent rows raise `Singular`, except that a zero right side always gives
    the zero vector.
    """
    checkpoint()
    if not any(right):
        return Vector({})
    if len(rows) == 1 and len(rows[0]) == 1:
        ((key, coefficient),) = rows[0].items()
        top = right[0].numerator
        bottom = right[0].denominator * coefficient
        common = gcd([top, bottom]) * (1 if bottom > 0 else -1)
        return Vector({key: top // common}, bottom // common)
    if len(rows) >= tuning().peeling_from:
        columns = transposed(enumerate(rows))
        first = _singletons(dict(enumerate(rows)), columns, set())
        for _, j in first:
            del columns[j]
        last = [(i, j) for j, i in _singletons(columns, dict(enumerate(rows)), {i for i, _ in first})]
        core = len(rows) - len(first) - len(last)
        if core < len(rows) and (core * 4 < len(rows) * 3 or len(rows) >= tuning().lifting_from):
            return _substitute(rows, right, first, last[::-1])
    return _solve_core(rows, Vector.of(enumerate(right)))


def _singletons(
    lines: Mapping[int, Collection[int]], crossing: Mapping[int, Collection[int]], taken: set[int]
) -> list[tuple[int, int]]:
    """Return the (line, entry) pivots found by repeatedly taking a line with just one entry not yet `taken`.

    The lines are the rows and `crossing` the columns, or the other way round. `taken` is updated in place.
    """
    open_entries = {i: sum(j not in taken for j in line) if taken else len(line) for i, line in lines.items()}
    ready = [i for i, count in open_entries.items() if count == 1]
    pivots = []
    for i in ready:
        if not open_entries[i]:
            raise Singular
        j = next(j for j in lines[i] if j not in taken)
        taken.add(j)
        pivots.append((i, j))
        for other in crossing[j]:
            if other in open_entries:
                open_entries[other] -= 1
                if open_entries[other] == 1:
                    ready.append(other)
    return pivots


def _substitute(
    rows: Rows, right: Sequence[Fraction | int], first: list[tuple[int, int]], last: list[tuple[int, int]]
) -> Vector:
    """Return the solution by substituting at the `first` pivots, solving the core, and substituting at the `last`."""
    from flint import fmpq, fmpz

    known: dict[int, fmpq] = {}

    def rest(i: int) -> fmpq:
        checkpoint()
        total = fmpq(right[i].numerator, right[i].denominator)
        for j, coefficient in rows[i].items():
            if j in known:
                total -= known[j] * coefficient
        return total

    def over_one_denominator(values: dict[int, fmpq]) -> Vector:
        scale = fmpz(1)
        for value in values.values():
            scale = scale.lcm(value.q)
        return Vector({key: int(value.p * (scale // value.q)) for key, value in values.items() if value}, int(scale))

    for i, j in first:
        known[j] = rest(i) / rows[i][j]
    peeled = {i for i, _ in first + last}
    if core := [i for i in range(len(rows)) if i not in peeled]:
        block = [{j: c for j, c in rows[i].items() if j not in known} for i in core]
        found = _solve_core(block, over_one_denominator(dict(enumerate(map(rest, core)))))
        known.update({j: fmpq(top, found.denominator) for j, top in found.entries.items()})
    for i, j in last:
        known[j] = rest(i) / rows[i][j]
    return over_one_denominator(known)


def _solve_core(rows: Rows, right: Vector) -> Vector:
    size = len(rows)
    keys = list({j: None for row in rows for j in row})
    if len(keys) != size:
        raise Singular
    if not right.entries:
        return Vector({})
    column = [right.entries.get(i, 0) for i in range(size)]
    found = None
    if size >= tuning().lifting_from and sum(map(len, rows)) * 10 < size * size:
        from rewardsmith.core.exact.numeric_lifting import lift

        found = lift(rows, keys, column)
    numerators, denominator = found or _solve_dense(rows, keys, column)
    return Vector({j: top for j, top in zip(keys, numerators) if top}, denominator * right.denominator)


def _solve_dense(rows: Rows, keys: list[int], column: list[int]) -> tuple[list[int], int]:
    """Return the solution's numerators and denominator, from FLINT.

    A FLINT call cannot be interrupted, so a long one runs in a child process.
    """
    lengths = [max(map(abs, row.values()), default=0).bit_length() for row in rows]
    steps = (sum(lengths) + max(map(abs, column)).bit_length()) // 32
    work = steps * len(rows) ** 2 * (1 + max(lengths) // 64) + len(rows) * steps**2 // 8
    if work < tuning().child_process_from:
        found = solve_by_flint(rows, keys, column)
    else:
        from rewardsmith.core.runtime.child_process import apart

        found = apart(solve_by_flint, rows, keys, column)
    if found is None:
        raise Singular
    return found


def solve_by_flint(rows: Rows, keys: list[int], column: list[int]) -> tuple[list[int], int] | None:
    """Return the solution's numerators in the order of `keys` and their denominator, or None for dependent rows."""
    from flint import fmpz_mat

    size = len(rows)
    place = {j: at for at, j in enumerate(keys)}
    matrix = fmpz_mat(size, size)
    for i, row in enumerate(rows):
        for j, coefficient in row.items():
            matrix[i, place[j]] = coefficient
    try:
        numerators, denominator = matrix.solve(fmpz_mat(size, 1, column)).numer_denom()  # type: ignore[attr-defined]
    except ZeroDivisionError:
        return None
    return [int(top) for top in numerators.entries()], int(denominator)


def rank(rows: Rows) -> int:
    """Return the exact rank, by FLINT if the rows are dense and otherwise by fraction-free Gaussian elimination."""
    keys = list({j: None for row in rows for j in row})
    if keys and sum(map(len, rows)) * 10 > len(rows) * len(keys):
        from flint import fmpz_mat

        return int(fmpz_mat([[row.get(j, 0) for j in keys] for row in rows]).rank())
    echelon: dict[int, Mapping[int, int]] = {}  # The reduced rows, keyed by their last column.
    for row in sorted(rows, key=len):
        checkpoint()
        while row and (other := echelon.get(last := max(row))):
            row = primitive(combine([(other[last], Vector(dict(row))), (-row[last], Vector(dict(other)))]).entries)
        if row:
            echelon[max(row)] = row
        if len(echelon) == len(keys):
            break
    return len(echelon)
