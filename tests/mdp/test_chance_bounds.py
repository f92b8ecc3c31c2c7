"""The algorithms on arrays and the bounds on chances, against their exact counterparts on worlds of some size."""

from fractions import Fraction
from random import Random

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from samples import sparse_world

from rewardsmith.core.exact.float_backed import rounded
from rewardsmith.mdp.floats.array_graph import ArrayGraph
from rewardsmith.mdp.floats.chance_bounds import chances_within, from_start, greatest_chances, least_chances
from rewardsmith.mdp.floats.choice_masks import PairMask
from rewardsmith.mdp.floats.close_bounds import Optimizer
from rewardsmith.mdp.graph.qualitative import followed_from, prob0_e, prob1_e, prob_greater0_e
from rewardsmith.mdp.mdp import undiscounted
from rewardsmith.mdp.values.policy_iteration import optimal_pairs
from rewardsmith.mdp.values.reachability import best_chances, chance_within, worst_chances

seeds = st.integers(0, 10**6)


def arena(seed):
    """A world at discount 1, some pairs as choices and as flags, and targets as a set and as flags."""
    rng = Random(seed)
    world = sparse_world(rng)._mdp.derived(undiscounted)
    targets = set(rng.sample(range(world.numbering.count), 2))
    options = enumerate(world.numbering.options)
    choices = {s: rng.sample(own, rng.randint(1, len(own))) for s, own in options if own and s not in targets}
    flags = world.derived(ArrayGraph).flags(np.array(sorted(targets)))
    return world, choices, PairMask.of(world, choices).flags, targets, flags


def as_sets(choices):
    return {s: set(pairs) for s, pairs in choices.items()}


@given(seeds)
def test_the_graph_algorithms_on_arrays_agree_with_those_on_lists(seed):
    world, choices, pairs, targets, flags = arena(seed)
    graph = world.derived(ArrayGraph)
    able = prob_greater0_e(world, choices, targets.__contains__)
    assert {*np.flatnonzero(graph.prob_greater0_e(pairs, flags))} == {*able, *targets}
    heading = PairMask(world, graph.toward(pairs, flags))
    assert prob_greater0_e(world, heading, targets.__contains__).keys() == able.keys()
    assert as_sets(PairMask(world, graph.prob0_e(pairs))) == as_sets(prob0_e(world, choices))
    sure = prob1_e(world, choices, targets.__contains__)
    assert as_sets(PairMask(world, graph.prob1_e(pairs, flags))) == as_sets(sure)


@given(seeds)
def test_a_pair_is_in_an_end_component_if_a_run_can_surely_come_back_to_take_it_again(seed):
    world, choices, pairs, _, _ = arena(seed)
    inner, standing_for = world.derived(ArrayGraph).end_components(pairs)
    for s, own in choices.items():
        returning = prob1_e(world, {t: others for t, others in choices.items() if t != s}, s.__eq__)
        for pair in own:
            assert inner[pair] == all(t == s or t in returning for t in world.successors[pair])
        component = followed_from(world, PairMask(world, inner), [s])
        assert {*np.flatnonzero(standing_for == standing_for[s])} == {*component}


@given(seeds, st.booleans())
def test_the_bounds_hold_the_exact_chances_and_tell_where_they_are_0_or_1(seed, best):
    world, choices, pairs, targets, flags = arena(seed)
    bounds = (greatest_chances if best else least_chances)(world, pairs, flags)
    exact = (best_chances if best else worst_chances)(world, choices, targets.__contains__)
    for s in choices:
        chance = exact.values.at(s)
        assert Fraction(bounds.low[s]) <= chance <= Fraction(bounds.high[s])
        assert (bounds.never[s], bounds.surely[s]) == (chance == 0, chance == 1)
    low, high = from_start(world, bounds)
    assert low <= exact.from_start <= high
    attained = best_chances(world, PairMask(world, bounds.policy), targets.__contains__).from_start
    assert low <= attained <= high


@given(seeds, st.booleans(), st.integers(0, 30))
def test_the_bounds_within_some_steps_are_close_and_meet_at_0_and_1(seed, best, steps):
    world, choices, pairs, targets, flags = arena(seed)
    low, high = from_start(world, chances_within(world, pairs, flags, steps, best))
    exact, _ = chance_within(world, choices, targets.__contains__, steps, best)
    assert low <= exact <= high < low + Fraction(1, 10**12)
    assert (low == high) == (exact in (0, 1))


@given(seeds)
def test_every_pair_that_is_optimal_between_two_rewards_is_possible(seed):
    rng = Random(seed)
    mdp = sparse_world(rng)._mdp
    one = [Fraction(rng.randint(-9, 9)) for _ in range(mdp.numbering.size)]
    other = [x + rng.choice([0, 0, rng.randint(-9, 9)]) for x in one]
    possible = mdp.derived(Optimizer).possible_between(rounded(one).approximation, rounded(other).approximation)
    for tenths in range(11):
        blend = [x + (y - x) * tenths / 10 for x, y in zip(one, other)]
        assert all(possible[pairs].all() for pairs in optimal_pairs(mdp, blend, mdp.reachable).values())
