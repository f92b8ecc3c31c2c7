"""The checker serves here as the oracle of a search in floats among finite values.

Exact rows are derived only where floats fail.
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from rewardsmith.core.exact.domain import Domain
from rewardsmith.proofs.certificates import ClausalProof, Fact, ProofStep
from rewardsmith.proofs.checked import CheckedReward, examine
from rewardsmith.proofs.realizing.kinds import checker_for
from rewardsmith.proofs.refuting.farkas import is_false, is_out_of_reach
from rewardsmith.search.loop.float_relaxation import FloatRelaxation
from rewardsmith.search.loop.relaxation import Relaxation
from rewardsmith.solvers.backends.tree import exact_multipliers
from rewardsmith.solvers.boolean.proof_log import Lemma
from rewardsmith.solvers.integer.branch_and_bound import Accepted, Box
from rewardsmith.solvers.integer.value_grid import Neighbourhood, Ranks, Rows, ValueGrid
from rewardsmith.solvers.lp.cone import Floats

Reason = Mapping[Fact, int]


class CheckerOracle:
    """This oracle checks the points that a search proposes, and gives reasons why a box of values holds no reward.

    While `trusting` is set, a Farkas certificate that is clearly valid in floats is not checked at once, but only with
    the whole proof.
    """

    def __init__(self, relaxation: Relaxation) -> None:
        self._relaxation = relaxation
        self._instance = instance = relaxation.instance
        self._checker = checker_for(instance)
        self.grid = ValueGrid(instance.domains)
        self.has_expensive_rows = self._checker.wants_floats
        self.trusting = True
        self.origin = np.zeros(instance.space.size)
        self.origin[relaxation.reduction.floats.penalized_unknowns()] = -1
        self._take_rows()

    def _take_rows(self) -> None:
        margin = self._instance.margin
        self.floats = floats = FloatRelaxation(self._relaxation)
        needs = floats.leads * float(margin.size / self.grid.scale)
        # If the margin may be met exactly, strict rows are eased a little so that a point on one passes. They stay
        # marked as strict, so that the linear program still seeks slack in them.
        self.rows = Rows(
            floats.matrix, needs - (not margin.exceeded) * 3e-10 * floats.strict, floats.strict, floats.equal
        )
        self._place = {key: i for i, key in enumerate(floats.keys)}

    @property
    def neighbourhood(self) -> Neighbourhood | None:
        """The instance's L1 ball in grid units, or None. The domains already enforce a ball in the max norm."""
        ball = self._instance.ball
        if ball is None or ball.target.norm == "max":
            return None
        return Neighbourhood(self.in_units(ball.target.weights), float(ball.radius / self.grid.scale))

    def in_units(self, weights: Sequence[Fraction]) -> Floats:
        """Return the weights as floats, in units of the value grid's scale."""
        return np.array([float(weight / self.grid.scale) for weight in weights])

    def of_point(self, ranks: Ranks) -> Accepted[CheckedReward] | Sequence[int]:
        """Return the accepted reward, or else indices of rows of which the point violates at least one."""
        reduction = self._relaxation.reduction
        found = examine(self._instance, self.grid.exact(ranks), reduction.cuts_per_round)
        if isinstance(found, CheckedReward):
            return Accepted(found)
        keys: dict[Any, None] = {key: None for violated in found for key in reduction.cuts(violated)}
        if fresh := [key for key in keys if key not in self._place]:
            self._relaxation.add(fresh)
            self._take_rows()
        return [self._place[key] for key in keys]

    def _domains(self, box: Box) -> list[Domain]:
        spans = zip(self.grid.values, box.lows.tolist(), box.highs.tolist())
        return [Domain(values=tuple(values[low : high + 1])) for values, low, high in spans]

    def of_duals(self, duals: Floats, box: Box, is_clear: bool) -> Reason | None:
        """Return multipliers on facts that rule out the box, rounded from the duals, or None if they fail to."""
        if self._instance.ball is not None and is_out_of_reach(self._instance, self._domains(box)):
            return {}
        weights = self.floats.farkas_certificate(duals, bits=30 if is_clear and self.trusting else 52).weights
        if is_clear and self.trusting:
            return weights
        return weights if is_false(self._checker, weights, self._domains(box), quickly=True) else None

    def exactly(self, rows: Sequence[int], box: Box) -> tuple[Box, Reason] | None:
        """Return a box that these rows rule out in exact arithmetic, with multipliers that prove it, or None."""
        if is_out_of_reach(self._instance, self._domains(box)):
            return box, {}
        reduction = self._relaxation.reduction
        keys = [self.floats.keys[i] for i in rows]
        for key in keys[:1] if self.has_expensive_rows else ():  # The all-zero reward is refuted without exact rows.
            weights = reduction.floats.farkas_certificate({key: 1}).weights
            if is_false(self._checker, weights, self._domains(box), quickly=True):
                return box, weights
        exact = list(map(reduction.row, keys))
        if (found := exact_multipliers(exact, self.grid, box)) is None:
            return None
        return found[0], reduction.farkas_certificate(keys, exact, found[1]).weights

    def size(self, reason: Reason) -> int:
        """Return how much the multipliers count toward the limit on the size of a proof."""
        return sum(2 + weight.bit_length() // 32 for weight in reason.values())


def as_clauses(
    thresholds: Sequence[tuple[int, int]], lemmas: Sequence[Lemma[Reason]], values: Sequence[Sequence[Fraction]]
) -> ClausalProof:
    """Return the lemmas as a clausal proof, with the rank in each threshold replaced by its value."""
    return ClausalProof([(j, values[j][k]) for j, k in thresholds], [ProofStep(*lemma) for lemma in lemmas])
