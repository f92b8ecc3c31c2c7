"""Goals, `only`, loops and discount 1, against the brute force over all policies."""

import random
from contextlib import suppress
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import Oracle
from support import saved, with_floats

from rewardsmith import InputError, audit, design, repair, verify
from rewardsmith.testing import brute_force, problems

ONLY = ["goal", "goal", "only"]
CONVEX = ["equal", "range", "allowed", "optimal_for", "policy_order"]
of_any_class = st.tuples(st.booleans(), st.booleans())
goal_problems = of_any_class.flatmap(lambda flags: problems(ONLY, flags[0], loops=flags[1]))
loop_problems = st.booleans().flatmap(lambda finite: problems(CONVEX, finite, loops=True))


def random_reward(problem, rng):
    space = problem._space
    return space.reward([Fraction(rng.choice([-2, -1, -1, 0, 1])) for _ in range(space.size)]).to_dict()


@pytest.mark.parametrize("strategy", [goal_problems, loop_problems], ids=["only", "loops"])
@given(data=st.data(), floats=st.booleans())
def test_design_agrees_with_the_brute_force_and_both_checkers(strategy, data, floats):
    problem = data.draw(strategy)
    with with_floats(floats):
        result = design(problem)
    if result.status == "unknown":
        assert problem.task.within is not None
        return
    with suppress(InputError):  # Too many cases.
        assert result.status == brute_force(problem)
    assert verify(problem, saved(result))
    assert verify(problem, saved(result), plain=True)
    if result.reward is not None:
        oracle = Oracle(problem._normalized_dict())
        assert oracle.realizes(result.reward.to_dict())
        assert oracle.loops_lose(result.reward.to_dict())


@given(st.one_of(goal_problems, loop_problems), st.integers(0, 10**6), st.booleans())
def test_an_audit_gives_the_chances_and_loops_of_the_definitions(problem, seed, floats):
    oracle = Oracle(problem._normalized_dict())
    rng = random.Random(seed)
    for reward in [random_reward(problem, rng) for _ in range(3)]:
        with with_floats(floats):
            found = audit(problem, reward)
        assert found.realizes == oracle.realizes(reward)
        assert str(found)
        valueless = [oracle.has_no_values(world, oracle.table(reward)) for world in oracle.worlds]
        if not any(valueless):
            assert any("loops should lose" in note for note in found.notes) != oracle.loops_lose(reward)
        if oracle.goals:
            e = found.violations[0].environment if found.violations else 0
            world = oracle.worlds[e]
            assert found.best_chance == oracle.goals[world].best
            assert found.chance == (None if valueless[e] else oracle.chance(world, reward))
            means = [m for w in oracle.worlds for m in oracle.loop_means(w, oracle.optimal(w, reward), reward)]
            assert (found.loop is not None) == (any(valueless) or any(mean > 0 for mean in means))
            assert found.loop is None or any(valueless) or found.loop.reward in means


@given(st.one_of(goal_problems, loop_problems), st.integers(0, 10**6), st.sampled_from(["l1", "max"]))
def test_a_repair_realizes_the_task(problem, seed, norm):
    result = repair(problem, random_reward(problem, random.Random(seed)), norm=norm)
    assert result.status == design(problem).status
    if result.status != "unknown":
        assert verify(problem, saved(result))
        assert verify(problem, saved(result), plain=True)


@given(st.one_of(problems(ONLY + CONVEX), problems(ONLY + CONVEX, loops=True)))
def test_a_weight_works_just_inside_its_range_and_not_just_outside(problem):
    result = design(problem, ranges=True)
    if result.reward is None:
        return
    assert verify(problem, saved(result)) and verify(problem, saved(result), plain=True)
    oracle = Oracle(problem._normalized_dict())
    space = problem._space
    weights = list(space.locate(result.reward)[1])

    def works(j, x):
        reward = space.reward([*weights[:j], x, *weights[j + 1 :]]).to_dict()
        return space.domains[j].admits(x) and oracle.realizes(reward) and oracle.loops_lose(reward)

    for j, ends in enumerate(list(result.ranges.values())[:3]):
        for way, end in zip((-1, 1), ends):
            if end is None:
                assert works(j, weights[j] + way * 10**80)
            else:
                assert works(j, end + (weights[j] - end) / 10**9)
                assert not works(j, end) or not works(j, end + Fraction(way, 10**120))
