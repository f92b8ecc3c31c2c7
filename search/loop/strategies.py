"""A search is an ordered list of named strategies. The first that reaches a verdict wins."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Generic, NamedTuple, TypeVar

from rewardsmith.core.errors import FLOAT_FAILURES, InternalError
from rewardsmith.core.runtime.stats import note_strategy
from rewardsmith.core.tuning import tuning
from rewardsmith.search.loop.verdicts import Verdict

S = TypeVar("S")


class Strategy(NamedTuple, Generic[S]):
    """A strategy is one way to reach a verdict, tried if it `applies` and core/tuning.py allows its `name`.

    `run` returns a verdict, or None to leave the search to later strategies.
    """

    name: str
    run: Callable[[S], Verdict | None]
    applies: Callable[[S], object] = lambda _: True


def first_verdict(strategies: Sequence[Strategy[S]], search: S) -> Verdict:
    """Run the strategies in order, and return the first verdict.

    A strategy whose floats fail is passed over. The last one that applies must reach a verdict.
    """
    for name, run, applies in strategies:
        if tuning().allows(name) and applies(search):
            began = time.perf_counter()
            verdict = None
            try:
                with suppress(*FLOAT_FAILURES):
                    verdict = run(search)
            finally:
                note_strategy(name, verdict is not None, time.perf_counter() - began)
            if verdict is not None:
                return verdict
    raise InternalError("no strategy reached a verdict")
