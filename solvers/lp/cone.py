"""A system is homogenized into a cone in floats, which asks for a z with above @ z > 0 and level @ z = 0.

Constants and bounds become multiples of one more variable, which must be positive. Weak rows are asked to hold
strictly too, since only a point with slack survives rounding. No verdict rests on anything here.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from rewardsmith.solvers.system import System, bound_rows

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Inside:
    """This hint is a float point that seems to lie inside the cone."""

    point: Floats


@dataclass(frozen=True)
class Blocked:
    """This hint lists rows of `above` that together seem to leave no slack."""

    rows: Sequence[int]


Hint = Inside | Blocked | None


class Cone:
    """This is the cone of a system with `size` variables, in `width` columns.

    If it is `scaled`, the last column is the variable that multiplies the constants. `equalities` are the exact forms
    of the rows of `level`. `origins` maps the system's rows in `above` to their indices, counting the bounds after the
    rows.
    """

    def __init__(self, system: System, float_matrix: csr_array | None = None) -> None:
        """`float_matrix` holds more rows that should be positive, known only in floats. They come first in `above`."""
        rows = [*system.rows, *bound_rows(system.domains)]
        self.size = len(system.domains)
        self.scaled = any(row.constant for row in rows)
        self.width = self.size + self.scaled
        forms = [{**row.terms, self.size: -row.constant} if row.constant else row.terms for row in rows]
        self.equalities = [form for form, row in zip(forms, rows) if row.relation == "=" and form]
        self.origins = [i for i, row in enumerate(rows) if row.relation == ">" or (row.relation == ">=" and forms[i])]
        self.level = float_rows(self.equalities, self.width)
        self.above = float_rows([forms[i] for i in self.origins] + [{self.size: 1}] * self.scaled, self.width)
        if float_matrix is not None:
            if not np.isfinite(float_matrix.data).all():
                raise FloatingPointError
            norms = np.maximum(abs(float_matrix).max(axis=1).toarray().ravel(), 1e-300)
            parts = (
                float_matrix.data / np.repeat(norms, np.diff(float_matrix.indptr)),
                float_matrix.indices,
                float_matrix.indptr,
            )
            self.above = csr_array(vstack([csr_array(parts, shape=(len(norms), self.width)), self.above], format="csr"))


def float_rows(forms: Sequence[Mapping[int, int]], width: int) -> csr_array:
    """Integer rows of any width, each divided by its largest coefficient."""
    norms = [max(map(abs, form.values()), default=1) for form in forms]
    entries = np.array([c / norm for form, norm in zip(forms, norms) for c in form.values()], dtype=float)
    columns = np.fromiter(chain.from_iterable(forms), np.int32)
    starts = np.cumsum([0, *map(len, forms)], dtype=np.int32)
    return csr_array((entries, columns, starts), shape=(len(forms), width))
