"""Floating-point evaluation. Nothing here is trusted: `enclosure` bounds its error in integers."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dgetrf, dgetrs
from scipy.sparse import csr_array, eye_array
from scipy.sparse.linalg import splu

from rewardsmith.core.deadline import checkpoint
from rewardsmith.mdp.distribution import Distribution
from rewardsmith.mdp.numbering import Choices
from rewardsmith.mdp.process import Mdp

Floats = NDArray[np.float64]
Solver = Callable[[Floats, bool], Floats]  # Solves (I - discount * P) x = b, or its transpose.

_DENSE_UP_TO = 300
_KEPT_ENTRIES = 8_000_000


class FloatMdp:
    def __init__(self, mdp: Mdp) -> None:
        moves = mdp.moves
        probabilities = np.array([weight / total for _, weights, total in moves for weight in weights])
        columns = np.fromiter(chain.from_iterable(move.outcomes for move in moves), np.int64)
        starts = np.cumsum([0, *(len(move.outcomes) for move in moves)])
        shape = (len(moves), len(mdp.numbering.states))
        self.ahead = csr_array((float(mdp.discount) * probabilities, columns, starts), shape=shape)
        self._dense = self.ahead.toarray() if shape[1] <= _DENSE_UP_TO and shape[0] <= 10**4 else None
        self._recent: dict[tuple[int, ...], Solver] = {}  # A policy that was sketched is soon checked, and the reverse.
        self.start = np.zeros(shape[1])
        self.start[list(mdp.start.outcomes)] = [weight / mdp.start.total for weight in mdp.start.weights]

    @staticmethod
    def vector(pay: Sequence[Fraction]) -> Floats:
        return np.array([top / bottom for top, bottom in map(Fraction.as_integer_ratio, pay)])

    def mixing(self, policy: Mapping[int, int | Distribution]) -> csr_array:
        """The probability of each pair, a row for each of the policy's states."""
        rows = [Distribution.certain(choice) if isinstance(choice, int) else choice for choice in policy.values()]
        shares = [weight / row.total for row in rows for weight in row.weights]
        pairs = [pair for row in rows for pair in row.outcomes]
        starts = np.cumsum([0, *(len(row.outcomes) for row in rows)])
        return csr_array((np.array(shares), np.array(pairs), starts), shape=(len(rows), self.ahead.shape[0]))

    def expected(self, policy: Mapping[int, int | Distribution], pay: Floats) -> Floats:
        pairs = [choice for choice in policy.values() if type(choice) is int]
        return pay.take(pairs) if len(pairs) == len(policy) else np.asarray(self.mixing(policy) @ pay)

    def factor(self, policy: Mapping[int, int | Distribution]) -> Solver:
        """Raises FloatingPointError if floats cannot tell the matrix from a singular one."""
        checkpoint()
        pairs = tuple([choice for choice in policy.values() if type(choice) is int])
        states = np.fromiter(policy, np.int64)
        pure = len(pairs) == len(policy)
        if pure and self._dense is not None:
            if (solver := self._recent.get(pairs)) is None:
                if len(self._recent) * len(self.start) ** 2 > _KEPT_ENTRIES:
                    self._recent.clear()
                solver = self._recent[pairs] = _dense_solver(self._dense.take(pairs, axis=0).take(states, axis=1))
            return solver
        rows = self.ahead[np.array(pairs)] if pure else self.mixing(policy) @ self.ahead
        if len(states) <= _DENSE_UP_TO:
            return _dense_solver(rows[:, states].toarray())
        try:
            factors = splu((eye_array(len(states), format="csr") - rows[:, states]).tocsc())
        except RuntimeError as error:
            raise FloatingPointError from error
        return lambda b, transpose: _finite(factors.solve(b, "T" if transpose else "N"))  # type: ignore[call-overload]

    def optimize(self, pay: Floats, choices: Choices) -> tuple[dict[int, int], Floats]:
        """A nearly optimal policy and its values, in the order of `choices`, by modified policy iteration."""
        states = np.fromiter(choices, np.int64)
        pairs = np.fromiter(chain.from_iterable(choices.values()), np.int64)
        counts = np.fromiter(map(len, choices.values()), np.int64)
        starts = np.cumsum(counts) - counts
        ahead = self.ahead[pairs][:, states]
        reward = pay[pairs]
        chosen = starts
        for _ in range(100 + len(states)):
            policy = dict(zip(choices, pairs[chosen].tolist()))
            values = self.factor(policy)(reward[chosen], False)
            worth = reward + ahead @ values
            best = np.maximum.reduceat(worth, starts)
            noise = 1e-13 * np.abs(values).max()
            if (best - worth[chosen] <= noise).all():
                break
            for _ in range(20):  # Sweeps carry news along corridors faster than new factorizations would.
                worth = _finite(reward + ahead @ best)
                best = np.maximum.reduceat(worth, starts)
            places = np.where(worth == np.repeat(best, counts), np.arange(len(pairs)), len(pairs))
            improved = np.where(best > worth[chosen], np.minimum.reduceat(places, starts), chosen)
            if (improved == chosen).all():
                break
            chosen = improved
        return policy, values


def _dense_solver(block: Floats) -> Solver:
    block *= -1
    block.flat[:: len(block) + 1] += 1
    lu, pivots, _ = dgetrf(block.T, overwrite_a=True)  # The transpose is laid out as LAPACK wants it.
    return lambda b, transpose: _finite(dgetrs(lu, pivots, b, trans=int(not transpose))[0])


def _finite(values: Floats) -> Floats:
    if not np.abs(values).max() < 1e300:
        raise FloatingPointError
    return values
