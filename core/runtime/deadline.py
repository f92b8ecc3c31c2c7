"""A deadline applies to all code inside its `with` block, so that inner loops need only call `checkpoint()`."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from numbers import Real
from typing import Self, TypeVar

from rewardsmith.core.errors import InputError

T = TypeVar("T")


class TimeUp(Exception):
    """The deadline passed. Whoever set it turns this into `unknown`."""

    def __str__(self) -> str:
        return "the time limit ran out"


@dataclass(frozen=True)
class Deadline:
    """A deadline is a moment on the monotonic clock. `Deadline()` never expires."""

    _at: float = math.inf

    @classmethod
    def after(cls, seconds: float | None) -> Self:
        """Return the deadline this many seconds from now, or one that never expires if `seconds` is None."""
        if seconds is None:
            return cls()
        if not isinstance(seconds, Real) or not seconds >= 0:
            raise InputError(f"time limit: expected a number of seconds, 0 or more, not {seconds!r}")
        return cls(time.monotonic() + seconds)

    @property
    def remaining(self) -> float:
        """Seconds left: 0 once passed, infinite if there is no limit."""
        return max(0.0, self._at - time.monotonic())

    @property
    def expired(self) -> bool:
        """Whether it is time to stop."""
        return time.monotonic() >= self._at

    def _end_now(self) -> None:
        """Make the deadline expire at once. Another thread calls this when the work is no longer wanted."""
        vars(self)["_at"] = -math.inf


_NEVER = Deadline()
_current = ContextVar("deadline", default=_NEVER)


def current() -> Deadline:
    """Return the deadline in force, which never expires if none was set."""
    return _current.get()


@contextmanager
def within(deadline: Deadline) -> Iterator[None]:
    """Apply the deadline inside the block, unless an earlier one is already in force."""
    outer = current()
    token = _current.set(deadline if outer is _NEVER or deadline._at < outer._at else outer)
    try:
        yield
    finally:
        _current.reset(token)


@contextmanager
def timed(seconds: float | None) -> Iterator[None]:
    """Limit a public call that has no `unknown` to give: past this many seconds, the block raises `TimeoutError`."""
    try:
        with within(Deadline.after(seconds)):
            checkpoint()
            yield
    except TimeUp as late:
        if seconds is None:  # The deadline is a caller's, which will handle it.
            raise
        raise TimeoutError(str(late)) from None


def share_of_the_rest(share: float) -> Deadline:
    """Return the deadline at which this fraction of the remaining time will have passed."""
    return Deadline(time.monotonic() + share * current().remaining)


def checkpoint() -> None:
    """Raise `TimeUp` if the deadline in force has passed."""
    if time.monotonic() >= _current.get()._at:
        raise TimeUp


def interruptible(work: Callable[[], T], cancel: Callable[[], object] | None = None) -> T:
    """Return `work()`, run on another thread so that Ctrl-C and the deadline still reach this one.

    If either does, `cancel` is called to ask the native code to stop.
    """
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="engine", daemon=True).start()
    try:
        while not wait([future], timeout=0.05).done:
            checkpoint()
    except BaseException:
        for _ in range(8):  # Repeated, since a solver that has not yet started forgets the request.
            if cancel is None:
                break
            cancel()
            if wait([future], timeout=0.05).done:
                break
        raise
    return future.result()
