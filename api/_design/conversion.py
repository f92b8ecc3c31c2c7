"""`convert` and `shape`: other rewards that give every policy the same value, or the same value less a constant."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from rewardsmith._formats.sections import FORMAT
from rewardsmith._problem import Problem, as_problem
from rewardsmith._result import RewardLike, as_reward
from rewardsmith.core.deadline import current
from rewardsmith.core.domain import FREE
from rewardsmith.core.errors import InputError, InternalError, listing, printable
from rewardsmith.core.linear import rank
from rewardsmith.core.names import keyword
from rewardsmith.core.numbers import ZERO, Number, brief
from rewardsmith.core.vector import Vector
from rewardsmith.solvers.exact import Exact
from rewardsmith.solvers.system import Feasible, Infeasible, Row, System
from rewardsmith.tasks.rewards import LEVELS, Reward, RewardClass, read_table
from rewardsmith.tasks.space import RewardSpace, Weights


@dataclass(frozen=True, kw_only=True)
class Conversion:
    """Either a `reward`, which may be `unique`; or the `conflict`: states and actions whose expected rewards clash."""

    reward: Reward | None
    unique: bool | None
    conflict: tuple[tuple[str, str], ...] = ()
    explanation: str = ""

    def to_dict(self) -> dict[str, Any]:
        if self.reward is not None:
            return {"format": FORMAT, "reward": self.reward.to_dict(), "unique": self.unique}
        conflict = [{"state": state, "action": action} for state, action in self.conflict]
        return {"format": FORMAT, "reward": None, "unique": None, "conflict": conflict, "explanation": self.explanation}

    def __str__(self) -> str:
        from rewardsmith._display import reward_lines

        return "\n".join(map(printable, [self.explanation, *(reward_lines(self.reward) if self.reward else ())]))


def convert(problem: Problem, reward: RewardLike, to: str) -> Conversion:
    """A reward of `to` with the same expected reward for each state and action, in each environment."""
    home = as_problem(problem)._space
    target = RewardSpace(home.mdps, RewardClass(keyword(to, "to", LEVELS)))
    source, weights = home.locate(as_reward(reward))
    found, layout = matching(target, source, weights), home.layout
    if isinstance(found, dict):
        pays = listing(f"{brief(pay)} for {layout.label(pair)}" for (_, pair), pay in found.items())
        conflict = dict.fromkeys((layout.states[layout.state_of[pair]], layout.action_of[pair]) for _, pair in found)
        story = f"No reward of {target.of} gives all of these expected rewards: {pays}."
        return Conversion(reward=None, unique=None, conflict=tuple(conflict), explanation=story)
    unique = rank([form.entries for form in _forms(target).values()]) == target.size
    story = f"{'This is the only' if unique else 'This is one of many'} reward{'' if unique else 's'} of {target.of}"
    return Conversion(
        reward=target.reward(found), unique=unique, explanation=f"{story} with the same expected rewards."
    )


def _forms(space: RewardSpace) -> dict[tuple[int, int], Vector]:
    return {(e, k): space.form(mdp, Vector({k: 1})) for e, mdp in enumerate(space.mdps) for k in range(len(mdp.moves))}


def matching(target: RewardSpace, source: RewardSpace, weights: Weights) -> Weights | dict[tuple[int, int], Fraction]:
    """Weights in `target` with the same expected rewards; or by environment and pair, some that none can match."""
    entries = source.entries(weights)
    pays = [list(source.pay(mdp, entries)) for mdp in source.mdps]

    def matches(trial: Sequence[Fraction]) -> bool:
        return [list(target.pay(mdp, target.entries(trial))) for mdp in target.mdps] == pays

    plain = pays[0] if target.of == "state_action" else target.imitation(source, entries)
    if target.features is None and matches(plain):
        return plain
    forms = _forms(target)
    wanted = [pays[e][pair] for e, pair in forms]
    rows = [
        Row({j: c * pay.denominator for j, c in form.entries.items()}, "=", pay.numerator * form.denominator)
        for form, pay in zip(forms.values(), wanted)
    ]
    system = System([FREE] * target.size, rows)
    match Exact().solve(system, current()):
        case Feasible(point) if matches(point):
            return point
        case Infeasible(multipliers) if multipliers and system.refuted_by(multipliers):
            return {key: pay for i, (key, pay) in enumerate(zip(forms, wanted)) if i in multipliers}
    raise InternalError("a conversion fails its check")


def shape(problem: Problem, reward: RewardLike, potential: Mapping[Any, Number]) -> Reward:
    """R(s, a, s') + discount * potential(s') - potential(s), which changes every policy's value by the same amount."""
    home = as_problem(problem)._space
    layout, discount = home.layout, home.mdps[0].discount
    if any(mdp.discount != discount for mdp in home.mdps):
        raise InputError("environments: shaping needs one discount for all")
    levels = {layout.state(key, "potential"): v for key, v in read_table(potential, ("states",), "potential").items()}
    if ending := [s for s, level in levels.items() if level and not layout.options[s]]:
        raise InputError(f"potential.{layout.states[ending[0]]}: the episode ends here, so the potential must be 0")
    source, weights = home.locate(as_reward(reward))
    target = RewardSpace(home.mdps, RewardClass("transition"))
    plain = target.imitation(source, source.entries(weights))
    steps = ((layout.index[state], layout.index[following]) for state, _, following in target.paths)
    return target.reward([r + discount * levels.get(t, ZERO) - levels.get(s, ZERO) for r, (s, t) in zip(plain, steps)])
