"""What a person would try first for a goal: rewards of the usual sizes and signs."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from rewardsmith.core.exact.domain import Domain
from rewardsmith.core.exact.rationals import ONE, ZERO, sign_of
from rewardsmith.rewards.unknowns import Weights
from rewardsmith.tasks.goals.reach_avoid import GoalRule
from rewardsmith.tasks.instance import Instance, R
from rewardsmith.tasks.specification import SpecificationRule

# Rewards for success, for failure and for any other step, in the order in which they are tried.
_USUAL = [(1, -1, 0), (1, -10, 0), (10, -10, -1), (1, -1000, 0), (10, -1000, -1)]
FEW_WEIGHTS = 12  # Weights. Up to this many are given natural signs, and are simplified one at a time.


def usual_tables(instance: Instance[SpecificationRule]) -> Iterator[Weights]:
    """Yield the usual rewards for success, failure and other steps, if the class is a table over next states."""
    rule = instance.rule
    space = rule.space
    if isinstance(rule, GoalRule) and space.on_arrival and not space.columns:
        specification = rule.specifications[0]
        arrivals = [key if space.of == "next_state" else key[1] for key in space.keys]
        for win, fall, step in (map(Fraction, each) for each in _USUAL):
            table = [win if t in specification.reach else fall if t in specification.avoid else step for t in arrivals]
            yield table if instance.admits(table) else scaled_to_fit(table, instance.domains)


def scaled_to_fit(weights: Weights, domains: Sequence[Domain]) -> Weights:
    """Return the largest multiple of the weights that no bound cuts off. Positive scaling keeps optimal policies."""
    limits = ((domain.high if x > 0 else domain.low, x) for x, domain in zip(weights, domains) if x)
    factor = min((limit / x for limit, x in limits if limit is not None), default=ONE)
    return [factor * x for x in weights] if factor > 0 else weights


def with_natural_signs(instance: Instance[R]) -> list[Instance[R]]:
    """Return a list of the instance with its weights held to natural signs, or an empty list if nothing narrows.

    A feature that occurs only on success must give a gain, and one that occurs only on failure, or on every step, must
    not. A reward for staying alive may work too, but only within a narrow band.
    """
    rule = instance.rule
    if not isinstance(rule, GoalRule) or not 0 < len(rule.space.columns) <= FEW_WEIGHTS:
        return []
    specification = rule.specifications[0]
    steps = (
        (pair, t)
        for pairs in specification.running({}).values()
        for pair in pairs
        for t in specification.mdp.successors[pair]
    )
    arrivals = {(rule.space.entry(pair, t), t in specification.reach, t in specification.avoid) for pair, t in steps}
    domains = []
    for domain, column in zip(instance.domains, rule.space.columns):
        paid = [(sign_of(column[entry]), wins, loses) for entry, wins, loses in arrivals if column[entry]]
        signs = {sign if wins else -sign if loses else None for sign, wins, loses in paid}
        if len(paid) == len(arrivals):
            signs = {-sign for sign, _, _ in paid}
        least = ONE if all(wins for _, wins, _ in paid) else ZERO
        narrower = domain.within(least if signs == {1} else None, ZERO if signs == {-1} else None)
        domains.append(domain if narrower.empty else narrower)
    return [instance.confined(domains)] if domains != instance.domains else []


def with_weight(weights: Weights, j: int, value: Fraction) -> list[Fraction]:
    """Return a copy of the weights in which weight j is `value`."""
    return [value if k == j else weight for k, weight in enumerate(weights)]
