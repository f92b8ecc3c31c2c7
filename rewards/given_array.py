"""An array that a user gives in place of a table, a policy or the allowed actions."""

import sys
from collections.abc import Mapping
from typing import Any

from rewardsmith.core.errors import InputError
from rewardsmith.core.exact.rationals import exact
from rewardsmith.core.parsing import Frozen


def is_array(value: object) -> bool:
    """Return whether this is a NumPy array or `Cells`. It never imports NumPy, since no array exists without it."""
    return isinstance(value, Cells) or ("numpy" in sys.modules and isinstance(value, sys.modules["numpy"].ndarray))


def refuse_masked(value: object, where: str) -> None:
    """Refuse an array with masked entries, or lists of such. NumPy would read what lies under the mask."""
    masked = sys.modules.get("numpy.ma")
    if masked is not None and isinstance(value, masked.MaskedArray) and masked.is_masked(value):
        raise InputError(f"{where}: the array has masked entries; fill them, as with array.filled(0)")
    if masked is not None and isinstance(value, list | tuple):
        for item in value:
            if isinstance(item, list | tuple | masked.MaskedArray):
                refuse_masked(item, where)


class Cells:
    """A read-only copy of a user's array. Its axes get their names only from a problem."""

    def __init__(self, array: Any, where: str) -> None:
        import numpy as np

        refuse_masked(array, where)
        self.array: Any = np.array(array.array if isinstance(array, Cells) else array)
        self.array.setflags(write=False)
        if self.array.dtype.kind not in "biufO":
            raise InputError(f"{where}: expected an array of real numbers, not of {self.array.dtype}")

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Cells) or self.array.shape != other.array.shape:
            return False
        return bool(self.array.dtype == other.array.dtype and (self.array == other.array).all())

    def __repr__(self) -> str:
        return repr(self.array)

    def table(self) -> Mapping[str, Any]:
        """Return the array as a nested table, whose keys are the indices as text."""

        def nested(part: Any) -> Any:
            if not getattr(part, "ndim", 0):
                return exact(part, "reward.table")
            return Frozen({str(at): nested(inner) for at, inner in enumerate(part)})

        table: Mapping[str, Any] = nested(self.array.astype(int) if self.array.dtype == bool else self.array)
        return table


def nothing_allowed(where: str) -> InputError:
    """Return the error for a state in which no action is allowed."""
    return InputError(f"{where}: no action is allowed; to keep out of a state, leave out the actions that lead to it")
