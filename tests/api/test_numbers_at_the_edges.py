"""A verdict depends on the numbers alone: not on how they print, their type, their scale or the command that asks."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.sparse import csr_array

import rewardsmith
from rewardsmith import Environment, Goal, InputError, Problem, RewardClass, Soap


def lake(**options):
    return rewardsmith.Environment.from_gymnasium("FrozenLake-v1", 0.99, **options)


def test_ranges_of_a_soap_at_discount_1_hold_only_weights_that_realize_it():
    world = Environment({"s": {"go": "end", "quit": "end", "wait": "s"}, "end": {}}, "s", 1)
    features = {"base": {"s": {"go": -1, "quit": -2, "wait": -10}}, "idle": {"s": {"quit": 1, "wait": 1}}}
    problem = Problem(world, Soap(allowed={"s": ["go"]}), RewardClass(features=features, bounds={"base": (1, 1)}))
    assert not rewardsmith.audit(problem, {"weights": {"base": 1, "idle": 5}}).realizes
    assert rewardsmith.design(problem, ranges=True).ranges["idle"][1] == 1


def test_numpy_print_options_change_no_verdict():
    problem = Problem(Environment({"s": {"a": "e", "b": "e"}, "e": {}}, "s", 0.9), Soap(allowed={"s": ["a"]}))
    reward = np.array([[1.0000000000001, 1.0], [0, 0]])
    assert rewardsmith.audit(problem, reward).realizes
    with np.printoptions(legacy="1.13"):
        assert rewardsmith.audit(problem, reward).realizes


def test_a_number_does_not_depend_on_how_numpy_prints():
    with np.printoptions(legacy="1.13"):
        assert Environment({"s": {"a": "s"}}, "s", np.float64(1 / 3)).discount == Fraction(1, 3)


@pytest.mark.skipif(np.finfo(np.longdouble).minexp >= -1022, reason="no extended floats here")
def test_a_long_double_below_float64_is_not_taken_for_an_exact_zero():
    n = 1100
    moves = csr_array((np.ones(2 * n - 2), (range(2 * n - 2), np.repeat(np.arange(1, n), 2))), shape=(2 * n, n))
    problem = Problem(Environment.from_arrays(moves, 0, 0.9), Soap(allowed=np.ones((n, 2), bool)))
    reward = np.zeros((n, 2), np.longdouble)
    reward[0, 0] = np.longdouble("1e-400")
    assert not rewardsmith.audit(problem, {"of": "state_action", "table": {"0": {"0": "1e-400"}}}).realizes
    assert not rewardsmith.audit(problem, reward).realizes


def test_a_sweep_gives_the_chance_that_an_audit_gives():
    rows = {"s": {"go": "e", "stay": "s"}, "e": {}}
    worlds = [Environment(rows, "s", 0.9), Environment(rows, "s", 1)]
    problem = Problem(worlds, Goal(["e"]), RewardClass(features={"step": 1}))
    reward = {"weights": {"step": 1}}
    assert (
        rewardsmith.sweep(problem, reward, {"step": [1]}).points[0].chance == rewardsmith.audit(problem, reward).chance
    )


def test_halving_the_bounds_of_a_table_changes_no_verdict():
    world = lake(desc=generate_random_map(8, 0.88, 3))
    for bounds in (["-1", "1"], ["-1/2", "1/2"]):
        problem = rewardsmith.Problem(
            world, rewardsmith.Goal("goal", "hole"), rewardsmith.RewardClass("next_state", bounds=bounds)
        )
        assert rewardsmith.design(problem, time_limit=40).status == "realizable"


def test_a_bare_assert_on_a_failed_audit_does_not_pass():
    assert not rewardsmith.audit(rewardsmith.Problem(lake(map_name="8x8"), rewardsmith.Goal("goal", "hole")), "native")
    assert rewardsmith.audit(rewardsmith.Problem(lake(), rewardsmith.Goal("goal", "hole")), "native")


def test_a_printed_answer_says_that_the_goal_cannot_be_reached():
    problem = rewardsmith.Problem(lake(desc=["SH", "HG"]), rewardsmith.Goal("goal", "hole"))
    assert "cannot be reached" in str(rewardsmith.design(problem))
    assert "cannot be reached" in str(rewardsmith.audit(problem, "native"))


@given(st.lists(st.integers(-4, 2), min_size=12, max_size=12), st.sampled_from(["soap", "goal"]))
def test_a_range_at_discount_1_ends_where_audits_begin_to_fail(numbers, kind):
    rows = {"s": {"go": "t", "quit": "pit", "wait": "s"}, "t": {"go": "end", "back": "s", "quit": "pit"}}
    numbers = iter(numbers)
    features = {key: {s: {a: next(numbers) for a in row} for s, row in rows.items()} for key in "xy"} | {"step": 1}
    task = Soap(allowed={"s": ["go"], "t": ["go"]}) if kind == "soap" else Goal(["end"])
    problem = Problem(Environment(rows | {"end": {}, "pit": {}}, "s", 1), task, RewardClass(features=features))
    result = rewardsmith.design(problem, ranges=True)
    assume(result.status == "realizable")
    weights = dict(result.reward.weights)
    for (key, ends), side in itertools.product(result.ranges.items(), (0, 1)):
        outward = Fraction(2 * side - 1, 10**6)
        end = weights[key] + 10**12 * outward if ends[side] is None else ends[side]
        assert ends[0] == ends[1] is not None or rewardsmith.audit(problem, {"weights": weights | {key: end - outward}})
        assert ends[side] is None or not rewardsmith.audit(problem, {"weights": weights | {key: end + outward}})


def test_a_long_double_keeps_the_digits_that_float64_lacks():
    problem = Problem(Environment({"s": {"a": "e", "b": "e"}, "e": {}}, "s", 0.9), Soap(allowed={"s": ["a"]}))
    reward = np.ones((2, 2), np.longdouble)
    reward[0, 0] += np.finfo(np.longdouble).eps * 16
    assert rewardsmith.audit(problem, reward)


@pytest.mark.parametrize("place", ["transitions", "start", "available"])
def test_a_masked_entry_of_a_model_is_refused(place):
    parts = {"transitions": np.eye(2)[:, None], "start": np.array([1.0, 0]), "available": np.ones((2, 1), bool)}
    parts[place] = np.ma.masked_equal(parts[place], 1)
    with pytest.raises(InputError, match=f"{place}: the array has masked entries"):
        Environment.from_arrays(discount=0.9, **parts)
