"""Gaussian elimination and the simplex method on dense tables of fractions, for the brute force alone."""

from collections.abc import Sequence
from fractions import Fraction

Number = Fraction | int
Inequality = tuple[Sequence[Number], Number]  # a . x >= b


def solve(matrix: Sequence[Sequence[Number]], right: Sequence[Number]) -> list[Fraction]:
    """Return the x with matrix x = right, by Gauss-Jordan elimination. The matrix must be square and nonsingular."""
    table = [[*map(Fraction, row), Fraction(b)] for row, b in zip(matrix, right)]
    for i in range(len(table)):
        lead = next(k for k in range(i, len(table)) if table[k][i])
        table[i], table[lead] = table[lead], table[i]
        _pivot(table, i, i)
    return [row[-1] for row in table]


def _pivot(table: list[list[Fraction]], i: int, j: int) -> None:
    table[i] = [x / table[i][j] for x in table[i]]
    for k, row in enumerate(table):
        if k != i and row[j]:
            table[k] = [x - row[j] * y if y else x for x, y in zip(row, table[i])]


def maximize(objective: Sequence[Number], rows: Sequence[Inequality]) -> Number | None:
    """Return the maximum of objective . x over free x that obey the rows, or None if there is no such x.

    It solves the dual, min -b . y over y >= 0 with sum y a = -objective, in two phases by Bland's rule.
    """
    count = len(rows)
    width = len(objective)
    table = []
    for j, c in enumerate(objective):
        sign = -1 if c > 0 else 1
        artificial = [Fraction(k == j) for k in range(width)]
        table.append([*(Fraction(sign * a[j]) for a, _ in rows), *artificial, abs(Fraction(c))])
    basis = list(range(count, count + width))
    phases: list[list[Number]] = [[Fraction(k >= count) for k in range(count + width)]]
    phases.append([*(-b for _, b in rows), *[0] * width])
    for costs in phases:
        while (entering := _improving(table, basis, costs, count)) is not None:
            ratios = [(row[-1] / row[entering], basis[i], i) for i, row in enumerate(table) if row[entering] > 0]
            if not ratios:
                return None
            leaving = min(ratios)[2]
            _pivot(table, leaving, entering)
            basis[leaving] = entering
        for i, row in enumerate(table):
            if basis[i] >= count:  # An artificial variable, which must be at 0.
                if row[-1]:
                    raise ArithmeticError("the objective is unbounded")
                if (entering := next((j for j in range(count) if row[j]), None)) is not None:
                    _pivot(table, i, entering)
                    basis[i] = entering
    return sum(phases[1][b] * row[-1] for b, row in zip(basis, table))


def _improving(table: list[list[Fraction]], basis: list[int], costs: list[Number], count: int) -> int | None:
    """Return the first of `count` columns with a negative reduced cost, as Bland's rule asks, or None."""
    prices = [(costs[b], row) for b, row in zip(basis, table) if costs[b]]
    return next((j for j in range(count) if costs[j] < sum(c * row[j] for c, row in prices)), None)
