"""Audit, repair, objectives and dropped lines, against the definitions."""

from fractions import Fraction
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import Oracle, worth
from support import EXAMPLES, case, problem, saved

import rewardsmith
from rewardsmith import InputError, audit, design, repair, verify
from rewardsmith.bench.instances import workloads
from rewardsmith.testing import problems

START_GAP = ["equal", "range", "policy_order", "trajectory_order"]
GUESS = {"weights": {"both": -5, "hungry": 0, "thirsty": -3.75, "neither": 5}}


def small(kinds=START_GAP):
    either = st.one_of(problems(kinds), problems(kinds, finite=True))
    return either.filter(lambda each: each._space.size <= (6 if each.reward.values else 10))


def has_start_gap(given_problem):
    task = given_problem.task
    return not (isinstance(task, rewardsmith.Soap) and task.ignore_unreached and task.criterion == "equal")


def draw_reward(data, given_problem):
    space = given_problem._space
    weights = data.draw(st.lists(st.integers(-2, 2), min_size=space.size, max_size=space.size))
    return space.reward(list(map(Fraction, weights))).to_dict()


@given(problems(), st.data())
def test_audit_agrees_with_brute_force(given_problem, data):
    oracle = Oracle(given_problem.to_dict())
    reward = draw_reward(data, given_problem)
    found = audit(given_problem, reward)
    assert found.realizes == oracle.realizes(reward) == (not found.violations)
    if not isinstance(given_problem.task, rewardsmith.Soap):
        assert {each.line for each in found.violations} == {
            given_problem.task.order[i] for i in oracle.broken_lines(reward)
        }
        return
    fine = all(oracle.is_good(world, policy) for world in oracle.worlds for policy in oracle.optimal(world, reward))
    assert found.optimal_policies_acceptable == fine
    for each in found.violations:
        world = oracle.worlds[each.environment]
        whole = {s: next(iter(world.moves[s])) for s in world.live} | dict(each.policy)
        value, top = (worth(world.steps(policy), reward) for policy in (whole, oracle.optimal(world, reward)[0]))
        good = [worth(world.steps(policy), reward) for policy in world.policies() if oracle.is_good(world, policy)]
        assert each.deviations
        if each.kind == "unacceptable_optimal":
            assert (oracle.is_good(world, whole), value, each.gap) == (False, top, top - max(good))
        elif each.kind == "acceptable_suboptimal":
            assert value in good
            assert each.gap == top - value > 0
        else:
            assert not oracle.is_good(world, whole)
            assert each.gap >= 0
            assert value - each.gap in good


@given(st.one_of(problems(), problems(finite=True)), st.data())
def test_designed_and_repaired_rewards_pass_audit_and_need_no_more_repair(given_problem, data):
    designed = design(given_problem)
    repaired = repair(given_problem, draw_reward(data, given_problem))
    assert repaired.status == designed.status
    if designed.status == "realizable":
        assert audit(given_problem, designed).realizes
        assert audit(given_problem, saved(repaired)).realizes
        assert verify(given_problem, saved(repaired))
        again = repair(given_problem, repaired, margin=repaired.margin)
        assert (again.changes, again.reward) == ((), repaired.reward)


@given(small().filter(has_start_gap), st.sampled_from(["l1", "max"]), st.data())
def test_a_repair_is_as_near_as_an_independent_program_finds(given_problem, norm, data):
    oracle = Oracle(given_problem.to_dict())
    reward = draw_reward(data, given_problem)
    margin = Fraction(1, 4)
    result = repair(given_problem, reward, norm=norm, margin=margin)
    assert result.objective_value == oracle.least_distance(oracle.coordinates(reward), margin, norm)
    assert verify(given_problem, saved(result)) == (result.proof == "checked")
    assert result.reward is None or oracle.realizes(result.reward.to_dict(), margin)


@given(small().filter(has_start_gap))
def test_the_widest_margin_equals_an_independent_programs(given_problem):
    oracle = Oracle(given_problem.to_dict())
    if not oracle.realizable() or all(relation != ">" for _, relation in oracle.rows()):
        assert design(given_problem, objective="margin").objective_value is None
    elif (oracle.widest_margin() or 0) <= 0:
        with pytest.raises(InputError, match="scale them down"):
            design(given_problem, objective="margin")
    else:
        result = design(given_problem, objective="margin")
        assert result.objective_value == oracle.widest_margin()
        assert verify(given_problem, saved(result))


@given(small(["equal", "allowed", "optimal_for"]).filter(lambda each: each.reward.bounds is None))
def test_the_action_gap_is_met_exactly_and_is_never_below_a_plain_rewards(given_problem):
    result = design(given_problem, objective="action-gap")
    oracle = Oracle(given_problem.to_dict())
    if result.margin is not None:
        assert verify(given_problem, saved(result))
        assert least_action_gap(oracle, result.reward.to_dict()) == result.margin
        plain = design(given_problem).reward.to_dict()
        scale = 1 if given_problem.reward.values else max(map(abs, oracle.coordinates(plain)))
        assert least_action_gap(oracle, plain) / scale <= result.margin


def least_action_gap(oracle, reward):
    gaps = []
    for world in oracle.worlds:
        good = [policy for policy in world.policies() if oracle.is_good(world, policy)]
        used = {(s, each[s]) for each in good for s in world.reached(each)}
        start = world.start
        values = {}
        for s in world.moves:
            world.start = {s: 1}
            values[s] = max(worth(world.steps(policy), reward) for policy in world.policies())
        world.start = start
        for s, a in {(state, action) for state, _ in used for action in world.moves[state]} - used:
            ahead = sum(
                p * (worth({(s, a, t): 1}, reward) + world.discount * values[t]) for t, p in world.moves[s][a].items()
            )
            gaps.append(values[s] - ahead)
    return min(gaps)


@given(small(["policy_order", "trajectory_order"]))
def test_as_few_lines_are_dropped_as_can_be(given_problem):
    oracle = Oracle(given_problem.to_dict())
    result = design(given_problem, drop_conflicts=True)
    lines = range(len(given_problem.task.order))
    least = next(k for k in range(len(lines) + 1) if any(map(oracle.realizable, combinations(lines, k))))
    assert (len(result.dropped), result.optimal) == (least, True)
    assert set(oracle.broken_lines(result.reward.to_dict())) == set(result.dropped)
    assert verify(given_problem, saved(result))


def test_dropping_stops_at_the_time_limit_with_an_answer_not_called_least():
    document = workloads.paths(5, 400)
    document["task"]["order"] += [line.replace(">", "<") for line in document["task"]["order"][:150]]
    result = design(problem(document), drop_conflicts=True, time_limit=1)
    assert (result.status, result.optimal) == ("realizable", False)
    assert verify(problem(document), saved(result))


def test_sparse_is_the_least_norm_at_the_margin():
    result = design(problem("all-but-one-range"), objective="sparse", margin=2)
    oracle = Oracle(case("all-but-one-range"))
    assert result.objective_value == oracle.least_distance([0] * 4, 2, "l1")


def test_a_claim_of_a_wider_or_narrower_margin_is_rejected():
    given_problem = problem("all-but-one-range")
    result = saved(design(given_problem, objective="margin"))
    for factor in (Fraction(1, 2), 2):
        size = str(Fraction(result["margin"]) * factor)
        assert not verify(given_problem, result | {"margin": size, "objective_value": size})


@pytest.fixture(scope="module")
def hungry_thirsty():
    return rewardsmith.load(EXAMPLES / "hungry-thirsty.yaml")


def test_the_hungry_thirsty_example_is_the_known_case(hungry_thirsty):
    hard = rewardsmith.Problem(hungry_thirsty.environments[0], hungry_thirsty.task, hungry_thirsty.reward)
    assert hard.environments == problem("hungry-thirsty").environments
    assert audit(problem("hungry-thirsty"), design(hard)).realizes


def test_pinned_terms_stay_and_one_repair_serves_both_layouts(hungry_thirsty):
    assert audit(hungry_thirsty, GUESS).optimal_policies_acceptable is False
    result = repair(hungry_thirsty, GUESS, pin=["both", "neither"])
    assert {change.term for change in result.changes} <= {"hungry", "thirsty"}
    assert audit(hungry_thirsty, result).realizes


def test_pins_that_leave_no_repair_are_named_and_the_no_verifies_only_with_them(hungry_thirsty):
    result = repair(hungry_thirsty, GUESS, pin=list(GUESS["weights"]))
    assert "pinned" in str(result).splitlines()[0]
    assert verify(hungry_thirsty, saved(result))
    assert not verify(hungry_thirsty, saved(result) | {"pinned": None})


def test_bounds_by_name_keep_a_term_negative():
    document = case("hungry-thirsty")
    document["reward"]["bounds"] = {"neither": [None, -3]}
    assert design(problem(document)).reward.weights["neither"] <= -3


def test_a_reward_of_another_kind_is_audited_as_it_is_and_rewritten_for_repair():
    commute = rewardsmith.load(EXAMPLES / "commute.yaml")
    reward = {"of": "transition", "table": {"road": {"walk": {"work": 1}}}}
    assert audit(commute, reward).realizes
    assert repair(commute, reward).reward.table == {"home": 0, "road": 0, "work": 1}
    with pytest.raises(InputError, match="set the problem's `of` to state_action"):
        repair(commute, {"of": "state_action", "table": {"road": {"rest": 1}}})
