"""End components, in which an episode can go on for ever. At discount 1, a policy that stays in one has no value.

They are detected by Prob0E, and no decomposition into maximal end components is made.
"""

from rewardsmith.core.errors import InputError, listing
from rewardsmith.mdp.graph.qualitative import prob0_e, prob1_e, prob_greater0_e
from rewardsmith.mdp.indexing import Choices
from rewardsmith.mdp.mdp import Mdp


def endless_loop(mdp: Mdp, choices: Choices, together: bool = False) -> str | None:
    """Describe a cycle within an end component of `choices`, or return None if every policy surely leaves them.

    With `together`, only the one policy that mixes all of the choices is considered.
    """
    if together:
        leaving = prob_greater0_e(mdp, choices)
        staying: Choices = {s: pairs for s, pairs in choices.items() if s not in leaving}
    else:
        staying = prob0_e(mdp, choices)
    if not staying:
        return None
    path: dict[int, int] = {}
    s = next(iter(staying))
    while s not in path:
        path[s] = min(staying[s])
        s = mdp.successors[path[s]][0]
    return listing(map(mdp.numbering.label, list(path.values())[list(path).index(s) :]))


def with_endless_policies_set_aside(mdp: Mdp) -> Mdp:
    """Return the MDP with only the pairs that let an episode surely end, if at discount 1 some policy never ends.

    This is for tasks that compare all policies: those that never end count as worse than any that does.
    """
    if mdp.discount < 1 or (loop := endless_loop(mdp, mdp.reachable)) is None:
        return mdp
    ending = prob1_e(mdp, mdp.reachable)
    if any(s in mdp.reachable and s not in ending for s in mdp.origins):
        raise InputError(
            f"environment.discount: no policy surely ends the episode ({loop}), so discount 1 gives none a value; "
            "use a discount below 1"
        )
    return mdp.with_ending_choices(ending)
