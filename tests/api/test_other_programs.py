"""What is handed to other solvers, spreadsheets, vector environments and pictures."""

import copy
import csv
import io
import pickle
import re
import warnings

import gymnasium
import minigrid  # noqa: F401
import pytest
from matplotlib.quiver import Quiver

import rewardsmith
from rewardsmith import Environment, Problem, Soap
from rewardsmith.gym import DesignedReward, TabularEnv, WeightedTerms


def ordering(transitions, policies, order, values):
    task = rewardsmith.PolicyOrder(policies, order)
    return rewardsmith.Problem(Environment(transitions, "s0", 0.5), task, rewardsmith.RewardClass(values=values))


def small(values):
    return ordering({"s0": {"a": "s0", "b": "s0", "c": "s0"}}, {"a": {"s0": "a"}, "b": {"s0": "b"}}, ["a > b"], values)


def test_scip_reads_an_lp_file_with_a_variable_that_is_in_no_row(tmp_path):
    (tmp_path / "f.lp").write_text(rewardsmith.to_system(small([0, 1])).export("lp"))
    model = pytest.importorskip("pyscipopt").Model()
    model.hideOutput()
    model.readProblem(str(tmp_path / "f.lp"))
    assert model.getNVars() == 3


def test_an_lp_file_warns_where_glpk_errs():
    transitions = {
        "s0": {"a": {"s1": "2/100000", "s0": "99998/100000"}, "b": "s0"},
        "s1": {"a": {"s2": "1/2", "s0": "1/2"}, "b": "s0"},
        "s2": {"a": "s1", "b": "s1"},
    }
    policies = {word: dict(zip(transitions, word)) for word in ("aaa", "bab", "aba")}
    problem = ordering(transitions, policies, ["aaa > bab > aba"], [0, 1])
    assert rewardsmith.design(problem).status == "unrealizable"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert "Warning" in rewardsmith.to_system(problem).export("lp")


def test_the_legend_names_each_variable():
    lines = rewardsmith.to_system(small([k * k for k in range(50)])).export("opb").splitlines()
    assert len(set(re.findall(r"x\d+", " ".join(line for line in lines if line.startswith("*"))))) == int(
        lines[0].split()[2]
    )


def test_csv_has_no_formula_for_a_spreadsheet_that_splits_at_semicolons():
    state = "x;=1+1;"
    problem = Problem(Environment({state: {"a": "e", "b": "e"}, "e": {}}, state, 0.9), Soap(allowed={state: ["a"]}))
    written = rewardsmith.to_csv(problem, rewardsmith.design(problem))
    assert not [cell for row in csv.reader(io.StringIO(written), delimiter=";") for cell in row if cell[:1] == "="]


def test_the_native_reward_survives_a_vector_environment():
    envs = gymnasium.vector.SyncVectorEnv(
        [lambda: WeightedTerms(gymnasium.make("MiniGrid-Empty-5x5-v0"), {"n": "native"})] * 2
    )
    envs.reset(seed=0)
    for action in (2, 2, 1, 2, 2):
        _, rewards, _, _, info = envs.step([0, action])
    assert list(info["native_reward"]) == list(rewards)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_designed_reward_can_be_copied(duplicate):
    problem = small([0, 1])
    env = duplicate(DesignedReward(TabularEnv(problem.environments[0]), rewardsmith.design(problem)))
    env.reset()
    assert env.step(0)[1] == 1


def test_weights_fitted_to_a_wrappers_own_log_go_back_into_the_wrapper():
    terms = {"alive": 1, "tilt": lambda before, action, after: abs(after[2])}
    env = WeightedTerms(gymnasium.make("CartPole-v1"), terms, log=True)
    for actions in ([0, 1] * 4, [1] * 8):
        env.reset(seed=0)
        for action in actions:
            env.step(action)
    result = rewardsmith.fit(env.steps, [(0, 1)])
    assert set(result.reward.weights) == {"alive", "tilt"}
    WeightedTerms(gymnasium.make("CartPole-v1"), terms, result)


def test_moves_round_a_ring_are_drawn_as_arrows():
    cells = {"0": (0, 0), "1": (1, 0), "2": (1, 1), "3": (0, 1)}
    steps = {str(i): {"on": str((i + 1) % 4), "back": str((i - 1) % 4)} for i in range(4)}
    problem = rewardsmith.Problem(
        rewardsmith.Environment(steps, "0", 0.9, layout=cells), rewardsmith.Soap(allowed={s: ["on"] for s in cells})
    )
    figure = rewardsmith.plot_audit(problem, {"of": "state_action", "table": {s: {"on": 1} for s in cells}})
    arrows = [each for axes in figure.axes for each in axes.collections if isinstance(each, Quiver)]
    assert sum(int(((each.U != 0) | (each.V != 0)).sum()) for each in arrows) == 4


def test_the_product_with_a_machine_keeps_the_labels():
    world = rewardsmith.Environment(
        {"in": {"leave": "out"}, "out": {}},
        "in",
        0.9,
        labels={"goal": ["out"]},
        terms={"far": {"of": "next_state", "table": {"out": 2}}},
        time_limit=9,
    )
    machine = rewardsmith.RewardMachine("m", {"m": {"in": {"leave": {"next": "m", "reward": 1}}}})
    joint = rewardsmith.with_memory(world, machine)
    assert (dict(joint.labels), joint.time_limit) == ({"goal": ("m|out",)}, 9)
    assert joint.terms["far"]("m|in", "leave", "m|out") == 2


def test_optimal_for_takes_a_reward_written_as_in_a_file():
    world = {"transitions": {"in": {"stay": "in", "leave": "out"}, "out": {}}, "start": "in", "discount": 0.9}
    true = {"of": "next_state", "table": {"out": 1}}
    from_file = rewardsmith.Problem.from_dict({"environment": world, "task": {"type": "soap", "optimal_for": true}})
    assert rewardsmith.audit(from_file, true).realizes
    assert rewardsmith.audit(
        rewardsmith.Problem(rewardsmith.Environment(**world), rewardsmith.Soap(optimal_for=true)), true
    ).realizes
