"""Rewards and linear forms in floats, each with a proved bound on its error."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, eye_array

from rewardsmith.core.exact.float_backed import ULP, UNDERFLOW, Approximation, rounded
from rewardsmith.mdp.floats.float_mdp import FloatMdp
from rewardsmith.mdp.floats.linear_solvers import Floats
from rewardsmith.mdp.mdp import Mdp


class FloatForms(NamedTuple):
    """Linear forms in the unknowns, in floats, one in each row of `matrix`.

    At any weights, row i is off by at most `errors[i]` times the bound on the entries that those weights give.
    """

    matrix: csr_array
    errors: Floats


class FloatSpace:
    """A reward space in floats. `features` is the matrix [entry, feature], or None if there are no features."""

    def __init__(self, of: str, keys: Sequence[Any], features: Sequence[Sequence[Fraction]]) -> None:
        self._of = of
        self._keys = keys
        self._payers: dict[Mdp, csr_array] = {}
        columns = [rounded(column).approximation for column in features]
        self.features = csr_array(np.array([column.floats for column in columns]).T) if columns else None
        self.scales = np.array([column.largest for column in columns])
        # The error of an entry, as a share of the sum of |weight| * scale.
        self._feature_error = (len(columns) + 2) * ULP
        self._feature_error += max((column.error / column.largest for column in columns if column.error), default=0)

    def of_indicators(self, features: Sequence[int], count: int) -> "FloatSpace":
        """Give this space `count` features, where entry i is the weight of `features[i]`; and return it."""
        size = len(features)
        self.features = csr_array((np.ones(size), np.array(features), np.arange(size + 1)), shape=(size, count))
        self.scales = np.ones(count)
        self._feature_error = (count + 2) * ULP
        return self

    def entry_bounds(self, weights: Floats) -> Floats:
        """Return, for each row of weights, a bound on the absolute values of the entries that it gives."""
        sizes = np.abs(weights)
        return np.asarray(sizes.max(axis=-1, initial=0) if self.features is None else sizes @ self.scales)

    def form_sizes(self, forms: csr_array) -> Floats:
        """Return, for each form, a bound on the sum of its absolute terms, as a multiple of the bound on entries."""
        divisors = np.ones(forms.shape[1]) if self.features is None else np.where(self.scales > 0, self.scales, 1.0)
        return np.asarray(abs(forms) @ (1 / divisors))

    def entries(self, weights: Approximation) -> Approximation:
        """Return the entries that these weights of the features give."""
        assert self.features is not None
        error = self._feature_error * float(self.entry_bounds(weights.floats)) + 2 * weights.error * self.scales.sum()
        return Approximation(np.asarray(self.features @ weights.floats), float(error) + UNDERFLOW)

    def payers(self, mdp: Mdp) -> csr_array:
        """Return the matrix [pair, entry] of the probability that taking the pair pays the entry."""
        if mdp not in self._payers:
            self._payers[mdp] = self._new_payers(mdp.derived(FloatMdp))
        return self._payers[mdp]

    def _new_payers(self, floats: FloatMdp) -> csr_array:
        pairs, states = floats.chances.shape
        shape = pairs, len(self._keys)
        if self._of == "state_action":
            return csr_array(eye_array(pairs, format="csr"))
        keys: Any = np.array(self._keys, dtype=np.int64)
        if self._of == "state":
            return csr_array(
                (np.ones(pairs), np.searchsorted(keys, floats.state_of), np.arange(pairs + 1)), shape=shape
            )
        steps = floats.chances.indices.astype(np.int64)
        if self._of == "transition":
            steps += states * np.repeat(np.arange(pairs), np.diff(floats.chances.indptr))
            keys = keys.reshape(-1, 2) @ [states, 1]
        return csr_array((floats.chances.data, np.searchsorted(keys, steps), floats.chances.indptr), shape=shape)

    def pay(self, mdp: Mdp, entries: Approximation) -> Approximation:
        """Return the expected reward of each pair."""
        floats = mdp.derived(FloatMdp)
        rounding = (floats.row_error + (floats.longest + 2) * ULP) * entries.largest + UNDERFLOW
        return Approximation(self.payers(mdp) @ entries.floats, entries.error + (self._of != "state") * rounding)

    def forms(self, mdp: Mdp, counts: csr_array, errors: Floats | float = 0.0) -> FloatForms:
        """Return the reward that each row of counts of pairs collects, as a form in the unknowns.

        `errors` bounds the L1 error of each row of `counts`.
        """
        paid = csr_array(counts @ self.payers(mdp))
        terms: Any = np.diff(counts.indptr) + 2
        if self.features is not None:
            terms = terms + np.diff(paid.indptr)
            paid = csr_array(paid @ self.features)
        sizes: Floats = np.asarray(abs(counts).sum(axis=1))
        share = mdp.derived(FloatMdp).row_error + self._feature_error + terms * ULP
        return FloatForms(paid, errors + 1.01 * share * sizes + UNDERFLOW)
