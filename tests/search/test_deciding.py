import random
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import Oracle
from support import EXPECTED, case, drawn, problem, saved, with_floats

import rewardsmith
from rewardsmith import Exact, InputError, Problem, RewardClass, design, verify
from rewardsmith.bench.instances import workloads
from rewardsmith.mdp.floats.float_mdp import FloatMdp
from rewardsmith.mdp.floats.value_bounds import Enclosure
from rewardsmith.solvers.backends import exact
from rewardsmith.solvers.lp import highs
from rewardsmith.solvers.lp.cone import Blocked, Inside
from rewardsmith.testing import problems

KINDS = ["equal", "range", "allowed", "optimal_for", "policy_order", "trajectory_order"]


def agrees_with_brute_force(given_problem, backend="auto"):
    oracle = Oracle(given_problem.to_dict())
    result = design(given_problem, backend)
    assert result.status == ("realizable" if oracle.realizable() else "unrealizable")
    assert result.proof == "checked"
    assert verify(given_problem, saved(result))
    assert verify(given_problem, saved(result), plain=True)
    if result.reward is not None:
        assert oracle.realizes(result.reward.to_dict())
    return oracle, result


@pytest.mark.parametrize("name", EXPECTED)
def test_each_case_gets_its_answer_from_every_backend_that_takes_it(name):
    given_problem = problem(name)
    for backend in ["auto", "mip", *(["cpsat", "sat", "tree"] if given_problem.reward.values else ["exact"])]:
        result = design(given_problem, backend)
        assert result.status == EXPECTED[name]["status"]
        assert verify(given_problem, saved(result))


@pytest.mark.parametrize("kind", KINDS)
@given(data=st.data())
def test_real_rewards_agree_with_brute_force(kind, data):
    agrees_with_brute_force(data.draw(problems([kind])))


@pytest.mark.whole
@pytest.mark.parametrize("kind", KINDS)
@given(data=st.data())
def test_finite_values_agree_with_enumeration_on_every_backend(kind, data):
    given_problem = data.draw(problems([kind], finite=True).filter(lambda each: each._space.size <= 7))
    _, result = agrees_with_brute_force(given_problem)
    for info in rewardsmith.backends():
        assert info.missing is None
        if info.name != "exact":
            with with_floats(data.draw(st.booleans())):
                found = design(given_problem, info.name)
            assert (found.status, found.proof) == (result.status, "checked")
            assert verify(given_problem, saved(found))
            assert verify(given_problem, saved(found), plain=True)


@given(problems(), st.sampled_from([Exact(guidance=False), "mip"]))
def test_the_answer_is_the_same_with_other_guidance_or_none(given_problem, backend):
    agrees_with_brute_force(given_problem, backend)


@given(problems(), st.integers(0, 999))
def test_the_answer_is_the_same_when_the_guide_lies(given_problem, seed):
    rng = random.Random(seed)

    def wrong_hint(cone):
        rows = cone.above.shape[0]
        point = np.array([rng.uniform(-1, 1) for _ in range(cone.width)])
        return rng.choice([None, Inside(point), Inside(point * np.nan), Blocked(rng.sample(range(rows), rows // 2))])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(exact, "hint", wrong_hint)
        patch.setattr(highs, "basis", lambda rows, _, width: rng.sample(range(-width, len(rows)), width))
        agrees_with_brute_force(given_problem)


def test_the_answer_is_the_same_when_the_floats_behind_enclosures_lie():
    honest_solver = FloatMdp._pure_solver
    honest_bound = Enclosure._bounded
    rng = np.random.default_rng(0)
    bounds = []

    def lying_solver(self, pairs):
        solve = honest_solver(self, pairs)
        blur = rng.choice([1e-12, 1e-3, 1, 1e9])
        return lambda b, transpose: solve(b, transpose) + rng.uniform(-blur, blur, b.shape)

    def recorded_bound(self, error):
        bounds.append(error)
        return honest_bound(self, error)

    with with_floats() as patch:
        patch.setattr(FloatMdp, "_pure_solver", lying_solver)
        patch.setattr(Enclosure, "_bounded", recorded_bound)
        for given_problem in drawn(problems(KINDS[:5]), 100):
            agrees_with_brute_force(given_problem)
    assert sum(error > 1e-4 for error in bounds) > 20  # The lies did reach the enclosures.


@given(problems())
def test_the_float_paths_of_large_problems_agree_with_brute_force_on_small_ones(given_problem):
    with with_floats(interior_point_from=0):
        agrees_with_brute_force(given_problem)


@given(problems(["policy_order", "trajectory_order"]))
def test_a_conflict_in_an_order_is_irreducible(given_problem):
    oracle = Oracle(given_problem.to_dict())
    result = design(given_problem)
    if result.status == "unrealizable" and given_problem.reward.bounds is None and len(given_problem.environments) == 1:
        lines = given_problem.task.order
        blamed = {lines.index(line) for line in result.conflict}
        innocent = set(range(len(lines))) - blamed
        assert not oracle.realizable(innocent)
        assert all(oracle.realizable(innocent | {line}) for line in blamed)


@given(problems(finite=True))
def test_a_finite_yes_implies_a_continuous_one(given_problem):
    rewards = given_problem.reward
    real = Problem(given_problem.environments, given_problem.task, RewardClass(rewards.of, rewards.features))
    assert design(given_problem).status == "unrealizable" or design(real).status == "realizable"


@given(problems())
def test_a_real_rewards_own_values_give_a_finite_yes(given_problem):
    if (reward := design(given_problem).reward) is not None:
        values = Oracle(given_problem.to_dict()).coordinates(reward.to_dict())
        rewards = given_problem.reward
        finite = Problem(
            given_problem.environments, given_problem.task, RewardClass(rewards.of, rewards.features, values)
        )
        assert design(finite).status == "realizable"


@given(st.one_of(problems(), problems(finite=True)), st.randoms(use_true_random=True))
def test_renaming_and_reordering_change_nothing(given_problem, rng):
    def renamed(word):
        return f"é {word[::-1]}" if word == "end" or (word[:1] in "sa" and word[1:].isdigit()) else word

    def shuffled(item):
        if isinstance(item, dict):
            return {renamed(key): shuffled(item[key]) for key in rng.sample(list(item), len(item))}
        return list(map(shuffled, item)) if isinstance(item, list) else renamed(item) if isinstance(item, str) else item

    document = shuffled(given_problem.to_dict())
    rng.shuffle(document["task"].get("order", []))
    assert design(problem(document)).status == design(given_problem).status


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("make", [workloads.grid, workloads.grid_sa])
def test_mazes_that_floats_get_wrong_are_realizable(make, seed):
    assert design(problem(make(12, seed))).status == "realizable"


@pytest.mark.parametrize("of", ["state", "next_state", "state_action"])
def test_the_far_end_of_a_corridor_is_seen(of):
    assert design(problem(workloads.corridor(400) | {"reward": {"of": of}})).status == "realizable"


@pytest.mark.parametrize(
    ("document", "status"),
    [
        (workloads.order(40, 25), "realizable"),
        (workloads.order_conflict(26, 70), "unrealizable"),
        (workloads.paths(8, 600), "realizable"),
        (workloads.best_policies(30, 5), "realizable"),
        (workloads.best_policies(30, 5, of="state"), "realizable"),
    ],
)
def test_larger_problems_get_answers_that_verify(document, status):
    result = design(problem(document))
    assert result.status == status
    assert verify(problem(document), saved(result))


def test_a_contradiction_among_many_trajectories_is_found():
    document = workloads.paths(8, 600)
    first = document["task"]["order"][0]
    document["task"]["order"].append(first.replace(">", "<"))
    assert first.replace(">", "<") in design(problem(document)).conflict


def test_many_comparisons_with_nothing_to_pay_are_refuted():
    order = [f"t{i} > t{j}" for i in range(25) for j in range(i)]
    task = {"type": "trajectory_order", "trajectories": {f"t{i}": ["a"] for i in range(25)}, "order": order}
    idle = problem({"environment": {"discount": 0.5, "start": "a", "transitions": {"a": {}}}, "task": task})
    assert design(idle).status == "unrealizable"


def test_rewards_come_in_small_numbers():
    for name in ("all-but-one-range", "two-worlds-first", "two-thresholds", "triples-continuous"):
        values = Oracle(case(name)).coordinates(design(problem(name)).reward.to_dict())
        assert set(values) <= set(map(Fraction, range(-2, 3)))


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("xor-equal", ["together use every action", "as p12 does", "as p21 does", "--memory"]),
        ("unreached-literal", ["only in s1", "ignore_unreached"]),
        ("xor-trajectory-order", ["t12 > ", "t21 > ", "line "]),
        ("triples-binary", ["only the values {0, 1} are at fault", "c0 > zero"]),
    ],
)
def test_a_no_is_told_in_the_users_names(name, words):
    told = str(design(problem(name)))
    assert [word for word in words if word not in told] == []


def test_only_the_lines_at_fault_are_blamed_for_finite_values():
    document = case("triples-binary")
    document["task"]["order"] = ["c0 > zero", "zero < v1 < one", "c1 > zero", "c0 > v1 > c10", "v2 < one"][:3]
    document["task"]["order"] += ["one > v2 > v3", "v3 > v4 > zero", "c5 < one"]
    assert design(problem(document)).conflict == ("one > v2 > v3", "v3 > v4 > zero")


def test_a_time_out_is_unknown():
    result = design(problem(workloads.order_conflict(30, 90)), time_limit=0)
    assert (result.status, result.reason) == ("unknown", "the time limit ran out")


def test_auto_says_which_backend_and_why():
    assert design(problem("triples-binary")).notes == ("auto chose sat: every row is a clause or a count",)


@pytest.mark.parametrize(
    ("name", "backend", "able"), [("xor-equal", "sat", "exact"), ("triples-binary", "exact", "cpsat")]
)
def test_a_backend_that_cannot_take_a_problem_says_which_can(name, backend, able):
    with pytest.raises(InputError, match=f"use {able} or mip"):
        design(problem(name), backend)
