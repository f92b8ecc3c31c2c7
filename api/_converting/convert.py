"""`convert` and `shape`: other rewards that give every policy the same value, or the same value less a constant."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rewardsmith._problem import Problem, as_problem
from rewardsmith._result import RewardLike, as_reward
from rewardsmith._text.result import reward_lines
from rewardsmith.core.errors import InputError, listing, printable
from rewardsmith.core.exact.rationals import ZERO, Number, brief
from rewardsmith.core.parsing import keyword
from rewardsmith.formats.schema import FORMAT
from rewardsmith.rewards.reward import LEVELS, Reward, RewardClass, read_table
from rewardsmith.rewards.space import RewardSpace
from rewardsmith.search.convert import is_determined, matching


@dataclass(frozen=True, kw_only=True)
class Conversion:
    """A conversion is what `convert` found.

    It has either a `reward`, which may be `unique`, or a `conflict`: states and actions whose expected rewards clash.
    """

    reward: Reward | None
    unique: bool | None
    conflict: tuple[tuple[str, str], ...] = ()
    explanation: str = ""

    def to_dict(self) -> dict[str, Any]:
        """Return the conversion as `convert --json` prints it."""
        if self.reward is not None:
            return {"format": FORMAT, "reward": self.reward.to_dict(), "unique": self.unique}
        conflict = [{"state": state, "action": action} for state, action in self.conflict]
        return {"format": FORMAT, "reward": None, "unique": None, "conflict": conflict, "explanation": self.explanation}

    def __str__(self) -> str:
        return "\n".join(map(printable, [self.explanation, *(reward_lines(self.reward) if self.reward else ())]))


def convert(problem: Problem, reward: RewardLike, to: str) -> Conversion:
    """Find a reward of `to` with the same expected reward for each state and action, in each environment."""
    home = as_problem(problem)._space
    target = RewardSpace(home.mdps, RewardClass(keyword(to, "to", LEVELS)))
    source, weights = home.locate(as_reward(reward))
    found = matching(target, source, weights)
    numbering = home.numbering
    if isinstance(found, dict):
        pays = listing(f"{brief(pay)} for {numbering.label(pair)}" for (_, pair), pay in found.items())
        conflict = dict.fromkeys(
            (numbering.states[numbering.state_of[pair]], numbering.action_of[pair]) for _, pair in found
        )
        story = f"No reward of {target.of} gives all of these expected rewards: {pays}."
        return Conversion(reward=None, unique=None, conflict=tuple(conflict), explanation=story)
    unique = is_determined(target)
    story = f"This is {'the only reward' if unique else 'one of many rewards'} of {target.of}"
    return Conversion(
        reward=target.reward(found), unique=unique, explanation=f"{story} with the same expected rewards."
    )


def shape(problem: Problem, reward: RewardLike, potential: Mapping[Any, Number]) -> Reward:
    """Return the reward R(s, a, s') + discount * potential(s') - potential(s).

    This is potential-based shaping, which changes every policy's value by the same amount.
    """
    home = as_problem(problem)._space
    numbering = home.numbering
    discount = home.mdps[0].discount
    if any(mdp.discount != discount for mdp in home.mdps):
        raise InputError("environments: shaping needs one discount for all")
    levels = {
        numbering.state(key, "potential"): v for key, v in read_table(potential, ("states",), "potential").items()
    }
    if ending := [s for s, level in levels.items() if level and not numbering.options[s]]:
        raise InputError(f"potential.{numbering.states[ending[0]]}: the episode ends here, so the potential must be 0")
    source, weights = home.locate(as_reward(reward))
    target = RewardSpace(home.mdps, RewardClass("transition"))
    plain = target.imitation(source, source.entries(weights))
    steps = ((numbering.index[state], numbering.index[following]) for state, _, following in target.paths)
    return target.reward([r + discount * levels.get(t, ZERO) - levels.get(s, ZERO) for r, (s, t) in zip(plain, steps)])
