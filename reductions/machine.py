"""This module builds a reward machine for an equal SOAP, by a subset construction followed by greedy state merging.

The memory is the set of good policies that agree with the history so far, and the step that would empty it costs 1.
That realizes the SOAP unless some bad policy never empties it, and then no reward over histories does.
"""

from collections.abc import Iterable
from functools import cache

from rewardsmith.core import limits
from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.mdp.graph.enumerate_policies import permitted_behaviours
from rewardsmith.mdp.mdp import Mdp
from rewardsmith.proofs.certificates import Mimic, Twin
from rewardsmith.reductions.soap.selection import penalized
from rewardsmith.rewards.machine import RewardMachine
from rewardsmith.tasks.soap.soap import SoapRule

# For each memory and each state met with it before any penalty, the next memory after each unpenalized pair.
Table = list[dict[int, dict[int, int]]]


class OutOfReach(Exception):
    """No machine is built, and nothing is proved; the message says why."""


def impossibility(rule: SoapRule) -> Twin | Mimic | None:
    """Return a bad policy that no reward over histories can tell from the good ones, or None if there is none."""
    for e, good in enumerate(rule.sets):
        for key, policy in good.twins():
            return Twin(e, key, policy)
        if good.blend is not None:
            takers = _takers(rule)
            everyone = frozenset(good.listed)
            agree = cache(lambda keys, pair, takers=takers: keys & takers.get(pair, frozenset()) or None)
            for behaviour in permitted_behaviours(good.mdp, everyone, agree):
                if not good.accepts(behaviour):
                    return Mimic(e, behaviour)
    return None


def check_buildable(rule: SoapRule) -> None:
    """Raise OutOfReach if the good policies are not listed and the environments call for different actions."""
    if not rule.sets[0].listed and penalized(rule) is None:
        raise OutOfReach("the environments call for different actions, and no machine is built to tell them apart")


def machine_for(rule: SoapRule) -> RewardMachine:
    """Return a machine that realizes the SOAP, which must have no `impossibility`. This may raise OutOfReach."""
    mdps = [good.mdp for good in rule.sets]
    if (forbidden := penalized(rule)) is not None and all(good.blend is None for good in rule.sets):
        options = enumerate(mdps[0].numbering.options)
        return _completed(mdps, [{s: {pair: 0 for pair in pairs if pair not in forbidden} for s, pairs in options}])
    check_buildable(rule)
    return _completed(mdps, _merged(_agreement(rule)))


def _takers(rule: SoapRule) -> dict[int, frozenset[str]]:
    """Return, for each pair, the names of the good policies that take it."""
    takers: dict[int, set[str]] = {}
    for good in rule.sets:
        for key, behaviour in good.behaviours.items():
            for pair in behaviour.values():
                takers.setdefault(pair, set()).add(key)
    return {pair: frozenset(keys) for pair, keys in takers.items()}


def _agreement(rule: SoapRule) -> Table:
    """Return the table whose memories are the reachable sets of good policies that agree with the history."""
    takers = _takers(rule)
    everyone = frozenset(rule.sets[0].listed)
    numbers = {everyone: 0}
    table = Table([{}])
    for good in rule.sets:
        mdp = good.mdp
        order = [(everyone, s) for s in mdp.origins]
        seen = set(order)
        for keys, s in order:
            checkpoint()
            for pair in mdp.numbering.options[s]:
                if not (agreeing := keys & takers.get(pair, frozenset())):
                    continue
                if numbers.setdefault(agreeing, len(numbers)) == len(table):
                    table.append({})
                    if len(table) > limits.MEMORY_STATES:
                        raise OutOfReach(f"the machine needs more than the limit of {limits.MEMORY_STATES:,} memories")
                table[numbers[keys]].setdefault(s, {})[pair] = numbers[agreeing]
                fresh = [(agreeing, t) for t in mdp.successors[pair] if mdp.discount and (agreeing, t) not in seen]
                seen.update(fresh)
                order += fresh
    return table


def _merged(table: Table) -> Table:
    """Return the table after greedily merging memories that behave alike in the states where both occur."""
    leader = list(range(len(table)))
    kept = [0]

    def find(memory: int, moved: dict[int, int]) -> int:
        while (further := moved.get(memory, leader[memory])) != memory:
            memory = further
        return memory

    def try_merge(first: int, second: int) -> bool:
        moved: dict[int, int] = {}
        rows: dict[int, dict[int, dict[int, int]]] = {}
        waiting = [(first, second)]
        while waiting:
            low, high = sorted(find(memory, moved) for memory in waiting.pop())
            if low != high:
                ours = rows.get(low, table[low])
                theirs = rows.get(high, table[high])
                for s in ours.keys() & theirs.keys():
                    if ours[s].keys() != theirs[s].keys():
                        return False
                    waiting += [(following, theirs[s][pair]) for pair, following in ours[s].items()]
                moved[high] = low
                rows[low] = theirs | ours
        for high, low in moved.items():
            leader[high] = low
        for low, row in rows.items():
            table[low] = row
        return True

    for memory in range(1, len(table)):
        checkpoint()
        if leader[memory] == memory and not any(try_merge(other, memory) for other in kept):
            kept.append(memory)
    number = {memory: at for at, memory in enumerate(m for m in kept if leader[m] == m)}
    return [
        {s: {pair: number[find(following, {})] for pair, following in row.items()} for s, row in table[memory].items()}
        for memory in number
    ]


def _completed(mdps: Iterable[Mdp], table: Table) -> RewardMachine:
    """Return the machine for the table, with a reward of -1 on each pair that the table leaves out.

    After a penalty nothing more is at stake, so the memory stays, and a state that is new to it has reward 0.
    """
    steps: dict[str, dict[str, dict[str, object]]] = {f"m{memory}": {} for memory in range(len(table))}
    for mdp in mdps:
        numbering = mdp.numbering
        order = [(0, s) for s in mdp.origins]
        seen = set(order)
        for memory, s in order:
            checkpoint()
            free = table[memory].get(s, dict.fromkeys(numbering.options[s], memory))
            for pair in numbering.options[s]:
                following = free.get(pair, memory)
                step = {"next": f"m{following}", "reward": 0 if pair in free else -1}
                steps[f"m{memory}"].setdefault(numbering.states[s], {})[numbering.action_of[pair]] = step
                fresh = [(following, t) for t in mdp.successors[pair] if (following, t) not in seen]
                seen.update(fresh)
                order += fresh
    return RewardMachine("m0", steps)
