"""This module gives a backend rows with coefficients of a few bits, in place of exact ones of thousands of bits.

Strict rows are rounded inward, and rows are added on demand by cutting planes. A solution of the rounded rows goes to
the checker. If they have no solution, that proves nothing.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from rewardsmith.core.exact.domain import Relation
from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.proofs.checked import CheckedReward
from rewardsmith.search.finite.checker_oracle import CheckerOracle
from rewardsmith.search.loop.cutting_planes import Candidates, Cuts, cutting_planes
from rewardsmith.search.loop.distances import system_of
from rewardsmith.search.loop.relaxation import Relaxation
from rewardsmith.search.loop.session import Session
from rewardsmith.solvers.integer.branch_and_bound import Accepted
from rewardsmith.solvers.system import Feasible, Infeasible, Point, Row, Unknown

_BITS = (18, 30)  # The widths of rounded coefficients to try in turn, in bits.


def solve_narrowly(relaxation: Relaxation, session: Session) -> CheckedReward | Unknown | None:
    """Return a checked reward from rounded rows, Unknown if the backend gives up, or None if they yield no reward."""
    oracle = CheckerOracle(relaxation)
    for bits in _BITS:
        if (found := _at_width(relaxation, oracle, session, bits)) is not None:
            return found
    return None


def _at_width(
    relaxation: Relaxation, oracle: CheckerOracle, session: Session, bits: int
) -> CheckedReward | Unknown | None:
    instance = relaxation.instance
    batch = 200 + 4 * instance.space.size
    held = sorted({*range(min(batch, len(oracle.rows.needs))), *np.flatnonzero(oracle.rows.equal).tolist()})

    def solve() -> Candidates[Point] | Unknown | None:
        outcome = session.solve(system_of(instance, list(_narrow_rows(oracle, held, bits))))
        if isinstance(outcome, Feasible):
            return Candidates([outcome.point[: instance.space.size]])
        return None if isinstance(outcome, Infeasible) else outcome

    def check(point: Point) -> Cuts[int] | CheckedReward | None:
        floats = oracle.in_units(point)
        slacks = oracle.rows.matrix @ floats - oracle.rows.needs
        slacks[held] = np.inf
        if len(failing := np.argsort(slacks)[: min(batch, int((slacks < -1e-9).sum()))]):
            return Cuts(failing.tolist())
        verdict = oracle.of_point(oracle.grid.nearest(floats))
        if isinstance(verdict, Accepted):
            return verdict.answer
        return None if set(verdict) <= set(held) else Cuts(verdict)

    return cutting_planes(held, solve, check)


def _narrow_rows(oracle: CheckerOracle, chosen: Sequence[int], bits: int) -> Iterator[Row]:
    """Yield the chosen rows with their coefficients rounded to this many bits.

    An equality becomes a thin band. A weak row is also rounded outward, since many hold only with equality.
    """
    rows = oracle.rows
    scale = oracle.grid.scale
    for i in chosen:
        checkpoint()
        span = slice(rows.matrix.indptr[i], rows.matrix.indptr[i + 1])
        floats = rows.matrix.data[span] * 2.0**bits
        whole = np.rint(floats)
        doubt = float(np.abs(floats - whole).sum()) + 1e-3
        rounded = {j: int(c) for j, c in zip(rows.matrix.indices[span].tolist(), whole.tolist()) if c}
        # The float rows are in units of `scale`. Multiplying through by its numerator keeps the coefficients whole.
        terms = {j: c * scale.denominator for j, c in rounded.items()}
        relation: Relation = ">" if rows.strict[i] else ">="
        need = (rows.needs[i] * 2.0**bits + (doubt if rows.strict[i] else -doubt)) * scale.numerator
        yield Row(terms, relation, int(np.ceil(need) if rows.strict[i] else np.floor(need)))
        if rows.equal[i]:
            yield Row({j: -c for j, c in terms.items()}, ">=", int(np.floor(need)))
