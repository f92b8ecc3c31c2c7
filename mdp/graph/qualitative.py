"""What policies can and must do, whatever the probabilities are (Baier and Katoen, *Principles of Model Checking*,
10.6).

Choices here may be left: a state that is not among them is *outside*, and there a run stops.
"""

from collections.abc import Callable, Iterable

from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.mdp.indexing import Choices, Policy
from rewardsmith.mdp.mdp import Mdp

Outside = Callable[[int], bool]  # Which of the states outside count.


def anywhere(_: int) -> bool:
    return True


def nowhere(_: int) -> bool:
    return False


def single(policy: Policy) -> dict[int, list[int]]:
    return {s: [pair] for s, pair in policy.items()}


def _entering(mdp: Mdp, choices: Choices) -> dict[int, list[int]]:
    checkpoint()
    entering: dict[int, list[int]] = {}
    for pairs in choices.values():
        for pair in pairs:
            for t in mdp.successors[pair]:
                entering.setdefault(t, []).append(pair)
    return entering


def prob_greater0_e(mdp: Mdp, choices: Choices, is_target: Outside = anywhere) -> dict[int, int]:
    """For each state that can reach a target, a pair that may lead one step nearer."""
    entering = _entering(mdp, choices)
    order = [t for t in entering if t not in choices and is_target(t)]
    policy: dict[int, int] = {}
    for t in order:
        for pair in entering.get(t, ()):
            if (s := mdp.numbering.state_of[pair]) not in policy:
                policy[s] = pair
                order.append(s)
    return policy


def prob1_e(mdp: Mdp, choices: Choices, is_target: Outside = anywhere) -> dict[int, list[int]]:
    """The pairs that keep a target within reach with chance 1. The first of each state make a policy that gets
    there."""
    kept = {s: list(pairs) for s, pairs in choices.items()}
    while True:
        policy = prob_greater0_e(mdp, kept, lambda t: t not in choices and is_target(t))
        safe = {
            s: [
                k for k in kept[s] if all(t in policy or (t not in choices and is_target(t)) for t in mdp.successors[k])
            ]
            for s in kept
            if s in policy
        }
        if safe == kept:
            return {s: [policy[s], *(pair for pair in pairs if pair != policy[s])] for s, pairs in kept.items()}
        kept = safe


def prob0_e(mdp: Mdp, choices: Choices, is_harmless: Outside = nowhere) -> dict[int, list[int]]:
    """The pairs by which a run can stay among the choices for ever, or leave them only for harmless states."""
    entering = _entering(mdp, choices)
    staying = {s: dict.fromkeys(pairs) for s, pairs in choices.items()}
    lost = [t for t in entering if t not in choices and not is_harmless(t)] + [s for s in choices if not staying[s]]
    for t in lost:
        for pair in entering.get(t, ()):
            if pair in (own := staying[mdp.numbering.state_of[pair]]):
                del own[pair]
                lost += [] if own else [mdp.numbering.state_of[pair]]
    return {s: list(pairs) for s, pairs in staying.items() if pairs}


def followed_from(mdp: Mdp, choices: Choices, origins: Iterable[int]) -> dict[int, int | None]:
    """Each state that the choices lead to, nearest first, with the pair by which it is first reached."""
    came_by: dict[int, int | None] = dict.fromkeys(origins)
    order = list(came_by)
    for s in order:
        for pair in choices.get(s, ()):
            for t in mdp.successors[pair]:
                if t not in came_by:
                    came_by[t] = pair
                    order.append(t)
    return came_by


def path_to(mdp: Mdp, came_by: dict[int, int | None], last: int) -> dict[int, int]:
    """The pairs that lead from an origin to the state of this one, and then it."""
    path = {}
    pair: int | None = last
    while pair is not None:
        s = mdp.numbering.state_of[pair]
        path[s] = pair
        pair = came_by[s]
    return path


def recurrent_class(mdp: Mdp, policy: Policy) -> dict[int, int]:
    """Of a policy that never leaves its states, some that all lead to each other."""
    choices = single(policy)
    s = next(iter(policy))
    while True:
        onward = followed_from(mdp, choices, [s])
        returning = prob_greater0_e(mdp, {t: choices[t] for t in onward if t != s})
        if not (beyond := [t for t in onward if t != s and t not in returning]):
            return {t: policy[t] for t in onward}
        s = beyond[-1]
