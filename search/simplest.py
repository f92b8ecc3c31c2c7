"""Weights for a goal that a person would write: small, whole, and with room around them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import product

from rewardsmith.core.deadline import TimeUp
from rewardsmith.core.numbers import ONE, ZERO, brief, sign_of
from rewardsmith.core.vector import Vector, primitive
from rewardsmith.mdp.optimal import optimal_pairs
from rewardsmith.proofs.checked import CheckedReward, check_reward
from rewardsmith.tasks.goal import GoalRule
from rewardsmith.tasks.model import Model, R
from rewardsmith.tasks.standards import OnlyRule
from rewardsmith.tasks.unknowns import Weights

_LADDER = [lead * 10**power for power in range(13) for lead in (1, 2, 5)]
_USUAL = [(1, -1, 0), (1, -10, 0), (10, -10, -1), (1, -1000, 0), (10, -1000, -1)]
_NUDGE = Fraction(1, 10)
_MOST_WEIGHTS = 12
_HUGE = 10_000
_CLIMBS = 300


def usual_tables(model: Model[OnlyRule]) -> Iterator[Weights]:
    """For a table that pays on arrival: so much for success, for failure and for any other step."""
    rule = model.rule
    space = rule.space
    if isinstance(rule, GoalRule) and space.on_arrival and not space.columns:
        standard = rule.standards[0]
        arrivals = [key if space.of == "next_state" else key[1] for key in space.keys]
        for win, fall, step in (map(Fraction, each) for each in _USUAL):
            yield [win if t in standard.reach else fall if t in standard.avoid else step for t in arrivals]


def with_natural_signs(model: Model[R]) -> list[Model[R]]:
    """The model, if that narrows it, where what comes only with success is a gain, and what comes only with failure
    or with every step is no gain. A reward for staying alive may work too, but only within a narrow band."""
    rule = model.rule
    if not isinstance(rule, GoalRule) or not 0 < len(rule.space.columns) <= _MOST_WEIGHTS:
        return []
    standard = rule.standards[0]
    steps = (
        (pair, t) for pairs in standard.running({}).values() for pair in pairs for t in standard.mdp.successors[pair]
    )
    arrivals = {(rule.space.entry(pair, t), t in standard.reach, t in standard.avoid) for pair, t in steps}
    domains = []
    for domain, column in zip(model.domains, rule.space.columns):
        paid = [(sign_of(column[entry]), wins, loses) for entry, wins, loses in arrivals if column[entry]]
        signs = {sign if wins else -sign if loses else None for sign, wins, loses in paid}
        if len(paid) == len(arrivals):
            signs = {-sign for sign, _, _ in paid}
        least = ONE if all(wins for _, wins, _ in paid) else ZERO
        narrower = domain.within(least if signs == {1} else None, ZERO if signs == {-1} else None)
        domains.append(domain if narrower.empty else narrower)
    return [model.confined(domains)] if domains != model.domains else []


def simplest(reward: CheckedReward, notes: list[str]) -> CheckedReward:
    """The reward itself, unless it has a few real weights."""
    model = reward.model
    if not 0 < len(model.space.feature_names) <= _MOST_WEIGHTS or model.finite:
        return reward
    search = _Simplifier(reward)
    with suppress(TimeUp):
        search.run()
    sizes = [abs(weight) for weight in search.best.weights if weight]
    if sizes and (spread := max(sizes) / min(sizes)) >= _HUGE:
        notes.append(
            f"only weights that differ hugely were found: the largest is {brief(round(spread))} times the least"
        )
    elif search.is_narrow:
        notes.append("a change of a tenth in some weight would break this reward; --ranges says how much room there is")
    return search.best


class _Simplifier:
    def __init__(self, reward: CheckedReward) -> None:
        self.best = reward
        self.is_narrow = False
        self._natural = [each for each in with_natural_signs(reward.model) if each.admits(reward.weights)]
        self._tried: dict[tuple[Fraction, ...], CheckedReward | None] = {}

    def _check(self, weights: Sequence[Fraction | int]) -> CheckedReward | None:
        if (key := tuple(map(Fraction, weights))) not in self._tried:
            self._tried[key] = check_reward(self.best.model, key)
        return self._tried[key]

    def _take(self, weights: Sequence[Fraction | int]) -> bool:
        is_natural = all(model.admits(list(map(Fraction, weights))) for model in self._natural)
        found = self._check(weights) if is_natural else None
        self.best = found or self.best
        return found is not None

    def _has_room(self, weights: Weights) -> bool:
        """Whether each weight may be a tenth larger or smaller, as far as the bounds let it."""
        model = self.best.model
        nudged = (_with(weights, j, x * (1 + way * _NUDGE)) for j, x in enumerate(weights) for way in (1, -1))
        return all(self._check(each) for each in nudged if model.admits(each))

    def run(self) -> None:
        if self._take([sign_of(x) for x in self.best.weights]) and self._has_room(self.best.weights):
            return
        for j in sorted(range(len(self.best.weights)), key=lambda j: abs(self.best.weights[j])):
            self._take(_with(self.best.weights, j, Fraction(0)))
        if not any(self._take(each) for each in _roundings(self.best.weights)):
            return
        for j in sorted(range(len(self.best.weights)), key=lambda j: -abs(self.best.weights[j])):
            self._shrink(j)
        roomy = (each for each in _neighbours(self.best.weights) if self._check(each) and self._has_room(each))
        self._take(next(roomy, self.best.weights))
        self.is_narrow = not self._has_room(self.best.weights)

    def _shrink(self, j: int) -> None:
        """By bisection on the ladder of round numbers."""
        sign = sign_of(self.best.weights[j])
        rungs = [rung for rung in _LADDER if rung < abs(self.best.weights[j])]
        while rungs:
            middle = len(rungs) // 2
            works = self._take(_with(self.best.weights, j, Fraction(sign * rungs[middle])))
            rungs = rungs[:middle] if works else rungs[middle + 1 :]


def _with(weights: Weights, j: int, value: Fraction) -> list[Fraction]:
    return [value if k == j else weight for k, weight in enumerate(weights)]


def _roundings(weights: Weights) -> Iterator[list[int]]:
    """Whole multiples, in which the least weight has ever more digits."""
    least = min((abs(weight) for weight in weights if weight), default=Fraction(1))
    for scale in (1, 2, 3, 5, 10, 30, 100, 1000, 10**6):
        yield [round(weight / least * scale) for weight in weights]
    whole = primitive(Vector.of(enumerate(weights)).entries)
    yield [whole.get(j, 0) for j in range(len(weights))]


def _neighbours(weights: Weights) -> Iterator[Weights]:
    """The weights, and then each of them a rung or two larger."""
    yield weights
    for skip in (0, 1):
        for j in sorted(range(len(weights)), key=lambda j: -abs(weights[j])):
            if weights[j] and (larger := [rung for rung in _LADDER if rung > abs(weights[j])][skip:]):
                yield _with(weights, j, Fraction(sign_of(weights[j]) * larger[0]))


def climbed(model: Model[OnlyRule]) -> CheckedReward | None:
    """For features: move one weight at a time along the ladder, for as long as the worst optimal policy's chance
    grows."""
    rule = model.rule
    if not isinstance(rule, GoalRule) or not rule.space.columns or any(mdp.is_endless for mdp in rule.mdps):
        return None

    def merit(weights: Weights) -> Fraction:
        choices = (optimal_pairs(mdp, rule.space.paid(e, weights), mdp.reachable) for e, mdp in enumerate(rule.mdps))
        return sum((min(own.least_chance(best), own.needed) for own, best in zip(rule.standards, choices)), Fraction(0))

    point: Weights = [domain.closest(Fraction(0)) for domain in model.domains]
    height = merit(point)
    enough = sum(standard.needed for standard in rule.standards)
    moves = list(product((1, 10, 100, 1000, 0), range(rule.space.size), (1, -1)))
    idle = 0
    for turn in range(_CLIMBS):
        size, j, sign = moves[turn % len(moves)]
        trial = _with(point, j, model.domains[j].closest(Fraction(sign * size)))
        if (found := merit(trial)) == enough and (reward := check_reward(model, trial)):
            return reward
        idle = 0 if found > height else idle + 1
        if found > height:
            point, height = trial, found
        if idle > len(moves):
            break
    return None
