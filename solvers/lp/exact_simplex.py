"""This is the revised simplex method in integers, which can start from any basis.

A basis is one tight row for each variable. Where rows run short, a *placeholder* holds a variable at 0; it may
leave in either direction and never returns. The dual method reaches a feasible point under costs shifted to suit
the basis, and the primal method then optimizes the real ones. Both turn to Bland's rule while they stall, so
neither can cycle. From a basis that floats got right there is no pivot at all, only two exact solves.
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from rewardsmith.core.errors import InternalError
from rewardsmith.core.exact.linear_solve import Singular, solve
from rewardsmith.core.exact.vector import Vector, combine, inner, transposed
from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.solvers.system import Row

_PATIENCE = 12  # Pivots without progress before Bland's rule takes over.


class Optimal(NamedTuple):
    """This is an optimal `point` with its dual `multipliers`.

    They satisfy objective + sum of multipliers[i] * rows[i].terms = 0, which bounds the objective by its value at
    `point`.
    """

    point: Vector
    multipliers: Vector


class Contradiction(NamedTuple):
    """These multipliers are a Farkas certificate for the rows, or prove that the objective is at most `floor`."""

    multipliers: Vector


def maximize(
    rows: Sequence[Row], objective: Mapping[int, int], width: int, basis: Sequence[int] = (), floor: int | None = None
) -> Optimal | Contradiction:
    """Return the objective's maximum over `width` free variables, or a `Contradiction`. Strict rows are read as weak.

    In the starting `basis`, ~j is the placeholder of variable j.
    With a `floor`, stop as soon as the optimum is known to be above it or not; a point above it need not be optimal.
    """
    try:
        return _Simplex(rows, objective, width, basis, floor).run()
    except Singular:  # Only a proposed basis can be singular.
        return _Simplex(rows, objective, width, (), floor).run()


class _Simplex:
    def __init__(
        self, rows: Sequence[Row], objective: Mapping[int, int], width: int, basis: Sequence[int], floor: int | None
    ) -> None:
        self.rows = rows
        self.objective = objective
        self.width = width
        self.floor = floor
        self.basis = list(basis) if len(basis) == width else [~j for j in range(width)]
        self.norms = [max(map(abs, row.terms.values()), default=1) for row in rows]
        self.stalls = 0

    def run(self) -> Optimal | Contradiction:
        costs = {j: -c for j, c in self.objective.items()}
        prices = self._express(costs)
        if not self._mispriced(prices) and self._settled(prices):
            return Contradiction(prices)
        point = self._vertex()
        shifted = Vector({i: y for i, y in prices.entries.items() if self._priced(i, y)}, prices.denominator)
        while (violated := self._violated(point)) is not None:
            entering, sign = violated
            parts = self._express({j: sign * c for j, c in self.rows[entering].terms.items()})
            ray = Vector({i: -part for i, part in parts.entries.items()} | {entering: sign * parts.denominator})
            if (leaving := self._dual_ratio(shifted, parts)) is None:
                return Contradiction(ray)
            price = shifted.entries.get(leaving, 0)
            part = abs(parts.entries[leaving])
            shifted = combine([(part, Vector(shifted.entries)), (price, ray)], part * shifted.denominator).reduced()
            self._pivot(leaving, entering, progress=price != 0)
            point = self._vertex()
            prices = Vector({}, 0)
        if not prices.denominator:
            prices = self._express(costs)
        while wrong := self._mispriced(prices):
            if self.floor is not None and inner(self.objective, point.entries) > self.floor * point.denominator:
                return Optimal(point, Vector({}))
            leaving = self._choose({i: abs(prices.entries[i]) * (self.norms[i] if i >= 0 else 1) for i in wrong})
            step = [0 if i != leaving else 1 if prices.entries[i] < 0 else -1 for i in self.basis]
            entering, moved = self._primal_ratio(point, solve(self._matrix(), step))
            self._pivot(leaving, entering, progress=moved)
            point = self._vertex() if moved else point
            prices = self._express(costs)
        return Contradiction(prices) if self._settled(prices) else Optimal(point, prices)

    def _matrix(self) -> list[Mapping[int, int]]:
        return [self.rows[i].terms if i >= 0 else {~i: 1} for i in self.basis]

    def _vertex(self) -> Vector:
        return solve(self._matrix(), [self.rows[i].constant if i >= 0 else 0 for i in self.basis])

    def _express(self, terms: Mapping[int, int]) -> Vector:
        """Return the multipliers that express a linear form as a combination of the rows in the basis."""
        columns = transposed(zip(self.basis, self._matrix()))
        if len(columns) < self.width:
            raise Singular
        return solve(list(columns.values()), [terms.get(j, 0) for j in columns])

    def _priced(self, i: int, price: int) -> bool:
        """Return whether this nonzero multiplier is dual feasible for member i of the basis."""
        return i >= 0 and (price > 0 or self.rows[i].relation == "=")

    def _mispriced(self, prices: Vector) -> list[int]:
        return [i for i, price in prices.entries.items() if not self._priced(i, price)]

    def _settled(self, prices: Vector) -> bool:
        """Return whether these dual feasible multipliers prove that the objective is at most `floor`."""
        bound = -sum(price * self.rows[i].constant for i, price in prices.entries.items())
        return self.floor is not None and bound <= self.floor * prices.denominator

    def _choose(self, merits: Mapping[int, int | Fraction]) -> int:
        """Return the index with the greatest merit, or after too many stalls the least index (Bland's rule)."""
        return min(merits) if self.stalls >= _PATIENCE else max(merits, key=merits.__getitem__)

    def _violated(self, point: Vector) -> tuple[int, int] | None:
        """Return a row that the point violates and the sign that makes it a violated >=, or None if all rows hold."""
        tight = set(self.basis)
        slacks = {i: row.slack(point) for i, row in enumerate(self.rows) if i not in tight}
        broken = {i: s for i, s in slacks.items() if s < 0 or (s and self.rows[i].relation == "=")}
        if not broken:
            return None
        i = self._choose({i: (abs(slack) << 32) // self.norms[i] for i, slack in broken.items()})
        return i, 1 if broken[i] < 0 else -1

    def _dual_ratio(self, prices: Vector, parts: Vector) -> int | None:
        """Return the member that leaves the basis by the dual ratio test, or None if the rows are infeasible.

        It is a placeholder if possible, and otherwise the first row whose multiplier falls to 0 as the entering row's
        rises.
        """
        if (first := min(parts.entries, default=0)) < 0:
            return first
        falling = {i: part for i, part in parts.entries.items() if part > 0 and self.rows[i].relation != "="}
        return self._least_ratio({i: (prices.entries.get(i, 0), part) for i, part in falling.items()})

    def _primal_ratio(self, point: Vector, direction: Vector) -> tuple[int, bool]:
        """Return the first row that blocks the direction (the primal ratio test), and whether the step is positive."""
        tight = set(self.basis)
        blocking = {}
        for i, row in enumerate(self.rows):
            rate = 0 if i in tight else inner(row.terms, direction.entries)
            if rate < 0 or (rate and row.relation == "="):
                blocking[i] = row.slack(point), abs(rate)
        if (entering := self._least_ratio(blocking)) is None:
            raise InternalError("an objective is unbounded")
        return entering, blocking[entering][0] > 0

    def _least_ratio(self, ratios: Mapping[int, tuple[int, int]]) -> int | None:
        if zeros := {i: bottom // self.norms[i] for i, (top, bottom) in ratios.items() if not top}:
            return self._choose(zeros)
        best = None
        for i in sorted(ratios):
            if best is None or ratios[i][0] * ratios[best][1] < ratios[best][0] * ratios[i][1]:
                best = i
        return best

    def _pivot(self, leaving: int, entering: int, progress: bool) -> None:
        checkpoint()
        self.basis[self.basis.index(leaving)] = entering
        self.stalls = 0 if progress or leaving < 0 else self.stalls + 1
