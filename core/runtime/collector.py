"""Python's cycle collector rescans what is being built, which makes building large tables slower than linear."""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class _Pauses:
    """This counts the pauses of all threads. The collector is process-wide, so it resumes when the last one ends."""

    lock = threading.RLock()
    count = 0
    was_enabled = False


@contextmanager
def paused_collection() -> Iterator[None]:
    """Turn off the cycle collector for the length of the block."""
    with _Pauses.lock:
        if not _Pauses.count:
            _Pauses.was_enabled = gc.isenabled()
            gc.disable()
        _Pauses.count += 1
    try:
        yield
    finally:
        with _Pauses.lock:
            _Pauses.count -= 1
            if not _Pauses.count and _Pauses.was_enabled:
                gc.enable()
