"""What long work is doing. The command shows it on a terminal; advice goes to the `rewardsmith` logger."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_stages: list[str] = []


def doing() -> str | None:
    """The outermost stage and the innermost, as any thread may ask."""
    return ": ".join(dict.fromkeys(_stages[:1] + _stages[-1:])) or None


class stage:
    """A `with` block that says what it does."""

    def __init__(self, description: str) -> None:
        self._description = description

    def __enter__(self) -> None:
        _stages.append(self._description)

    def __exit__(self, *_: object) -> None:
        _stages.remove(self._description)


@contextmanager
def advising(seconds: float, advice: str) -> Iterator[None]:
    """Give the advice if the block lasts this long."""
    import logging

    timer = threading.Timer(seconds, logging.getLogger("rewardsmith").warning, [advice])
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
