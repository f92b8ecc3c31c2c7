"""Floating-point evaluation. Nothing here is trusted: `evaluation` and `optimal` bound its error in integers."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dgetrf, dgetrs
from scipy.sparse import csr_array, eye_array
from scipy.sparse.linalg import splu

from rewardsmith.core.deadline import checkpoint
from rewardsmith.tasks.distribution import Distribution
from rewardsmith.tasks.mdp import Choices, Mdp

Floats = NDArray[np.float64]
Solver = Callable[[Floats, bool], Floats]  # Solves (I - discount * P) x = b, or its transpose.

_DENSE_UP_TO = 300


class FloatMdp:
    def __init__(self, mdp: Mdp) -> None:
        moves = mdp.moves
        probabilities = np.array([weight / total for _, weights, total in moves for weight in weights])
        columns = np.fromiter(chain.from_iterable(move.outcomes for move in moves), np.int64)
        starts = np.cumsum([0, *(len(move.outcomes) for move in moves)])
        shape = (len(moves), len(mdp.layout.states))
        self.ahead = csr_array((float(mdp.discount) * probabilities, columns, starts), shape=shape)
        self.start = np.zeros(shape[1])
        self.start[list(mdp.start.outcomes)] = [weight / mdp.start.total for weight in mdp.start.weights]

    def mixing(self, policy: Mapping[int, int | Distribution]) -> csr_array:
        """The probability of each pair, a row for each of the policy's states."""
        rows = [Distribution.certain(choice) if isinstance(choice, int) else choice for choice in policy.values()]
        shares = [weight / row.total for row in rows for weight in row.weights]
        pairs = [pair for row in rows for pair in row.outcomes]
        starts = np.cumsum([0, *(len(row.outcomes) for row in rows)])
        return csr_array((np.array(shares), np.array(pairs), starts), shape=(len(rows), self.ahead.shape[0]))

    def factor(self, policy: Mapping[int, int | Distribution]) -> Solver:
        """Raises FloatingPointError if floats cannot tell the matrix from a singular one."""
        checkpoint()
        states, pairs = np.fromiter(policy, np.int64), [c for c in policy.values() if type(c) is int]
        rows = self.ahead[np.array(pairs)] if len(pairs) == len(states) else self.mixing(policy) @ self.ahead
        if len(states) <= _DENSE_UP_TO:
            block = rows.toarray()[:, states] if rows.shape[1] <= _DENSE_UP_TO else rows[:, states].toarray()
            block *= -1
            block.flat[:: len(states) + 1] += 1
            lu, pivots, _ = dgetrf(block, overwrite_a=True)
            return lambda b, transpose: _finite(dgetrs(lu, pivots, b, trans=int(transpose))[0])
        try:
            factors = splu((eye_array(len(states), format="csr") - rows[:, states]).tocsc())
        except RuntimeError as error:
            raise FloatingPointError from error
        return lambda b, transpose: _finite(factors.solve(b, "T" if transpose else "N"))  # type: ignore[call-overload]

    def optimize(self, pay: Sequence[float], choices: Choices) -> tuple[dict[int, int], Floats]:
        """A nearly optimal policy and its values, in the order of `choices`, by modified policy iteration."""
        states = np.fromiter(choices, np.int64)
        pairs = np.fromiter(chain.from_iterable(choices.values()), np.int64)
        counts = np.fromiter(map(len, choices.values()), np.int64)
        starts = np.cumsum(counts) - counts
        ahead, reward = self.ahead[pairs][:, states], np.asarray(pay)[pairs]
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


def _finite(values: Floats) -> Floats:
    if not np.abs(values).max() < 1e300:
        raise FloatingPointError
    return values


def fixed_point(values: Floats, bits: int = 52) -> tuple[list[int], int]:
    """Integers over a power of two, as close to `values` as `bits` allow."""
    shift = bits - int(np.frexp(np.abs(values).max())[1])
    whole: list[int] = np.rint(np.ldexp(values, shift)).astype(np.int64).tolist()
    return (whole, 1 << shift) if shift >= 0 else ([top << -shift for top in whole], 1)
