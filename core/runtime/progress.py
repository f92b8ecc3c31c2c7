"""Long work reports its stages, which the command shows on a terminal. Advice goes to the `rewardsmith` logger."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_stages: list["stage"] = []  # The open stages of all threads, oldest first.
shown = threading.Event()  # Set while the command shows the stages.


def doing() -> str | None:
    """Return the descriptions of the outermost and innermost open stages, or None. Any thread may call this."""
    return ": ".join(dict.fromkeys(each.description for each in _stages[:1] + _stages[-1:])) or None


class stage:
    """A stage is a `with` block whose description is reported as progress while it runs."""

    def __init__(self, description: str) -> None:
        self.description = description

    def __enter__(self) -> None:
        _stages.append(self)

    def __exit__(self, *_: object) -> None:
        _stages.remove(self)


@contextmanager
def counting(description: str, unit: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Open a stage, and yield a function that sets its running count, which may have a known `total`.

    If the command is not showing stages, the count gets its own progress bar on a terminal.
    """
    from tqdm import tqdm

    with tqdm(
        desc=description, total=total, unit=f" {unit}", disable=shown.is_set() or None, delay=1, leave=False
    ) as bar:
        own = stage(description)

        def count(so_far: int) -> None:
            own.description = f"{description}, {so_far:,}{f' of {total:,}' if total else ''} {unit}"
            bar.update(so_far - bar.n)

        with own:
            yield count


@contextmanager
def advising(seconds: float, advice: str) -> Iterator[None]:
    """Log the advice as a warning if the block is still running after this many seconds."""
    import logging

    timer = threading.Timer(seconds, logging.getLogger("rewardsmith").warning, [advice])
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
