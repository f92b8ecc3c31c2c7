"""Reach-avoid goals, which say what should happen and not which policy does it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import chain, islice
from typing import Any

from rewardsmith.core import limits
from rewardsmith.core.errors import InputError, unknown
from rewardsmith.core.exact.rationals import ONE, ZERO, Number, brief, exact, whole
from rewardsmith.core.parsing import keyword, name, names
from rewardsmith.mdp.graph.qualitative import followed_from, path_to, prob0_e, prob1_e, prob_greater0_e, single
from rewardsmith.mdp.indexing import Choices, Numbering, Policy
from rewardsmith.mdp.mdp import Mdp, undiscounted
from rewardsmith.mdp.values.reachability import Chances, best_chances, chance_within, worst_chances
from rewardsmith.mdp.values.total_reward import best_totals, likely_best
from rewardsmith.rewards.labels import Vocabulary
from rewardsmith.tasks.specification import Specification, SpecificationRule, has_value
from rewardsmith.tasks.task import Setting, Task

Place = str | tuple[str, ...]  # A label, or states.

_ENDING_TRIES = 5_000  # Behaviours and dead ends to try, at most, in search of an acceptable policy that ends.
_EXACT_PACE = 500  # States. Up to this many, `near_fastest` is exact even if the goal does not ask for speed.


@dataclass(frozen=True, init=False)
class Goal(Task):
    """Reach some states without first being in others. `reach` and `avoid` are labels, or lists of states.

    A policy is acceptable if its chance of that is the best there is, or at least `chance`. With `prefer="fastest"` it
    must also take the fewest steps on average. With `within`, only success in so many steps counts. A reward realizes
    the goal if every optimal policy is acceptable.
    """

    reach: Place
    avoid: Place | None
    chance: Fraction | None
    prefer: str | None
    within: int | None
    _weighs_endless_policies = True

    def __init__(
        self,
        reach: str | Iterable[Any],
        avoid: str | Iterable[Any] | None = None,
        *,
        chance: Number | None = None,
        prefer: str | None = None,
        within: int | str | None = None,
    ) -> None:
        least = None if chance is None else exact(chance, "task.chance")
        steps = None if within is None else whole(within, "task.within")
        if least is not None and not 0 <= least <= 1:
            raise InputError(f"task.chance: must be between 0 and 1, as in 0.9, not {brief(least)}")
        if prefer is not None and least is not None:
            raise InputError("task.prefer: `fastest` is among the policies with the best chance; leave `chance` out")
        if steps is not None and least is None:
            raise InputError("task.within: this needs a `chance`, as in chance: 0.9")
        if steps is not None and not 0 <= steps <= limits.GOAL_STEPS:
            raise InputError(f"task.within: must be from 0 to the limit of {limits.GOAL_STEPS:,} steps")
        vars(self).update(
            reach=_place(reach, "task.reach"),
            avoid=None if avoid is None else _place(avoid, "task.avoid"),
            chance=least,
            prefer=None if prefer is None else keyword(prefer, "task.prefer", ("fastest",)),
            within=steps,
        )

    def _rule(self, setting: Setting) -> "GoalRule":
        return GoalRule(setting, self)

    @property
    def _words(self) -> set[str]:
        return {place for place in (self.reach, self.avoid) if isinstance(place, str)}


def _place(given: object, where: str) -> Place:
    return name(given, where) if isinstance(given, str | int) else names(given, where)


def _states(place: Place, vocabulary: Vocabulary, numbering: Numbering, where: str) -> frozenset[int]:
    """Return the indices of a place's states. A single name is read as a label, or else as a state."""
    if isinstance(place, str) and place not in vocabulary.labels and place not in numbering.index:
        raise unknown(where, "label", place, vocabulary.labels or numbering.states)
    states = vocabulary.labels.get(place, (place,)) if isinstance(place, str) else place
    return frozenset(numbering.state(state, where) for state in states)


class GoalRule(SpecificationRule):
    """A `Goal` by index, with one specification for each environment."""

    def __init__(self, setting: Setting, task: Goal) -> None:
        self.space = setting.space
        self.task = task
        self._specifications: list[GoalSpecification] = []
        if isinstance(setting.at_home, GoalRule):
            self._specifications = setting.at_home.specifications
            return
        for mdp, vocabulary in zip(self.mdps, setting.home.vocabularies):
            reach = _states(task.reach, vocabulary, self.numbering, "task.reach")
            avoid = _states(task.avoid or (), vocabulary, self.numbering, "task.avoid")
            self._specifications.append(GoalSpecification(mdp, reach, avoid, task))
            self._specifications[-1].require_an_ending()
            if avoid and avoid <= reach:
                setting.home.notes.append("every state to avoid is also one to reach, and so counts as reached")
            if not self._specifications[-1].is_possible:
                place = f" in environment {len(self._specifications)}" if len(self.mdps) > 1 else ""
                so = "" if task.chance else ", so every policy is as good as any"
                setting.home.notes.append(f"the goal cannot be reached{place}{so}")

    @property
    def specifications(self) -> list["GoalSpecification"]:
        return self._specifications


class GoalSpecification(Specification):
    """A goal in one environment. Probabilities are not discounted, so they come from `world`, the MDP at discount 1."""

    def __init__(self, mdp: Mdp, reach: frozenset[int], avoid: frozenset[int], task: Goal) -> None:
        super().__init__(mdp)
        self.world = mdp.derived(undiscounted)
        self.reach = reach
        self.avoid = avoid
        self.task = task
        self._worst: tuple[Choices, Chances] | None = None

    def running(self, choices: Choices) -> dict[int, Sequence[int]]:
        """Return the choices in the states that a run can be in before it has succeeded or failed."""
        options = self.mdp.numbering.options

        def open_in(s: int) -> Sequence[int]:
            return () if s in self.reach or s in self.avoid else choices.get(s, options[s])

        return {s: pairs for s in self.world.reachable_states(open_in) if (pairs := open_in(s))}

    @property
    def is_possible(self) -> bool:
        """Whether some policy succeeds with a probability above 0, given enough steps."""
        options = self.mdp.numbering.options
        arrivals = (t for s in self.running({}) for pair in options[s] for t in self.mdp.successors[pair])
        return not self.reach.isdisjoint(chain(self.mdp.origins, arrivals))

    @cached_property
    def best(self) -> Chances:
        """The maximum probabilities of success, with no limit on the steps."""
        return best_chances(self.world, self.running({}), self.reach.__contains__)

    def worst(self, choices: Choices) -> Chances:
        """Return the minimum probabilities of success among the choices, with no limit on the steps.

        The last answer is cached, since a verdict and its witness both ask for it.
        """
        running = self.running(choices)
        if self._worst is None or self._worst[0] != running:
            self._worst = running, worst_chances(self.world, running, self.reach.__contains__)
        return self._worst[1]

    def chance_within(self, choices: Choices, steps: int, best: bool = False) -> tuple[Fraction, list[Policy]]:
        """Return the worst or `best` probability of success within `steps`, and the policies of a few steps."""
        chance, policies = chance_within(self.world, self.running(choices), self.reach.__contains__, steps, best)
        return chance, list(policies.values())[::-1]

    @cached_property
    def best_chance(self) -> Fraction:
        steps = self.task.within
        return self.best.from_start if steps is None else self.chance_within({}, steps, best=True)[0]

    def least_chance(self, choices: Choices) -> Fraction:
        """Return the minimum probability of success among the choices, within the goal's step limit if it has one."""
        if (steps := self.task.within) is not None:
            return self.chance_within(choices, steps)[0]
        return self.best_chance if self.keeps_the_best(choices) else self.worst(choices).from_start

    def keeps_the_best(self, choices: Choices) -> bool:
        """Return whether every policy among the choices has the maximum probability of success, in the long run.

        That is so if it takes only value-preserving pairs, and cannot stay for ever where success is still possible.
        """
        hopeful = {s: pairs for s, pairs in self.running(choices).items() if s in self.value_preserving}
        return all({*pairs} <= {*self.value_preserving[s]} for s, pairs in hopeful.items()) and not prob0_e(
            self.world, hopeful
        )

    @property
    def needed(self) -> Fraction:
        """The probability of success that an acceptable policy must have."""
        return self.best_chance if self.task.chance is None else self.task.chance

    @cached_property
    def value_preserving(self) -> dict[int, list[int]]:
        """The pairs that preserve the maximum probability of success, in the states where it is above 0.

        The first pairs of the states make a policy that surely leaves those states.
        """
        values = self.best.values
        hopeful = {s: pairs for s, pairs in self.running({}).items() if values.numerators[s]}
        kept = {s: [k for k in own if len(own) == 1 or not values.shortfall(k, ZERO)[0]] for s, own in hopeful.items()}
        return {
            s: [first, *(k for k in kept[s] if k != first)] for s, first in prob_greater0_e(self.world, kept).items()
        }

    @cached_property
    def fastest(self) -> dict[int, list[int]]:
        """The value-preserving pairs that minimize the expected steps until a run succeeds or no longer can."""
        cost = [-ONE] * self.mdp.numbering.size
        steps, _ = best_totals(self.world, cost, self.value_preserving)
        return {
            s: [k for k in pairs if not steps.shortfall(k, cost[k])[0]] for s, pairs in self.value_preserving.items()
        }

    @cached_property
    def near_fastest(self) -> Choices:
        """The `fastest` pairs, or a stand-in where those are expensive and the goal does not ask for them.

        The stand-in is one policy with the maximum probability of success that seems fastest in floats.
        """
        if self.task.prefer or len(self.value_preserving) <= _EXACT_PACE:
            return self.fastest
        return single(likely_best(self.world, [-ONE] * self.mdp.numbering.size, self.value_preserving))

    def fails(self, choices: Choices) -> bool:
        if self.task.prefer:
            return self._slower_policy(choices) is not None
        return (
            not self.keeps_the_best(choices) if self.task.chance is None else self.least_chance(choices) < self.needed
        )

    def _slower_policy(self, choices: Choices) -> Policy | None:
        """Return a path among the choices whose last pair is not `fastest`, or None if there is none."""
        running = {s: pairs for s, pairs in self.running(choices).items() if s in self.fastest}
        came_by = followed_from(self.world, running, self.world.origins)
        slow = (pair for s in came_by for pair in running.get(s, ()) if pair not in self.fastest[s])
        return None if (pair := next(slow, None)) is None else path_to(self.world, came_by, pair)

    def counterexample(self, choices: Choices) -> Policy | None:
        usual = {s: pairs[0] for s, pairs in choices.items()}
        if self.task.prefer:
            return None if (path := self._slower_policy(choices)) is None else usual | dict(path)
        if self.task.within is None:
            worst = self.worst(choices)
            return usual | worst.policy if worst.from_start < self.needed else None
        chance, policies = self.chance_within(choices, self.task.within)
        suspects = (usual | dict(policy) for policy in [*policies, self.worst(choices).policy] if chance < self.needed)
        return next((policy for policy in suspects if not self.is_safe(policy)), None)

    def could_accept(self, choices: Choices) -> bool:
        if self.task.within is not None:
            return self.chance_within(choices, self.task.within, best=True)[0] >= self.needed
        running = self.running(choices)
        if self.task.prefer:
            forced = {s: pairs for s, pairs in running.items() if s in self.fastest and len(pairs) == 1}
            reached = followed_from(self.world, forced, self.world.origins)
            return all(forced[s][0] in self.fastest[s] for s in reached if s in forced)
        return best_chances(self.world, running, self.reach.__contains__).from_start >= self.needed

    def exemplars(self) -> Iterator[Policy]:
        usual = {s: pairs[0] for s, pairs in self.mdp.reachable.items()}
        yield self._ending(self.near_fastest) or usual
        for policy in self.chance_within({}, self.task.within, best=True)[1] if self.task.within else ():
            yield usual | dict(policy)
        if self.mdp.is_endless:
            viable = self.running(self.mdp.reachable)
            yield (
                self._ending(self.value_preserving)
                or usual | best_chances(self.world, viable, self.reach.__contains__).policy
            )

    def _ending(self, wanted: Choices) -> Policy | None:
        """Return a policy that takes the wanted pairs where there are any, or None if none will do.

        At discount 1 it must also end the episode, whether or not the goal is reached.
        """
        choices = {s: wanted.get(s, pairs) for s, pairs in self.world.reachable.items()}
        if self.mdp.is_endless:
            choices = dict(prob1_e(self.world, choices))
        is_whole = all(s in choices for s in self.world.origins if s in self.world.reachable)
        return {s: pairs[0] for s, pairs in choices.items()} if is_whole else None

    def require_an_ending(self) -> None:
        """Raise `InputError` if a bounded search shows that, at discount 1, no acceptable policy ends the episode."""
        if not self.mdp.is_endless or self.best_chance < self.needed:
            return
        if any(has_value(self.mdp, self.mdp.behaviour(each)) and self.is_safe(each) for each in self.exemplars()):
            return
        tried = list(islice(self.safe_behaviours(), _ENDING_TRIES))
        if len(tried) < _ENDING_TRIES and all(behaviour is None for behaviour in tried):
            raise InputError(
                "environment.discount: no acceptable policy ends the episode, so discount 1 gives none a value; "
                "use a discount below 1"
            )
