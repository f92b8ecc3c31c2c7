"""What long work is doing. The command shows it on a terminal; advice goes to the `rewardsmith` logger."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_stages: list["stage"] = []  # Of all threads.
shown = threading.Event()  # Set while the command shows the stages.


def doing() -> str | None:
    """The outermost stage and the innermost, as any thread may ask."""
    return ": ".join(dict.fromkeys(each.description for each in _stages[:1] + _stages[-1:])) or None


class stage:
    """A `with` block that says what it does."""

    def __init__(self, description: str) -> None:
        self.description = description

    def __enter__(self) -> None:
        _stages.append(self)

    def __exit__(self, *_: object) -> None:
        _stages.remove(self)


@contextmanager
def counting(description: str, unit: str) -> Iterator[Callable[[int], None]]:
    """A stage that tells a growing count. If the command is not showing stages, it shows its own on a terminal."""
    from tqdm import tqdm

    with tqdm(desc=description, unit=f" {unit}", disable=shown.is_set() or None, delay=1, leave=False) as bar:
        own = stage(description)

        def count(so_far: int) -> None:
            own.description = f"{description}, {so_far:,} {unit}"
            bar.update(so_far - bar.n)

        with own:
            yield count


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
