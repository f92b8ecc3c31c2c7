"""Long lists of exact numbers are held as floats with an error bound, and each exact number is made on demand."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

from rewardsmith.core.exact.domain import Domain
from rewardsmith.core.exact.rationals import exact

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Floats = NDArray[np.float64]

ULP = 2.0**-52  # Twice the relative error of one float operation. The spare half covers the terms of second order.
UNDERFLOW = 1e-290  # An absolute error larger than all the underflows of one computation can cause.


class Approximation(NamedTuple):
    """This approximates a list of exact numbers, each of which is within `error` of its entry in `floats`."""

    floats: "Floats"
    error: float

    @property
    def largest(self) -> float:
        """An upper bound on the absolute values of the exact numbers."""
        return float(max(self.floats.max(initial=0), -self.floats.min(initial=0))) + self.error


class Rounded(Sequence[Fraction]):
    """This is a lazy sequence of exact numbers that can also be read as floats with an error bound.

    `exact_at` computes one number and `approximate` all the floats. Both results are cached.
    """

    def __init__(
        self, size: int, exact_at: Callable[[int], Fraction], approximate: Callable[[], Approximation]
    ) -> None:
        self._size = size
        self._exact_at = exact_at
        self._approximate = approximate
        self._known: dict[int, Fraction] = {}

    @cached_property
    def approximation(self) -> Approximation:
        """The floats and their error bound. Reading it raises `OverflowError` if a number is too large for floats."""
        found = self._approximate()
        if not found.largest < 1e280:
            raise OverflowError
        return found

    def perhaps_outside(self, domain: Domain) -> Sequence[int]:
        """Return the indices of the numbers that may lie outside the domain. All others are certainly inside it."""
        import numpy as np

        with suppress(OverflowError):
            floats, error = self.approximation
            if not error and len(distinct := np.unique(floats)) < 1_000:
                refused = [x for x in distinct.tolist() if not domain.admits(Fraction(x))]
                return list(np.flatnonzero(np.isin(floats, refused)).tolist())
            if domain.values is None:
                doubt = 2 * error + 4 * ULP * self.approximation.largest + UNDERFLOW
                low = -np.inf if domain.low is None else float(domain.low)
                high = np.inf if domain.high is None else float(domain.high)
                return list(np.flatnonzero((floats - doubt <= low) | (floats + doubt >= high)).tolist())
        return range(self._size)

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return [self[i] for i in range(self._size)[at]]
        if (number := self._known.get(at)) is None:
            number = self._known[at] = self._exact_at(at)
        return number

    def __iter__(self) -> Iterator[Fraction]:
        return map(self.__getitem__, range(self._size))


def rounded(numbers: Sequence[Fraction]) -> Rounded:
    """Return the numbers as a `Rounded`, without copying them."""
    if isinstance(numbers, Rounded):
        return numbers
    return Rounded(len(numbers), numbers.__getitem__, partial(_of_fractions, numbers))


def _of_fractions(numbers: Sequence[Fraction]) -> Approximation:
    import numpy as np

    ratios = list(map(Fraction.as_integer_ratio, numbers))
    found = Approximation(np.array([top / bottom for top, bottom in ratios], dtype=float), 0.0)
    is_exact = found.largest < 2**53 and all(bottom == 1 for _, bottom in ratios)
    return found if is_exact else found._replace(error=found.largest * ULP + UNDERFLOW)


def from_array(array: "NDArray[Any]", binary: bool = False) -> Rounded:
    """Return an array of finite numbers as a `Rounded`.

    Each entry means what `exact` reads it as or, with `binary`, exactly what its bits say.
    """
    return Rounded(len(array), partial(_item, array, binary), partial(_of_array, array, binary))


def _item(array: "NDArray[Any]", binary: bool, at: int) -> Fraction:
    return Fraction(float(array[at])) if binary else exact(array[at], "array")


def _of_array(array: "NDArray[Any]", binary: bool) -> Approximation:
    import numpy as np

    with np.errstate(over="ignore", under="ignore"):  # A long double may lie beyond float64.
        found = Approximation(array.astype(float, copy=False), 0.0)
    digits = np.finfo(array.dtype).precision if array.dtype.kind == "f" else 15
    if binary or (found.largest < 10 ** min(digits, 15) and bool((array == np.rint(found.floats)).all())):
        return found
    relative, absolute = spacing(array.dtype)
    return found._replace(error=found.largest * relative + absolute)


def spacing(dtype: Any) -> tuple[float, float]:
    """Return the error bounds (relative, absolute) for numbers of this dtype.

    The rational that such a number means is within relative * |x| + absolute of x, its float64 value.
    """
    import numpy as np

    if dtype.kind != "f" or dtype.itemsize >= 8:
        return 5 * ULP, UNDERFLOW
    return float(np.finfo(dtype).eps), float(np.finfo(dtype).smallest_subnormal)
