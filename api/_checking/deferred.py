"""Fields that hold bounds on a probability, and work it out exactly when they are read."""

from fractions import Fraction
from typing import Any

from rewardsmith.core.errors import InputError
from rewardsmith.core.exact.rationals import Number, exact
from rewardsmith.tasks.goals.chance import Chance

STORY_PRECISION = Fraction(1, 10**4)  # A text gives chances to three places, so bounds this close will do for it.


class Deferred:
    """A descriptor for a field of a dataclass, which may be given as a `Chance`. Its default is None."""

    def __set_name__(self, _: type, name: str) -> None:
        self._name = name

    def __get__(self, holder: object, _: type) -> Any:
        value = None if holder is None else vars(holder)[self._name]
        return settled(value)

    def __set__(self, holder: object, value: object) -> None:
        vars(holder)[self._name] = value


def deferred() -> Any:
    return Deferred()


def settled(value: Any) -> Any:
    """Return the exact number for a `Chance`, and anything else as it is."""
    return value.exactly() if isinstance(value, Chance) else value


def unread_repr(holder: object) -> str:
    """Return a dataclass's usual `repr`, but with bounds for what has not been worked out."""
    shown = (f"{key}={part!r}" for key, part in vars(holder).items() if not key.startswith("_"))
    return f"{type(holder).__name__}({', '.join(shown)})"


def read_tolerance(tolerance: Number | None) -> Fraction | None:
    """Return the tolerance as a fraction, or None for the exact answer, which 0 asks for too."""
    if tolerance is not None and exact(tolerance, "tolerance") < 0:
        raise InputError("tolerance: must be 0 or more, such as 1e-6")
    return None if tolerance is None else exact(tolerance, "tolerance") or None


def precision_for(tolerance: Fraction | None) -> Fraction:
    """Return how close the bounds on a chance must be, for the text and for this tolerance."""
    return min(STORY_PRECISION, tolerance or STORY_PRECISION)
