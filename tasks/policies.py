"""Policies as the user writes them, and by index."""

from collections.abc import Collection, Mapping, Sequence
from fractions import Fraction
from itertools import chain
from typing import Any

from rewardsmith.core.errors import InputError, listing
from rewardsmith.core.exact.rationals import whole
from rewardsmith.core.parsing import Frozen, name, named
from rewardsmith.mdp.distribution import Distribution, MixedPolicy, shares
from rewardsmith.mdp.graph.end_components import endless_loop
from rewardsmith.mdp.indexing import Numbering
from rewardsmith.mdp.mdp import Mdp
from rewardsmith.mdp.transition_table import renormalized_note
from rewardsmith.rewards.given_array import Cells, is_array
from rewardsmith.rewards.reward import read_table

NamedPolicy = Mapping[str, str | Mapping[str, Fraction]]
GivenPolicy = NamedPolicy | Cells  # An array holds the index of each state's action.


def read_policies(policies: object) -> Mapping[str, Any]:
    if not (given := named(policies, "task.policies", "names to policies")):
        raise InputError("task.policies: there are none; list at least one, as in hurry: {home: walk}")
    if _are_plain(given.values()):
        return Frozen({key: own if type(own) is Frozen else Frozen(own) for key, own in given.items()})
    return Frozen({key: _given(policy, f"task.policies.{key}") for key, policy in given.items()})


def _are_plain(policies: Collection[Any]) -> bool:
    """Return whether the policies are all dicts from text to text, which need no reading. There may be a million."""
    if not set(map(type, policies)) <= {dict, Frozen}:
        return False
    words = chain(chain.from_iterable(policies), chain.from_iterable(map(dict.values, policies)))
    return set(map(type, words)) <= {str}


def _given(policy: object, where: str) -> GivenPolicy:
    if isinstance(policy, list | tuple):
        return Cells([whole(action, f"{where}[{at}]") for at, action in enumerate(policy)], where)
    return Cells(policy, where) if type(policy) is not dict and is_array(policy) else read_policy(policy, where)


def in_names(policies: Mapping[str, GivenPolicy], numbering: Numbering) -> dict[str, NamedPolicy]:
    """Return the policies with each array replaced by a mapping from state names to action names."""
    return {
        key: numbering.names(deterministic(index_policy(each, numbering, key, []), numbering, key))
        if isinstance(each, Cells)
        else each
        for key, each in policies.items()
    }


def read_policy(policy: object, where: str) -> NamedPolicy:
    choices = named(policy, where, "states to actions").items()
    return Frozen({s: choice if type(choice) is str else _choice(choice, f"{where}.{s}") for s, choice in choices})


def _choice(choice: object, where: str) -> str | Mapping[str, Fraction]:
    return read_table(choice, ("actions",), where) if isinstance(choice, Mapping) else name(choice, where)


def index_policy(policy: GivenPolicy, numbering: Numbering, where: str, notes: list[str]) -> MixedPolicy:
    """Return the policy by index. A note is added to `notes` for each distribution that is renormalized."""
    if isinstance(policy, Cells):
        from rewardsmith.rewards.arrays import policy_pairs

        return policy_pairs(policy, numbering, where)
    try:  # A fast path: most policies are deterministic and valid, and an order may have hundreds.
        return {(s := numbering.index[state]): numbering.pairs[s][choice] for state, choice in policy.items()}  # type: ignore[index]
    except (KeyError, TypeError):
        return _index_with_care(policy, numbering, where, notes)


def _index_with_care(policy: NamedPolicy, numbering: Numbering, where: str, notes: list[str]) -> MixedPolicy:
    """Index a policy state by state, which handles distributions and terminal states and can locate an error."""
    choices: dict[int, int | Distribution] = {}
    for state, choice in policy.items():
        s = numbering.state(state, where)
        if not numbering.options[s] and all(map(numbering.has_action, [choice] if isinstance(choice, str) else choice)):
            continue  # A learner's policy has an action even in terminal states.
        if isinstance(choice, str):
            choices[s] = numbering.pair(s, choice, f"{where}.{state}")
            continue
        row = shares(choice, f"{where}.{state}")
        mixed = row.over(tuple(numbering.pair(s, action, f"{where}.{state}") for action in choice))
        choices[s] = mixed if len(mixed.outcomes) > 1 else mixed.outcomes[0]
        if row.renormalized:
            notes.append(renormalized_note([f"{where}.{state}"]))
    return choices


def deterministic(policy: MixedPolicy, numbering: Numbering, where: str) -> dict[int, int]:
    """Return the policy as one pair for each state, or raise `InputError` if it mixes actions anywhere."""
    pure = {s: choice for s, choice in policy.items() if isinstance(choice, int)}
    if mixed := policy.keys() - pure.keys():
        raise InputError(f"{where}.{numbering.states[min(mixed)]}: this policy must be deterministic; name one action")
    return pure


def behaviour_of(mdp: Mdp, policy: Mapping[int, Any]) -> dict[int, int] | None:
    """Return the policy on the states that it reaches, by a fast path.

    Return None unless it is deterministic and has an action for every non-terminal state.
    """
    if len(policy) < mdp.numbering.choosers or set(map(type, policy.values())) != {int}:
        return None
    if mdp.is_large and 8 * len(policy) >= mdp.numbering.count:
        from rewardsmith.mdp.floats.choice_masks import PairMask

        taken = PairMask.of(mdp, {0: list(policy.values())}).reached()
        return dict(zip(taken.states.tolist(), taken.pairs.tolist()))
    fresh = policy.keys() & mdp.origins
    reached = set(fresh)
    while fresh and mdp.discount and len(reached) < len(policy):
        ahead = chain.from_iterable(map(mdp.successors.__getitem__, map(policy.__getitem__, fresh)))
        fresh = (policy.keys() & set(ahead)) - reached
        reached |= fresh
    return dict(policy) if len(reached) == len(policy) else {s: policy[s] for s in sorted(reached)}


def followed(mdp: Mdp, policy: MixedPolicy, where: str, must_end: bool) -> MixedPolicy:
    """Return the policy on the states that it reaches, or raise `InputError` if it leaves a choice open in one.

    With `must_end`, a policy that may never end is an error at discount 1.
    """
    if mdp.discount < 1 and (plain := behaviour_of(mdp, policy)) is not None:
        return plain
    options = mdp.numbering.options

    def pairs_in(s: int) -> Sequence[int]:
        choice = policy.get(s, options[s][0])
        return (choice,) if isinstance(choice, int) else choice.outcomes

    reached = mdp.reachable_states(pairs_in)
    for s in reached:
        if s not in policy and len(options[s]) > 1:
            raise InputError(
                f"{where}: it reaches '{mdp.numbering.states[s]}' but has no action there; "
                f"choose from {listing(mdp.numbering.pairs[s])}"
            )
    if must_end and mdp.discount == 1 and (loop := endless_loop(mdp, {s: pairs_in(s) for s in reached}, together=True)):
        raise InputError(f"{where}: it never ends ({loop}), so discount 1 gives it no value; lower the discount")
    return {s: policy.get(s, options[s][0]) for s in reached}
