"""A stand-in for a simulator's `np_random`, by which a step is replayed down every branch of its draws."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from typing import Any, NoReturn, Self, TypeVar

import numpy as np

from rewardsmith.core import limits
from rewardsmith.core.numbers import ONE, ZERO, exact, simplest
from rewardsmith.mdp.distribution import shares

T = TypeVar("T")


class Refused(BaseException):
    """What a simulator does that cannot be made exact. Not an `Exception`, which simulators catch."""


class TooWide(Refused):
    """Its draws have too many branches."""


class Branching:
    """It has the discrete methods of NumPy's `Generator`. With a `sampler` it takes one branch at random."""

    def __init__(self) -> None:
        self.sampler: random.Random | None = None
        self._path: list[list[int]] = []  # For each draw of this replay, the branch to take and how many there are.
        self._drawn = 0
        self._chance = ONE

    def branches(self, run: Callable[[], T]) -> Iterator[tuple[Fraction, T]]:
        """What `run` gives down each branch, with the chance of that branch."""
        self._path = []
        for _ in range(limits.BRANCHES):
            self._drawn = 0
            self._chance = ONE
            outcome = run()
            yield self._chance, outcome
            while self._path and self._path[-1][0] + 1 == self._path[-1][1]:
                self._path.pop()
            if not self._path:
                return
            self._path[-1][0] += 1
        raise TooWide(f"has more than the limit of {limits.BRANCHES:,} branches")

    def pick(self, count: int, chances: Sequence[Fraction] | None = None) -> int:
        """One of so many branches, which have these chances, or else equal ones."""
        if count == 1:
            return 0
        if self.sampler is not None:
            return self.sampler.randrange(count)
        if count > limits.BRANCHES or self._drawn == limits.DRAWS:
            raise TooWide(f"has more than the limit of {limits.BRANCHES:,} branches, or of {limits.DRAWS} draws")
        if self._drawn == len(self._path):
            self._path.append([0, count])
        branch, known = self._path[self._drawn]
        if known != count:
            raise Refused(
                "draws differently from the same state, so it has another source of randomness than np_random"
            )
        self._drawn += 1
        self._chance *= Fraction(1, count) if chances is None else chances[branch]
        return branch

    def _weighted(self, chances: Sequence[Fraction]) -> int:
        possible = [at for at, chance in enumerate(chances) if chance]
        return possible[self.pick(len(possible), [chances[at] for at in possible])]

    def random(self, size: Any = None, dtype: Any = None) -> Any:
        return self.uniform(0, 1, size)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        if np.ndim(low) or np.ndim(high):
            _refuse_continuous()
        return _shaped(lambda: _Uniform(self, exact(low, "uniform"), exact(high, "uniform")), size, object)

    def integers(
        self, low: Any, high: Any = None, size: Any = None, dtype: Any = np.int64, endpoint: bool = False
    ) -> Any:
        ends = np.broadcast_arrays(*((0, low) if high is None else (low, high)), np.empty(() if size is None else size))
        drawn = [
            int(first) + self.pick(int(last) + endpoint - int(first)) for first, last in zip(ends[0].flat, ends[1].flat)
        ]
        return np.array(drawn, dtype=dtype).reshape(ends[0].shape)[()]

    def choice(self, a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Any:
        items = np.arange(a) if np.ndim(a) == 0 else np.asarray(a)
        weights = [1] * len(items) if p is None else list(shares(dict(enumerate(p)), "choice").weights)  # type: ignore[arg-type]

        def index() -> int:
            total = sum(weights)
            at = self.pick(total) if p is None and replace else self._weighted([Fraction(w, total) for w in weights])
            weights[at] *= replace
            return at

        return items[_shaped(index, size, np.intp)]

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        chance = exact(p, "binomial")
        chances = [math.comb(n, k) * chance**k * (1 - chance) ** (n - k) for k in range(n + 1)]
        return _shaped(lambda: self._weighted(chances), size, np.int64)

    def permutation(self, x: Any) -> Any:
        return self.choice(x, int(x) if np.ndim(x) == 0 else len(x), replace=False)

    def shuffle(self, x: Any) -> None:
        before = x.copy()
        for at, source in enumerate(self.permutation(len(x))):
            x[at] = before[source]

    def __getattr__(self, method: str) -> Any:
        if method.startswith("_"):
            raise AttributeError(method)
        raise Refused(f"calls np_random.{method}, a continuous or unbounded draw whose outcomes cannot be listed")

    def __deepcopy__(self, _: object) -> Self:
        return self


def _shaped(draw: Callable[[], Any], size: Any, dtype: Any) -> Any:
    if size is None:
        return draw()
    drawn = np.empty(size, dtype=dtype)
    for place in np.ndindex(drawn.shape):
        drawn[place] = draw()
    return drawn


def _refuse_continuous(*_: object) -> NoReturn:
    raise Refused("uses a continuous draw (np_random.uniform or random) other than by comparing it")


class _Uniform:
    """A number that is known only to lie in an interval, which splits when it is compared."""

    __array_ufunc__ = None  # So that an array leaves the comparison to us.

    def __init__(self, rng: Branching, low: Fraction, high: Fraction) -> None:
        self._rng = rng
        self._low = low
        self._high = high

    def __lt__(self, other: Any) -> Any:
        if other is self:  # As a binary search asks.
            return False
        if isinstance(other, _Uniform):
            _refuse_continuous()
        bars = np.asarray(other)
        if bars.dtype == object:
            thresholds = tuple(exact(bar, "a threshold") for bar in bars.flat)
            cuts = sorted(set(thresholds))
        else:
            thresholds, cuts = _thresholds(bars.tobytes(), bars.dtype)
        edges = [self._low, *(cut for cut in cuts if self._low < cut < self._high), self._high]
        width = self._high - self._low
        at = self._rng.pick(len(edges) - 1, [(b - a) / width for a, b in pairwise(edges)] if width else None)
        self._low, self._high = edges[at : at + 2]
        below = np.array([self._high <= bar for bar in thresholds]).reshape(bars.shape)
        return below if bars.ndim else bool(below)

    def __gt__(self, other: Any) -> Any:
        return other is not self and (self < other) ^ True

    __le__ = __lt__
    __ge__ = __gt__
    __float__ = __int__ = __index__ = __round__ = __bool__ = __neg__ = __abs__ = _refuse_continuous
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __pow__ = (
        _refuse_continuous
    )

    def __deepcopy__(self, _: object) -> NoReturn:
        _refuse_continuous()


@lru_cache(maxsize=4096)
def _thresholds(content: bytes, dtype: Any) -> tuple[tuple[Fraction, ...], list[Fraction]]:
    """Each, and the different ones in order. A cumulative sum drifts, so its k-th entry is allowed k more ulps."""
    bars = np.frombuffer(content, dtype)
    thresholds = tuple(
        _undrifted(bar, 4 + k) if k and dtype.kind == "f" and bar > 0 else exact(bar, "a threshold")
        for k, bar in enumerate(bars)
    )
    return thresholds, sorted(set(thresholds))


def _undrifted(bar: Any, ulps: int) -> Fraction:
    """A short decimal within so many ulps, or else the simplest fraction."""
    value = Fraction(float(bar))
    drift = ulps * Fraction(float(np.spacing(bar)))
    decimal = Fraction(f"{float(bar):.{np.finfo(bar.dtype).precision - 4}e}")
    scale = math.lcm(value.denominator, drift.denominator)
    fraction = Fraction(*simplest(int(max(value - drift, ZERO) * scale), int((value + drift) * scale), scale))
    return decimal if abs(decimal - value) <= drift and fraction.denominator > 1000 else fraction
