"""Backends by name: ours, and those that other packages offer as `rewardsmith.backends` entry points."""

from collections.abc import Callable, Mapping
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

from rewardsmith.core.errors import InputError, excerpt, unknown
from rewardsmith.core.names import folded
from rewardsmith.solvers.cpsat import CpSat
from rewardsmith.solvers.exact import Exact
from rewardsmith.solvers.mip import Mip
from rewardsmith.solvers.sat import Sat
from rewardsmith.solvers.system import Backend, System
from rewardsmith.solvers.tree import Tree

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint


class BackendInfo(NamedTuple):
    """`missing` says how to get the backend working, and is None if it is."""

    name: str
    handles: str
    missing: str | None


class _BuiltIn(NamedTuple):
    make: Callable[[], Backend]
    handles: str
    packages: Mapping[str, str]  # By the module that each provides.

    @property
    def missing(self) -> str | None:
        absent = [package for module, package in self.packages.items() if find_spec(module) is None]
        return f"pip install {' '.join(absent)}" if absent else None


_BUILT_IN = {
    "exact": _BuiltIn(Exact, "real rewards, in rational arithmetic", {"flint": "python-flint", "highspy": "highspy"}),
    "cpsat": _BuiltIn(CpSat, "finite values, by OR-Tools CP-SAT", {"ortools": "ortools"}),
    "mip": _BuiltIn(Mip, "finite values and real rewards, by PuLP", {"pulp": "pulp", "highspy": "highspy"}),
    "sat": _BuiltIn(Sat, "finite values, by CaDiCaL", {"pysat": "python-sat"}),
    "tree": _BuiltIn(Tree, "finite values, by local search and an exact branch and bound", {"highspy": "highspy"}),
}


def is_ours(backend: Backend) -> bool:
    """A subclass is not: it may have changed anything."""
    return type(backend) in (Exact, CpSat, Mip, Sat, Tree)


def backends() -> list[BackendInfo]:
    """Every backend that `design` knows by name, besides `auto`."""
    found = [BackendInfo(name, entry.handles, entry.missing) for name, entry in _BUILT_IN.items()]
    for name in _plug_ins():
        try:
            summary = (type(resolve(name)).__doc__ or "a plug-in").strip().partition("\n")[0]
            found.append(BackendInfo(name, summary, None))
        except InputError as error:
            found.append(BackendInfo(name, "a plug-in", str(error)))
    return found


def resolve(backend: str | Backend) -> Backend:
    if not isinstance(backend, str):
        if isinstance(backend, type) or not all(hasattr(backend, part) for part in ("name", "refuses", "solve")):
            raise InputError(
                f"backend: expected a name or an instance with name, refuses and solve, not {excerpt(backend)}"
            )
        return backend
    if entry := _BUILT_IN.get(folded(backend).replace("_", "")):
        if entry.missing:
            raise InputError(f"backend {backend}: its engine is not installed; run: {entry.missing}")
        return entry.make()
    if backend not in (plug_ins := _plug_ins()):
        raise unknown("backend", "backend", backend, ["auto", *_BUILT_IN, *plug_ins])
    try:
        made: Backend = plug_ins[backend].load()()
    except Exception as error:
        raise InputError(f"backend {backend}: the plug-in failed to load ({error!r}); reinstall its package") from error
    return made


def require_support(backend: Backend, system: System) -> None:
    """Fail unless the backend takes the system, and say which do."""
    if reason := backend.refuses(system):
        able = [info.name for info in backends() if not info.missing and not resolve(info.name).refuses(system)]
        raise InputError(f"backend {backend.name}: {reason}; use {' or '.join([*able, 'auto'])}")


def _plug_ins() -> dict[str, "EntryPoint"]:
    from importlib.metadata import entry_points

    offered = entry_points(group="rewardsmith.backends")
    return {point.name: point for point in offered if point.name not in ("auto", *_BUILT_IN)}
