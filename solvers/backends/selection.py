"""Which exact engine suits a system."""

from rewardsmith.solvers.backends.exact import Exact
from rewardsmith.solvers.backends.sat import Sat
from rewardsmith.solvers.backends.tree import Tree
from rewardsmith.solvers.boolean.pseudo_boolean import BooleanForm
from rewardsmith.solvers.system import Backend, System

WEIGHTED = "the rows are weighted sums of finite values"
_FEW = 14  # Booleans. Such a search ends before SciPy has been imported.


def by_shape(system: System) -> tuple[Backend, str]:
    """A backend, and the reason for it."""
    if system.continuous:
        return Exact(), "the unknowns are real numbers"
    if any(len(row.terms) > _FEW and len(set(map(abs, row.terms.values()))) > 2 for row in system.rows):
        return Tree(), WEIGHTED
    form = BooleanForm.of(system)
    if all(given.counts for given in form.sums):
        return Sat(), "every row is a clause or a count"
    if form.count <= _FEW:
        return Sat(), "there are few combinations of values"
    return Tree(), WEIGHTED
