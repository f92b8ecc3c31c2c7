"""Which labels hold in a simulator as it runs."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from rewardsmith.core.errors import InputError, excerpt
from rewardsmith.core.parsing import names


class LabelReader:
    """This reads the `wanted` labels. `known` gives each as its states, or as a test of the unwrapped simulator.

    `reader` is the word for what wants them.
    """

    def __init__(self, wanted: Collection[str], known: Mapping[str, Any], core: object, reader: str) -> None:
        for label in wanted:
            if label not in known:
                raise InputError(f"labels: the {reader} reads {excerpt(label)}; give its states, or a test of the env")
        self._core = core
        self._tests = {label: known[label] for label in wanted if callable(known[label])}
        self._sets = {key: {*names(known[key], f"labels.{key}")} for key in wanted if key not in self._tests}
        self.states: set[str] = set().union(*self._sets.values())

    def holding(self, state: str) -> set[str]:
        """Return the labels that hold now, when the simulator is in this state."""
        listed = {label for label, own in self._sets.items() if state in own}
        return listed | {label for label, test in self._tests.items() if test(self._core)}


def minigrid_labels(has_won: Callable[[], bool]) -> dict[str, Any]:
    """Return tests for the labels that an import of MiniGrid brings. With no goal square, any win is at `goal`."""
    from rewardsmith.importers.simulator.minigrid import LABELS

    def is_at_goal(core: Any) -> bool:
        return LABELS["goal"](core) or (has_won() and ("green", "goal") not in core.grid)

    return {**LABELS, "goal": is_at_goal}
