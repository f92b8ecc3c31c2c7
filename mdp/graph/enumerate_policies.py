"""Backtracking search for policies with little or no memory that take only the steps which a monitor permits."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any, TypeVar

from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.mdp.mdp import Mdp

M = TypeVar("M", bound=Hashable)


def permitted_behaviours(
    mdp: Mdp, start: M, step: Callable[[M, int], M | None], slot: Callable[[M, int], Any] = lambda _, s: s
) -> Iterator[dict[Any, int]]:
    """Yield each assignment of pairs to the slots that are reached, under which `step` never returns None.

    The monitor is an automaton whose memory begins as `start`. `step` gives its memory after a pair, or None to forbid
    the pair. A *slot* is what the policy can tell apart, given that memory and the state; by default it is the state
    alone, so policies are memoryless. Forced choices are made first, and the search branches only when there are none.
    """
    options = mdp.numbering.options
    origins = [(start, s) for s in mdp.origins if options[s]]
    stack: list[tuple[dict[Any, int], set[tuple[M, int]], list[tuple[M, int]]]] = [({}, set(origins), origins)]
    while stack:
        checkpoint()
        chosen, seen, waiting = stack.pop()
        undecided: list[tuple[M, int]] = []
        while waiting:
            memory, s = node = waiting.pop()
            if (key := slot(memory, s)) not in chosen:
                open_pairs = [pair for pair in options[s] if step(memory, pair) is not None]
                if len(open_pairs) > 1:
                    undecided.append(node)
                    continue
                chosen[key] = open_pairs[0] if open_pairs else options[s][0]
            if (following := step(memory, chosen[key])) is None:
                break
            for t in mdp.successors[chosen[key]] if mdp.discount else ():
                if options[t] and (following, t) not in seen:
                    seen.add((following, t))
                    waiting.append((following, t))
        else:
            if not undecided:
                yield chosen
            elif any(slot(*node) in chosen for node in undecided):
                stack.append((chosen, seen, undecided))
            else:
                key = slot(*undecided[0])
                s = undecided[0][1]
                stack += [({**chosen, key: pair}, set(seen), list(undecided)) for pair in options[s]]
