"""This module puts a relaxation's rows in floats, and rounds float solutions to exact weights or certificates."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array

from rewardsmith.core.exact.domain import Domain, ends
from rewardsmith.core.runtime.stats import phase
from rewardsmith.proofs.certificates import FarkasCertificate
from rewardsmith.rewards.unknowns import Weights
from rewardsmith.search.loop.relaxation import Relaxation
from rewardsmith.solvers.lp.cone import Floats
from rewardsmith.solvers.lp.rationalize import with_ties_exact


class FloatBounds(NamedTuple):
    """These are the lower and upper bounds of the variables in floats, infinite where there is no bound."""

    lows: Floats
    highs: Floats

    @staticmethod
    def of(domains: Sequence[Domain]) -> "FloatBounds":
        limits = list(map(ends, domains))
        lows = [-math.inf if low is None else float(low) for low, _ in limits]
        return FloatBounds(np.array(lows), np.array([math.inf if high is None else float(high) for _, high in limits]))

    def shrunk(self, share: float) -> "FloatBounds":
        """Return the bounds with each finite end moved inward by this share of its size. Fixed variables stay."""
        step = [np.where(np.isfinite(end) & (self.lows < self.highs), np.abs(end), 0.0) * share for end in self]
        return FloatBounds(self.lows + step[0], self.highs - step[1])


class FloatRelaxation:
    """This is a snapshot of a relaxation's rows in floats.

    Row i says matrix[i] @ x >= leads[i] * margin, or matrix[i] @ x = 0 where `equal[i]` is set. Each row that is not
    nearly zero is scaled so that its largest entry is 1 in size.
    """

    def __init__(self, relaxation: Relaxation) -> None:
        reduction = self._reduction = relaxation.reduction
        self.keys = list(relaxation.keys)
        relations = np.array([reduction.relation(key) for key in self.keys], dtype=str)
        self.equal = relations == "="
        self.strict = relations == ">"
        self.weak = relations == ">="
        with phase("reducing"):
            rows = reduction.floats.matrix(self.keys)
        if not np.isfinite(rows.data).all():
            raise FloatingPointError
        sizes = abs(rows).max(axis=1).toarray().ravel() if rows.nnz else np.zeros(len(self.keys))
        self._scales = np.where(sizes > 1e-11 * sizes.max(initial=0), sizes, sizes.max(initial=0) or 1.0)
        self.matrix = csr_array(diags_array(1 / self._scales) @ rows)
        self.leads = np.zeros(len(self.keys))
        self.leads[self.strict] = reduction.floats.leads([self.keys[i] for i in np.flatnonzero(self.strict)])
        self.leads /= self._scales
        self.has_ties = reduction.floats.has_ties(self.keys)

    def farkas_certificate(self, duals: Floats, bits: int = 52) -> FarkasCertificate:
        """Return an unchecked Farkas certificate, made by rounding the duals to integers of about `bits` bits."""
        weights = np.where(self.equal, duals, np.maximum(duals, 0)) / self._scales
        whole = np.rint(weights / (np.abs(weights).max(initial=0) or 1) * 2.0**bits).astype(np.int64).tolist()
        return self._reduction.floats.farkas_certificate({key: y for key, y in zip(self.keys, whole) if y})

    def support(self, duals: Floats) -> list[Any]:
        """Return the keys of the rows with clearly nonzero duals, and of the equalities and essential rows."""
        is_kept = self.equal | (np.abs(duals) > 1e-12 * np.abs(duals).max(initial=0))
        if not (is_kept & self.strict).any():  # Then nothing would bound a margin.
            return self.keys
        return [key for key, kept in zip(self.keys, is_kept) if kept or self._reduction.essential(key)]

    def exact_weights(self, point: Floats, grain: float, anchors: Weights | None = None) -> Weights | None:
        """Round the point to decimals within `grain`, and then adjust them so that the equalities hold exactly.

        A coordinate that lies at its entry of `anchors` is rounded to that exact value. Return None if the adjustment
        fails.
        """
        domains = self._reduction.domains
        unit = Fraction(10) ** math.floor(math.log10(max(grain, 1e-16 * np.abs(point).max(initial=0), 1e-300)))
        exact = [domain.closest(round(x / float(unit)) * unit) for domain, x in zip(domains, point.tolist())]
        size = self._reduction.instance.space.size
        reluctance = [int(j < size) for j in range(len(exact))]
        for j, anchor in enumerate(anchors or ()):
            if math.isclose(point[j], anchor, rel_tol=1e-13, abs_tol=grain) and domains[j].admits(anchor):
                exact[j] = anchor
                reluctance[j] = 2
        if not self.has_ties:
            return exact[:size]
        for j, domain in enumerate(domains):
            reluctance[j] = 3 if exact[j] in (domain.low, domain.high) else reluctance[j]
        ties = [self._reduction.form(key).entries for key, equal in zip(self.keys, self.equal) if equal]
        completed = with_ties_exact(ties, exact, reluctance)
        return None if completed is None else completed[:size]
