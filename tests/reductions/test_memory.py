from itertools import product

import pytest
from hypothesis import given
from oracle import Oracle, World, worth
from support import case, problem, saved

import rewardsmith
from rewardsmith import InputError, design, verify
from rewardsmith.core import limits
from rewardsmith.testing import problems


def joint(world, machine):
    """The product, built apart from the product code, and its reward."""
    moves = {}
    table = {}
    order = [(machine["start"], s) for s in world.start]
    for memory, s in order:
        steps = machine["steps"][memory][s] if world.moves[s] else {}
        moves[memory, s] = {a: {(steps[a]["next"], t): p for t, p in row.items()} for a, row in world.moves[s].items()}
        table[memory, s] = {a: step["reward"] for a, step in steps.items()}
        order += [node for node in {t: 0 for row in moves[memory, s].values() for t in row} if node not in order]
    start = {(machine["start"], s): p for s, p in world.start.items()}
    return World({"discount": world.discount, "start": start, "transitions": moves}), {
        "of": "state_action",
        "table": table,
    }


def realizes_by_brute_force(oracle, machine):
    for world in oracle.worlds:
        product_world, reward = joint(world, machine)
        assert all(int(r) <= 0 for row in reward["table"].values() for r in row.values())  # So no policy gets above 0.
        for policy in world.policies():
            value = worth(product_world.steps({node: policy[node[1]] for node in product_world.live}), reward)
            if (value == 0) != oracle.is_good(world, policy):
                return False
    return True


def has_mimic(oracle, world):
    good = [policy for policy in world.policies() if oracle.is_good(world, policy)]

    def mimics(policy):
        order = [(s, good) for s in world.start if world.moves[s]]
        for s, agreeing in order:
            if not (rest := [each for each in agreeing if each[s] == policy[s]]):
                return False
            order += [
                (t, rest)
                for t in world.moves[s][policy[s]]
                if world.discount and world.moves[t] and (t, rest) not in order
            ]
        return True

    return any(policy not in good and mimics(policy) for policy in world.policies())


@pytest.mark.parametrize(("name", "memories"), [("xor-equal", 3), ("all-but-one-equal", 4), ("same-direction", 5)])
def test_what_no_markov_reward_realizes_a_machine_does(name, memories):
    result = saved(design(problem(name), memory=True))
    assert "reward" not in result
    assert len(result["machine"]["steps"]) <= memories
    assert realizes_by_brute_force(Oracle(case(name)), result["machine"])
    assert verify(problem(name), result)


@given(problems(["equal", "allowed"]))
def test_memory_helps_unless_a_bad_policy_has_only_good_histories(given_problem):
    oracle = Oracle(given_problem.to_dict())
    result = design(given_problem, memory=True)
    assert result.status == (
        "unrealizable" if any(has_mimic(oracle, world) for world in oracle.worlds) else "realizable"
    )
    assert (result.reward is not None) == oracle.realizable()
    assert result.machine is None or realizes_by_brute_force(oracle, result.machine.to_dict())
    assert verify(given_problem, saved(result))
    advice = str(design(given_problem))
    assert "A reward with `of:" in advice or ("--memory" in advice) == (result.machine is not None)


def test_xor_across_states_that_no_episode_both_visits_is_proved_impossible():
    document = case("xor-equal")
    document["environment"] |= {
        "start": {"s0": "1/2", "s1": "1/2"},
        "transitions": {s: {"a1": s, "a2": s} for s in ("s0", "s1")},
    }
    result = saved(design(problem(document), memory=True))
    assert (result["status"], result["certificate"]["kind"]) == ("unrealizable", "mimic")
    assert verify(problem(document), result)
    assert not verify(problem("xor-equal"), result)


def test_a_machine_with_any_reward_changed_the_wrong_way_is_rejected():
    result = saved(design(problem("xor-equal"), memory=True))
    for memory, state, action in product(["m1", "m2"], ["s1"], ["a1", "a2"]):
        step = result["machine"]["steps"][memory][state][action]
        before = step["reward"]
        step["reward"] = "-1" if step["reward"] == "0" else "1"
        assert not verify(problem("xor-equal"), result)
        step["reward"] = before


@pytest.mark.parametrize(("allowed", "holds"), [(["a"], True), (["a", "b"], False), (["b"], False)])
def test_a_machine_may_leave_policies_with_memory_optimal_too(allowed, holds):
    environment = {"discount": 0.5, "start": "s", "transitions": {"s": {"a": "s", "b": "s"}}}
    free = {"next": "m1", "reward": 0}
    costly = {"next": "m1", "reward": -1}
    machine = {"start": "m0", "steps": {"m0": {"s": {"a": free, "b": costly}}, "m1": {"s": {"a": free, "b": free}}}}
    soap = problem({"environment": environment, "task": {"type": "soap", "allowed": {"s": allowed}}})
    assert verify(soap, {"status": "realizable", "machine": machine}) == holds


def test_the_product_is_an_ordinary_environment():
    given_problem = problem("xor-equal")
    environment = rewardsmith.with_memory(given_problem.environments[0], design(given_problem, memory=True).machine)
    assert environment.start == {"m0|s0": 1}
    assert design(rewardsmith.Problem(environment, rewardsmith.Soap(optimal_for="native"))).status == "realizable"


def test_names_cannot_become_dot_syntax():
    machine = rewardsmith.RewardMachine('m"]', {'m"]': {"s\\": {'a"; x -> y\n': {"next": 'm"]', "reward": 1}}}})
    assert r'n0 -> n0 [label="a\"; x -> y\\n in s\\: 1"];' in machine.to_dot()


def test_a_machine_past_the_cap_is_unknown(monkeypatch):
    monkeypatch.setattr(limits, "MEMORY_STATES", 2)
    assert "limit of 2 memories" in design(problem("xor-equal"), memory=True).reason


@pytest.mark.parametrize("name", ["xor-range", "xor-policy-order"])
def test_other_tasks_are_not_covered(name):
    with pytest.raises(InputError, match="--memory covers only"):
        design(problem(name), memory=True)
