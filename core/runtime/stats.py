"""A tally records the timings and counters of one call. Like a deadline, it covers all code in its `with` block."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal, get_args

from rewardsmith.core.parsing import Frozen

Phase = Literal["reducing", "encoding", "solving", "proving", "checking"]
PHASES: tuple[Phase, ...] = get_args(Phase)


class Tally:
    """A tally holds the seconds per phase, the counters, the largest system's size and the strategies tried.

    Each moment counts toward the innermost phase, except that everything but checking counts as proving while a proof
    is being made.
    """

    def __init__(self) -> None:
        self._seconds = dict.fromkeys(PHASES, 0.0)
        self._since = time.perf_counter()
        self.phases: list[Phase] = ["solving"]
        self.counters: Counter[str] = Counter()
        self.size = (0, 0)
        self.strategies: dict[str, dict[str, float]] = {}

    def settle(self) -> None:
        """Charge the time since the last call to the current phase."""
        now = time.perf_counter()
        is_proof = "proving" in self.phases and self.phases[-1] != "checking"
        self._seconds["proving" if is_proof else self.phases[-1]] += now - self._since
        self._since = now

    def summary(self) -> Frozen[str, Any]:
        """Return the statistics so far as an immutable mapping."""
        self.settle()
        seconds = Frozen({phase: round(spent, 6) for phase, spent in self._seconds.items()})
        tried = Frozen({name: Frozen(own, seconds=round(own["seconds"], 6)) for name, own in self.strategies.items()})
        rows, columns = self.size
        return Frozen(seconds=seconds, rows=rows, columns=columns, counters=Frozen(self.counters), strategies=tried)


_current: ContextVar[Tally | None] = ContextVar("tally", default=None)


@contextmanager
def tallying() -> Iterator[Tally]:
    """Yield a new tally, which records everything inside the block."""
    token = _current.set(tally := Tally())
    try:
        yield tally
    finally:
        _current.reset(token)


class phase:
    """A phase is a `with` block whose time is recorded under the given name."""

    def __init__(self, name: Phase) -> None:
        self._name = name
        self._tally = _current.get()

    def __enter__(self) -> None:
        if self._tally is not None:
            self._tally.settle()
            self._tally.phases.append(self._name)

    def __exit__(self, *_: object) -> None:
        if self._tally is not None:
            self._tally.settle()
            self._tally.phases.pop()


def count(counter: str, more: int = 1) -> None:
    """Add to a counter of the current tally, if there is one."""
    if (tally := _current.get()) is not None:
        tally.counters[counter] += more


def note_strategy(name: str, has_won: bool, seconds: float) -> None:
    """Record one try of a strategy. Its seconds include those of any search that it runs in turn."""
    if (tally := _current.get()) is not None:
        own = tally.strategies.setdefault(name, {"tried": 0, "won": 0, "seconds": 0.0})
        own.update(tried=own["tried"] + 1, won=own["won"] + has_won, seconds=own["seconds"] + seconds)


def note_size(rows: int, columns: int) -> None:
    """Record the size of a system. The tally keeps the largest, comparing rows first."""
    if (tally := _current.get()) is not None:
        tally.size = max(tally.size, (rows, columns))
