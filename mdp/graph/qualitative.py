"""What policies can and must do, whatever the probabilities are: the graph algorithms Prob>0E, Prob1E and Prob0E.

See Baier and Katoen, *Principles of Model Checking*, 10.6. Here each returns the pairs that witness its answer, and not
only the states. Each works on `choices` that may cover only some states: any other state is *outside*, and there a run
stops. Targets are always outside.
"""

from collections.abc import Callable, Iterable

from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.mdp.indexing import Choices, Policy
from rewardsmith.mdp.mdp import Mdp

Outside = Callable[[int], bool]  # Tells which of the outside states are targets, or are harmless.


def anywhere(_: int) -> bool:
    return True


def nowhere(_: int) -> bool:
    return False


def single(policy: Policy) -> dict[int, list[int]]:
    """Return the policy as choices, with one pair in each state."""
    return {s: [pair] for s, pair in policy.items()}


def _entering(mdp: Mdp, choices: Choices) -> dict[int, list[int]]:
    """Return, for each state, the pairs among the choices that may lead to it."""
    checkpoint()
    entering: dict[int, list[int]] = {}
    for pairs in choices.values():
        for pair in pairs:
            for t in mdp.successors[pair]:
                entering.setdefault(t, []).append(pair)
    return entering


def prob_greater0_e(mdp: Mdp, choices: Choices, is_target: Outside = anywhere) -> dict[int, int]:
    """Return, for each state that can reach a target, a pair that may lead one step nearer (Prob>0E)."""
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
    """Return, by state, the pairs after which a target can still be reached with probability 1 (Prob1E).

    The first pairs of the states make a policy that reaches one.
    """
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
    """Return, by state, the pairs by which a run can surely avoid all outside states but harmless ones (Prob0E)."""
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
    """Map each state that the choices lead to, nearest first, to the pair that first reaches it (None at an origin)."""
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
    """Return, by state, the pairs of a path that begins at an origin and ends with the pair `last`.

    `came_by` is the result of `followed_from`.
    """
    path = {}
    pair: int | None = last
    while pair is not None:
        s = mdp.numbering.state_of[pair]
        path[s] = pair
        pair = came_by[s]
    return path


def recurrent_class(mdp: Mdp, policy: Policy) -> dict[int, int]:
    """Return the policy on one of its recurrent classes. It must never leave the states on which it is defined."""
    choices = single(policy)
    s = next(iter(policy))
    while True:
        onward = followed_from(mdp, choices, [s])
        returning = prob_greater0_e(mdp, {t: choices[t] for t in onward if t != s})
        if not (beyond := [t for t in onward if t != s and t not in returning]):
            return {t: policy[t] for t in onward}
        s = beyond[-1]
