"""Goals with memory, against a brute force over all policies of a product that is built here from the definitions."""

from fractions import Fraction
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st
from staged_goals import TERMS, ByHand, any_features, any_goal, any_problem, any_world, by_brute_force
from support import saved, with_floats

from rewardsmith import Goal, InputError, Problem, RewardClass, audit, design, repair, to_machine, verify
from rewardsmith.testing import brute_force

seeds = st.integers(0, 10**6)


@settings(max_examples=2 * settings.default.max_examples)
@given(seeds, st.booleans())
def test_an_audit_has_the_verdict_and_the_chances_of_the_brute_force_on_the_product(seed, by_bounds):
    rng = Random(seed)
    world, goal, features = any_world(rng), any_goal(rng), any_features(rng)
    reward = {"weights": {key: rng.choice([-2, -1, 0, 1, 1]) for key in features}}
    with with_floats(by_bounds, chance_bounds_from=1 if by_bounds else 10**6):
        found = audit(Problem(world, goal, RewardClass("next_state", features)), reward)
    assert by_brute_force(world, goal, features, reward) in (None, (found.realizes, found.chance, found.best_chance))
    assert " @ " not in str(found)


@given(seeds)
def test_a_design_has_the_verdict_of_the_brute_force_on_the_product(seed):
    rng = Random(seed)
    world, goal, features = any_world(rng), Goal(stages=["a", "b"], avoid="c"), any_features(rng)
    by_hand = ByHand(world, goal)
    if sum(len(own) > 1 for own in by_hand.moves.values()) <= 5:
        result = design(Problem(world, goal, RewardClass("next_state", features)))
        assert result.status == brute_force(by_hand.problem(features))


@settings(max_examples=2 * settings.default.max_examples)
@given(seeds, st.booleans())
def test_both_checkers_accept_every_answer_and_judge_other_claims_alike(seed, by_bounds):
    rng = Random(seed)
    with with_floats(by_bounds, chance_bounds_from=1 if by_bounds else 10**6):
        try:
            problem = any_problem(rng)
        except InputError as error:
            assert "discount 1" in str(error)
            return
        space = problem._space
        other = space.reward([domain.closest(Fraction(rng.randint(-1, 1))) for domain in space.domains])
        result = repair(problem, other) if rng.random() < 0.2 else design(problem)
    problem = Problem.from_dict(problem.to_dict())
    if result.proof == "checked":
        assert verify(problem, saved(result)) and verify(problem, saved(result), plain=True)
    claim = {"status": "realizable", "reward": other.to_dict()}
    assert verify(problem, claim) == verify(problem, claim, plain=True)
    assert result.status != "unrealizable" or not verify(problem, claim)


@given(seeds)
def test_a_machine_is_judged_as_the_weights_that_it_was_made_from(seed):
    rng = Random(seed)
    worlds = [world := any_world(rng), *[any_world(rng, like=world)] * (rng.random() < 0.3)]
    problem = Problem(worlds, any_goal(rng, formulas=True), RewardClass(features=TERMS | {"step": 1}))
    reward = {"weights": {key: rng.choice([-1, 0, 0, 2]) for key in problem.reward.features}}
    machine = to_machine(problem, reward)
    by_weights, by_machine = audit(problem, reward), audit(problem, {"machine": machine.to_dict()})
    assert (by_machine.realizes, by_machine.chance) == (by_weights.realizes, by_weights.chance)
    claim = {"status": "realizable", "machine": machine.to_dict()}
    assert verify(problem, claim) == verify(problem, claim, plain=True) == by_weights.realizes
    designed = design(problem, memory=True)
    assert (
        designed.status != "unknown"
        or not by_weights
        or any(map(reward["weights"].get, ("progress", "step")))
        or problem.task.within
    )
    assert designed.status == "unknown" or verify(problem, saved(designed), plain=True)
