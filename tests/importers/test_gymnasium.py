from fractions import Fraction

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from oracle import World
from support import EXAMPLES, problem, saved

import rewardsmith
from rewardsmith import Environment, InputError, Problem, RewardClass, Soap, design, verify
from rewardsmith.gym import DesignedReward, TabularEnv

NATIVE = Soap(optimal_for="native")
WORLDS = [
    *(("FrozenLake-v1", {"map_name": size, "is_slippery": slip}) for size in ("4x4", "8x8") for slip in (True, False)),
    ("CliffWalking-v1", {}),
    ("Taxi-v4", {}),
    ("Taxi-v4", {"is_rainy": True}),
]


def optimal_values(environment):
    """Value iteration in floats."""
    index = {state: s for s, state in enumerate(environment.states)}
    chances = np.zeros((len(index), len(environment.actions), len(index)))
    pay = np.zeros((len(index), len(environment.actions)))
    for state, rows in environment.transitions.items():
        for action, row in rows.items():
            chances[index[state], int(action), [index[t] for t in row]] = list(map(float, row.values()))
            pay[index[state], int(action)] = sum(
                p * environment.native_reward(state, action, t) for t, p in row.items()
            )
    values = np.zeros(len(index))
    for _ in range(40):
        best = (pay + float(environment.discount) * chances @ values).argmax(axis=1)
        rows = np.arange(len(index)), best
        values = np.linalg.solve(np.eye(len(index)) - float(environment.discount) * chances[rows], pay[rows])
    return values, pay + float(environment.discount) * chances @ values


@pytest.mark.parametrize(("name", "options"), WORLDS)
def test_the_native_optimum_is_realized(name, options):
    environment = Environment.from_gymnasium(name, 0.99, **options)
    for of in ("next_state", "state_action"):
        given_problem = Problem(environment, NATIVE, RewardClass(of))
        result = design(given_problem)
        assert result.status == "realizable"
        assert verify(given_problem, saved(result))


@pytest.mark.parametrize("name", ["FrozenLake-v1", "CliffWalking-v1"])
@pytest.mark.parametrize("of", ["next_state", "state_action"])
def test_binary_rewards_realize_the_native_optimum(name, of):
    assert (
        design(Problem(Environment.from_gymnasium(name, 0.99), NATIVE, RewardClass(of, values=[0, 1]))).status
        == "realizable"
    )


def test_taxis_episodes_end():
    taxi = Environment.from_gymnasium(gymnasium.make("Taxi-v4"), 0.99)
    values, _ = optimal_values(taxi)
    assert len(taxi.start) == 300
    assert round(sum(float(p) * values[taxi.states.index(s)] for s, p in taxi.start.items()), 3) == 6.327
    assert any("time limit of 200" in note for note in taxi.notes)


def test_frozen_lakes_thirds_keep_their_ties():
    lake = Problem(Environment.from_gymnasium("FrozenLake-v1", 0.99, map_name="8x8"), NATIVE)
    assert sum(len(pairs) > 1 for pairs in lake._instance.rule.sets[0]._allowed.values()) == 7


def test_two_rewards_for_one_step_are_merged_by_expectation():
    cliff = Environment.from_gymnasium("CliffWalking-v1", 0.9, is_slippery=True)
    assert cliff.native_reward(36, 0, 36) == Fraction(-101, 2)
    assert any("expected" in note for note in cliff.notes)


def test_a_state_entered_both_ways_gets_a_terminal_twin_that_the_wrapper_pays():
    env = gymnasium.make("FrozenLake-v1", is_slippery=False)
    env.unwrapped.P[0][0] = [(1.0, 1, 0, True)]
    environment = Environment.from_gymnasium(env, 0.9)
    assert (environment.transitions["0"]["0"], environment.transitions["1 (end)"]) == ({"1 (end)": 1}, {})
    wrapped = DesignedReward(env, {"of": "next_state", "table": {"1": 3, "1 (end)": 7}})
    for action, paid in ((2, 3), (0, 7)):
        wrapped.reset()
        assert wrapped.step(action)[1] == paid


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"gymnasium": "Taxi-v4", "options": {"fickle_passenger": "true"}}, "fickle_passenger"),
        ({"gymnasium": "this:FrozenLake-v1"}, "unknown registered id"),
        ({"gymnasium": "CartPole-v1"}, "has no table"),
        ({"gymnasium": "FrozenLake-v1", "options": {"size": "9"}}, "check `options`"),
    ],
)
def test_what_cannot_be_imported_is_refused(section, message):
    with pytest.raises(InputError, match=message):
        problem({"environment": section | {"discount": 0.9}})


@pytest.mark.filterwarnings("ignore:.*WARN")
def test_environments_and_wrappers_pass_gymnasiums_checker():
    commute = rewardsmith.load(EXAMPLES / "commute.yaml")
    xor = problem("xor-equal")
    peril = rewardsmith.load_objectives(EXAMPLES / "procrastinator.yaml")
    lake = rewardsmith.load(EXAMPLES / "frozen-lake.yaml")
    for env in (
        TabularEnv(commute.environments[0]),
        DesignedReward(TabularEnv(commute.environments[0]), design(commute)),
        DesignedReward(TabularEnv(xor.environments[0]), design(xor, memory=True)),
        DesignedReward(TabularEnv(peril.environment), peril),
        DesignedReward(gymnasium.make("FrozenLake-v1", map_name="8x8"), design(lake)),
    ):
        check_env(env, skip_render_check=True)
        assert env.reset(seed=0)[0] in env.observation_space


def test_the_wrapper_pays_a_machine_and_shows_its_memory():
    xor = problem("xor-equal")
    env = DesignedReward(TabularEnv(xor.environments[0]), design(xor, memory=True))
    assert env.reset()[0] == (0, 0)
    assert [env.step(action)[:2] for action in (0, 1, 0, 0)] == [((1, 1), 0), ((0, 1), 0), ((1, 1), 0), ((0, 1), -1)]


def test_the_wrappers_discounted_pay_adds_up_to_the_sum_of_objectives():
    peril = rewardsmith.load_objectives(EXAMPLES / "procrastinator.yaml")
    env = DesignedReward(TabularEnv(peril.environment), peril)
    env.reset()
    assert sum(env.discount**t * env.step(1 if t == 0 else 0)[1] for t in range(400)) == pytest.approx(3.2)


def test_q_learning_through_the_wrapper_reaches_an_acceptable_policy():
    lake = Environment.from_gymnasium("FrozenLake-v1", 0.95)
    env = DesignedReward(gymnasium.make("FrozenLake-v1"), design(Problem(lake, NATIVE)))
    q = np.zeros((16, 4))
    env.reset(seed=0)
    for _ in range(500):
        (s, _), is_over = env.reset(), False
        while not is_over:
            action = q[s].argmax()
            t, paid, ended, cut, _ = env.step(action)
            q[s, action] += 0.1 * (paid + 0.95 * q[t].max() - q[s, action])
            s, is_over = t, ended or cut
    greedy = q.argmax(axis=1).tolist()
    values, worth = optimal_values(lake)
    reached = World(lake.to_dict()).reached({str(s): str(action) for s, action in enumerate(greedy)})
    assert len(reached) > 5
    assert all(worth[s, greedy[s]] == pytest.approx(values[s]) for s in map(int, reached))
