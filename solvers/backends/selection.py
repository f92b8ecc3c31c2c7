"""An exact backend is chosen from the shape of the system."""

from rewardsmith.core.tuning import tuning
from rewardsmith.solvers.backends.exact import Exact
from rewardsmith.solvers.backends.sat import Sat
from rewardsmith.solvers.backends.tree import Tree
from rewardsmith.solvers.boolean.pseudo_boolean import BooleanForm
from rewardsmith.solvers.system import Backend, System

WEIGHTED = "the rows are weighted sums of finite values"


def by_shape(system: System) -> tuple[Backend, str]:
    """Return the exact backend that suits the system, and the reason for choosing it."""
    if system.continuous:
        return Exact(), "the unknowns are real numbers"
    few = tuning().sat_up_to
    if any(len(row.terms) > few and len(set(map(abs, row.terms.values()))) > 2 for row in system.rows):
        return Tree(), WEIGHTED
    form = BooleanForm.of(system)
    if all(given.counts for given in form.sums):
        return Sat(), "every row is a clause or a count"
    if form.count <= few:
        return Sat(), "there are few combinations of values"
    return Tree(), WEIGHTED
