"""Single backends are looked up by name, among ours and other packages' `rewardsmith.backends` entry points."""

from collections.abc import Callable, Mapping
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

from rewardsmith.core.errors import InputError, excerpt, unknown
from rewardsmith.core.parsing import folded
from rewardsmith.solvers.backends.cpsat import CpSat
from rewardsmith.solvers.backends.exact import Exact
from rewardsmith.solvers.backends.mip import Mip
from rewardsmith.solvers.backends.sat import Sat
from rewardsmith.solvers.backends.tree import Tree
from rewardsmith.solvers.system import Backend

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint


class BuiltIn(NamedTuple):
    """This describes a built-in backend: how to `make` it, what it `handles`, and the `packages` that it needs."""

    make: Callable[[], Backend]
    handles: str
    packages: Mapping[str, str]  # Package names, keyed by the module that each provides.

    @property
    def missing(self) -> str | None:
        """The command that installs the missing packages, or None if none is missing."""
        absent = [package for module, package in self.packages.items() if find_spec(module) is None]
        return f"pip install {' '.join(absent)}" if absent else None


BUILT_IN = {
    "exact": BuiltIn(Exact, "real rewards, in rational arithmetic", {"flint": "python-flint", "highspy": "highspy"}),
    "cpsat": BuiltIn(CpSat, "finite values, by OR-Tools CP-SAT", {"ortools": "ortools"}),
    "mip": BuiltIn(Mip, "finite values and real rewards, by PuLP", {"pulp": "pulp", "highspy": "highspy"}),
    "sat": BuiltIn(Sat, "finite values, by CaDiCaL", {"pysat": "python-sat"}),
    "tree": BuiltIn(Tree, "finite values, by local search and an exact branch and bound", {"highspy": "highspy"}),
}


def is_ours(backend: Backend) -> bool:
    """Return whether the backend is built in. A subclass does not count, since it may have changed anything."""
    return any(type(backend) is entry.make for entry in BUILT_IN.values())


def single(backend: str | Backend) -> Backend:
    """Return the built-in or plug-in backend with this name, or the given object if it has a backend's members."""
    if not isinstance(backend, str):
        if isinstance(backend, type) or not all(hasattr(backend, part) for part in ("name", "refuses", "solve")):
            raise InputError(
                f"backend: expected a name or an instance with name, refuses and solve, not {excerpt(backend)}"
            )
        return backend
    if entry := BUILT_IN.get(folded(backend).replace("_", "")):
        if entry.missing:
            raise InputError(f"backend {backend}: its engine is not installed; run: {entry.missing}")
        return entry.make()
    if backend not in (offered := plug_ins()):
        raise unknown("backend", "backend", backend, ["auto", *BUILT_IN, "portfolio", *offered])
    try:
        made: Backend = offered[backend].load()()
    except Exception as error:
        raise InputError(f"backend {backend}: the plug-in failed to load ({error!r}); reinstall its package") from error
    return made


def plug_ins() -> dict[str, "EntryPoint"]:
    """Return the entry points of other packages' backends by name, leaving out names that we reserve."""
    from importlib.metadata import entry_points

    offered = entry_points(group="rewardsmith.backends")
    return {point.name: point for point in offered if point.name not in ("auto", "portfolio", *BUILT_IN)}
