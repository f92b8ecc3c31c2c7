"""Stand-ins for every random generator that a simulator can reach: its own, its modules', and the global ones.

A stand-in serves only the thread that imports. To any other it is the generator that it replaced.
"""

import pickle
import random
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import takewhile
from traceback import walk_stack
from types import FrameType, FunctionType, ModuleType
from typing import Any, Self

import gymnasium
import numpy as np
from gymnasium.utils import seeding

from rewardsmith.importers.randomness.branching import Branching, Refused
from rewardsmith.importers.randomness.draws import Draws, GeneratorDraws, RandomDraws, RandomStateDraws

GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)


def _random_state(seed: Any) -> Any:
    """Return `RandomState(seed)`, without asking for entropy on the way."""
    if isinstance(seed, np.random.BitGenerator):
        return GENERATORS[1](seed)
    made = GENERATORS[1](np.random.MT19937(0))
    made.seed(seed)
    return made


_INTERFACES: dict[type, tuple[type[Draws], Callable[[Any], Any]]] = {
    np.random.Generator: (GeneratorDraws, np.random.default_rng),
    np.random.RandomState: (RandomStateDraws, _random_state),
    random.Random: (RandomDraws, random.Random),
}
GLOBAL_GENERATORS: dict[ModuleType, Any] = {random: random.choice.__self__, np.random: np.random.rand.__self__}  # type: ignore[attr-defined]
_LIBRARIES = frozenset((*sys.stdlib_module_names, "numpy", "scipy", "rewardsmith"))


class StandIn:
    """Takes the place of one generator, and passes each call to whatever should draw for it now."""

    def __init__(self, randomness: "Randomness", original: Any) -> None:
        self._randomness = randomness
        self._original = original
        self._kind = next(kind for kind in GENERATORS if isinstance(original, kind))

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # For a simulator that asks `isinstance`.
        return type(self._original)

    def __getattr__(self, method: str) -> Any:
        if method.startswith("_"):
            raise AttributeError(method)
        return self._randomness.method_of(self, method)

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __eq__(self, other: object) -> bool:
        """Two stand-ins for one generator are the same trait, so that making one anew at each reset changes nothing."""
        return type(other) is StandIn and other._original is self._original

    def __hash__(self) -> int:
        return id(self._original)


def _call(stand_in: StandIn, method: str, *arguments: Any, **options: Any) -> Any:
    return getattr(stand_in, method)(*arguments, **options)


class Randomness:
    """All the randomness of one simulator. Its draws are branches of `branching`, or if it `is_genuine` they are made
    by the libraries themselves, from fixed seeds. `was_reseeded` tells whether the simulator has chosen a seed."""

    def __init__(self) -> None:
        self.branching = Branching()
        self.is_genuine = False
        self.was_reseeded = False
        self._thread: int | None = threading.get_ident()
        self._genuine = {kind: make(0) for kind, (_, make) in _INTERFACES.items()}
        self._draws = {kind: draws(self.branching, make(0)) for kind, (draws, make) in _INTERFACES.items()}
        self._seeded: dict[int, Any] = {}
        self._used_elsewhere: set[int] = set()
        self._substitutes: dict[int, Any] = {}
        self._own = StandIn(self, np.random.default_rng())

    def method_of(self, stand_in: StandIn, method: str) -> Any:
        if threading.get_ident() != self._thread:
            self._used_elsewhere.add(id(stand_in._original))
            return getattr(stand_in._original, method)
        if method == "seed" and stand_in._kind is not np.random.Generator:
            return partial(self._seed, stand_in)
        drawers = self._genuine if self.is_genuine else self._draws
        return getattr(self._seeded.get(id(stand_in)) or drawers[stand_in._kind], method)

    def _seed(self, stand_in: StandIn, seed: Any = None) -> None:
        if seed is not None:
            self.was_reseeded = True
            self._seeded[id(stand_in)] = _INTERFACES[stand_in._kind][1](seed)

    def forget_seeds(self) -> None:
        """A seed fixes the draws of the call in which it is set, and no later ones."""
        self._seeded.clear()

    def substitute(self, value: Any) -> Any:
        """Return what takes the place of a generator or of one of its methods. Anything else stays as it is."""
        if id(value) in self._substitutes:
            return self._substitutes[id(value)]
        if issubclass(type(value), GENERATORS):
            return self._own if type(value) is np.random.Generator else StandIn(self, value)
        if type(value) in _METHODS and issubclass(type(value.__self__), GENERATORS):
            return partial(_call, self.substitute(value.__self__), value.__name__)
        return value

    def replace_within(self, containers: Iterable[Any]) -> None:
        """Put stand-ins into these dicts and lists of the simulator's, which a snapshot will put back."""
        for container in containers:
            for key, value in _entries(container):
                if (substitute := self.substitute(value)) is not value:
                    self.was_reseeded = True
                    container[key] = substitute

    @contextmanager
    def installed(self, code: Iterable[Any]) -> Iterator[None]:
        """Stand in for the global generators, and for those that these classes and functions can see by name."""
        with ExitStack() as undo:
            undo.callback(setattr, self, "_thread", None)
            for owner, name, substitute in self._global_substitutes():
                self._substitutes[id(getattr(owner, name))] = substitute
                _replace(undo, owner, name, substitute)
            for owner, name, value in _visible(code):
                if (substitute := self._shared_substitute(value)) is not value:
                    _replace(undo, owner, name, substitute)
            self._states = _global_states()
            yield

    def _shared_substitute(self, value: Any) -> Any:
        """Other threads can see this value too, and must go on drawing from that very generator."""
        return StandIn(self, value) if type(value) is np.random.Generator else self.substitute(value)

    def _global_substitutes(self) -> Iterator[tuple[Any, str, Any]]:
        for module, generator in GLOBAL_GENERATORS.items():
            stand_in = StandIn(self, generator)
            for name in vars(module).keys() & dir(generator):
                if not name.startswith("_"):
                    yield module, name, partial(_call, stand_in, name)
        yield np.random, "default_rng", self._unless_seeded(np.random.default_rng, lambda: self._own)
        yield np.random, "RandomState", self._random_state_class()
        yield seeding, "np_random", self._unless_seeded(seeding.np_random, lambda: (self._own, -1))
        # Every other new generator with no seed asks this for entropy.
        yield random, "_urandom", self._refusing(random._urandom)  # type: ignore[attr-defined]
        seed = random.Random.seed

        def seeded(own: random.Random, a: Any = None, version: int = 2) -> None:
            if a is None and threading.get_ident() == self._thread and _is_simulator_asking():
                stand_in = StandIn(self, self._genuine[random.Random])
                vars(own).update({name: partial(_call, stand_in, name) for name in random.__all__ if name.islower()})
            else:
                seed(own, a, version)

        yield random.Random, "seed", seeded

    def _unless_seeded(self, make: Callable[[Any], Any], ours: Callable[[], Any]) -> Callable[..., Any]:
        def made(seed: Any = None) -> Any:
            is_ours = threading.get_ident() == self._thread and (seed is None or type(seed) is StandIn)
            return ours() if is_ours else make(seed._original if type(seed) is StandIn else seed)

        return made

    def _random_state_class(self) -> type:
        """Return a class to put in the place of `RandomState`, which asks for entropy even when it has a seed."""
        genuine = np.random.RandomState
        make = self._unless_seeded(_random_state, lambda: StandIn(self, self._genuine[genuine]))
        methods = {"__call__": staticmethod(make), "__instancecheck__": lambda _, value: isinstance(value, genuine)}
        return type("RandomStateMaker", (type,), methods)("RandomState", (genuine,), {})  # type: ignore[no-any-return]

    def _refusing(self, entropy: Callable[..., Any]) -> Callable[..., Any]:
        def asked(*arguments: Any) -> Any:
            if threading.get_ident() == self._thread and _is_simulator_asking():
                raise Refused("makes a new generator with no seed, whose draws cannot be followed; use self.np_random")
            return entropy(*arguments)

        return asked

    def require_all_followed(self) -> None:
        """Refuse a simulator that has reached a global generator past its stand-in, as SciPy's distributions do."""
        for (module, generator), before, now in zip(GLOBAL_GENERATORS.items(), self._states, _global_states()):
            if before != now and id(generator) not in self._used_elsewhere:
                raise Refused(
                    f"draws from the global `{module.__name__}` in a way that cannot be followed; use self.np_random"
                )


_METHODS = (type(random.random), type(random.choice), type(np.random.rand))


def _is_simulator_asking() -> bool:
    """Return whether a call for entropy comes from the simulator, and not from an import or a temporary file's name."""
    callers = {
        frame.f_globals.get("__name__") for frame, _ in takewhile(_is_within_a_step, walk_stack(sys._getframe()))
    }
    return callers.isdisjoint(("tempfile", "importlib._bootstrap"))


def _is_within_a_step(entry: tuple[FrameType, int]) -> bool:
    return entry[0].f_globals.get("__name__") != "rewardsmith.importers.simulator.stepping"


def _global_states() -> list[bytes]:
    return [pickle.dumps(generator) for generator in GLOBAL_GENERATORS.values()]


def _entries(container: Any) -> list[tuple[Any, Any]]:
    if isinstance(container, dict):
        return list(container.items())
    return list(enumerate(container)) if isinstance(container, list) else []


def _replace(undo: ExitStack, owner: Any, name: str, substitute: Any) -> None:
    original = vars(owner)[name] if isinstance(owner, type) else getattr(owner, name)
    undo.callback(setattr, owner, name, original)
    setattr(owner, name, substitute)


def _visible(code: Iterable[Any]) -> Iterator[tuple[Any, str, Any]]:
    """Yield the owner, name and value of what these classes and functions see, and what their helpers see in turn."""
    owners: dict[int, Any] = {}
    values = list(code)
    for _ in range(3):
        fresh = {id(owner): owner for value in values for owner in _scopes(value) if id(owner) not in owners}
        owners |= fresh
        values = []
        for owner in fresh.values():
            with suppress(ValueError):  # A closure's cell may be empty.
                names = vars(owner) if hasattr(owner, "__dict__") else {"cell_contents": owner.cell_contents}
                for name, value in list(names.items()):
                    if type(value) in (FunctionType, ModuleType) or issubclass(type(value), gymnasium.Space):
                        values.append(value)
                    yield owner, name, value


def _scopes(value: Any) -> list[Any]:
    """Return the classes, modules, closure cells and spaces in which this value looks things up."""
    if isinstance(value, gymnasium.Space):
        return [value]
    if isinstance(value, type):
        return [scope for kind in value.__mro__ if _is_simulators(kind.__module__) for scope in (kind, *_module(kind))]
    if isinstance(value, ModuleType):
        return [value] if _is_simulators(value.__name__) else []
    return [*_module(value), *(value.__closure__ or ())] if _is_simulators(value.__module__) else []


def _module(value: Any) -> list[ModuleType]:
    return [sys.modules[value.__module__]] if value.__module__ in sys.modules else []


def _is_simulators(module: str | None) -> bool:
    return (module or "").partition(".")[0] not in _LIBRARIES
