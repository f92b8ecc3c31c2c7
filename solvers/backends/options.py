"""The options of the built-in backends are checked here."""

from numbers import Integral

from rewardsmith.core.errors import InputError

SEEDS = range(2_000_000_001)  # The random seeds that every solver accepts.
THREADS = range(10_001)  # The allowed numbers of threads. With 0, the solver chooses.


def check_option(name: str, value: object, allowed: range, may_be_none: bool = False) -> None:
    """Raise `InputError` unless the value is an integer in `allowed`, or is None and `may_be_none` is set."""
    if not (value is None and may_be_none) and not (isinstance(value, Integral) and int(value) in allowed):
        raise InputError(f"{name}: expected a whole number from {allowed[0]} to {allowed[-1]:,}, not {value!r}")
