"""Signs of life on standard error: a line of progress on a terminal, and the library's advice as notes."""

import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

from rewardsmith.core.runtime.progress import doing, shown

_QUIET_SECONDS = 2  # Seconds of work before the line of progress appears.
_CLEAR = "\r\x1b[K"


@contextmanager
def signs_of_life() -> Iterator[None]:
    """Show progress and advice on standard error while the block runs. The block must not print the answer."""
    is_terminal = sys.stderr is not None and sys.stderr.isatty()
    advice = logging.StreamHandler(sys.stderr)
    advice.setFormatter(logging.Formatter(_CLEAR * is_terminal + "note: %(message)s"))
    logging.getLogger("rewardsmith").addHandler(advice)
    done = threading.Event()
    ticker = threading.Thread(target=_tick, args=[done], daemon=True)
    shown.set()
    if is_terminal:
        ticker.start()
    try:
        with redirect_stdout(sys.stderr):  # Simulators print, and standard output is for the answer.
            yield
    finally:
        logging.getLogger("rewardsmith").removeHandler(advice)
        shown.clear()
        done.set()
        if is_terminal:
            ticker.join()


def _tick(done: threading.Event) -> None:
    began = time.monotonic()
    if done.wait(_QUIET_SECONDS):
        return
    while not done.is_set():
        print(f"{_CLEAR}{doing() or 'working'}, {time.monotonic() - began:.0f} s", end="", file=sys.stderr, flush=True)
        done.wait(0.5)
    print(_CLEAR, end="", file=sys.stderr, flush=True)
