"""The options of our own backends."""

from numbers import Integral

from rewardsmith.core.errors import InputError

SEEDS = range(2_000_000_001)  # What every engine takes.
THREADS = range(10_001)  # With 0, the engine chooses.


def check_option(name: str, value: object, allowed: range, may_be_none: bool = False) -> None:
    if not (value is None and may_be_none) and not (isinstance(value, Integral) and int(value) in allowed):
        raise InputError(f"{name}: expected a whole number from {allowed[0]} to {allowed[-1]:,}, not {value!r}")
