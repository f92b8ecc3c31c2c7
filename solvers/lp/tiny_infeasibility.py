"""A few rows with no constants are refuted straight from their linear dependencies.

If such rows conflict, a *circuit* does: rows with just one dependency. Each circuit is what is left of the kernel once
all but one of its dimensions have been used to cancel rows.
"""

from collections.abc import Iterator, Sequence

from rewardsmith.core.exact.vector import primitive
from rewardsmith.solvers.system import Row

_DIMENSIONS = 3  # Largest dimension of the kernel that is searched. With more there are too many circuits to try.

Dependency = list[int]  # A multiplier for each row.


def conflicting_circuit(rows: Sequence[Row]) -> dict[int, int] | None:
    """Return a Farkas certificate that refutes the rows whatever the variables' domains, or None if none is found."""
    columns = {j for row in rows for j in row.terms}
    if not columns or any(row.constant for row in rows):
        return None
    from flint import fmpz_mat

    kernel, dimension = fmpz_mat([[row.terms.get(j, 0) for row in rows] for j in columns]).nullspace()
    if not 0 < dimension <= _DIMENSIONS:
        return None
    basis = [list(map(int, column)) for column in kernel.transpose().tolist()[:dimension]]
    for circuit in _circuits(basis, 0):
        sign = next((1 if y > 0 else -1 for y, row in zip(circuit, rows) if y and row.relation == ">"), 0)
        if sign and all(sign * y >= 0 or row.relation == "=" for y, row in zip(circuit, rows)):
            return primitive({i: sign * y for i, y in enumerate(circuit)})
    return None


def _circuits(basis: list[Dependency], first: int) -> Iterator[Dependency]:
    """Yield the dependencies left by cancelling rows, from index `first` on, until one basis vector remains."""
    if len(basis) == 1:
        yield basis[0]
        return
    for i in range(first, len(basis[0])):
        if (pivot := next((vector for vector in basis if vector[i]), None)) is not None:
            others = (vector for vector in basis if vector is not pivot)
            cancelled = [[pivot[i] * x - vector[i] * p for x, p in zip(vector, pivot)] for vector in others]
            yield from _circuits(cancelled, i + 1)
