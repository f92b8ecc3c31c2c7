"""An import is of the environment that the user has, and a result is paid only in the one that it was made for."""

import gymnasium
import pytest
from gymnasium import wrappers
from gymnasium.envs.toy_text import FrozenLakeEnv
from support import EXAMPLES, problem, saved

import rewardsmith
from rewardsmith import Environment, InputError, Problem, Reward, RewardClass, Soap, design
from rewardsmith.gym import DesignedReward, TabularEnv

MOVED_HOLE = ["SFFF", "FFHH", "FFFH", "HFFG"]
SWAPPED_GOAL = ["SFFF", "FHFH", "FFFH", "GFFH"]


def lake(**options):
    return gymnasium.make("FrozenLake-v1", **{"is_slippery": False} | options)


class Reversed(gymnasium.ActionWrapper):
    def action(self, action):
        return (action + 2) % 4


class Blurred(gymnasium.ObservationWrapper):
    def observation(self, observation):
        return 13 if observation == 14 else observation


class Tiring(gymnasium.Wrapper):
    def reset(self, **options):
        self.count = 0
        return super().reset(**options)

    def step(self, action):
        self.count += 1
        observation, reward, *rest = super().step(action)
        return observation, reward - (self.count > 90), *rest


class Endless(gymnasium.Wrapper):
    def step(self, action):
        observation, reward, _, truncated, info = super().step(action)
        return observation, reward, False, truncated, info


class HeadStart(gymnasium.Wrapper):
    def reset(self, **options):
        _, info = super().reset(**options)
        self.unwrapped.s = 14
        return 14, info


class Repeat(gymnasium.Wrapper):
    def step(self, action):
        super().step(action)
        return super().step(action)


class Rebuild(gymnasium.Wrapper):
    def reset(self, **options):
        self.unwrapped.P[0][0] = [(1.0, 15, 1, True)]
        return super().reset(**options)


class Diary(gymnasium.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.actions = []

    def step(self, action):
        self.actions.append(action)
        return super().step(action)


class Windy(FrozenLakeEnv):
    def step(self, action):
        return super().step(2)


def bonus_by_closure(env):
    return wrappers.TransformReward(env, lambda reward: reward + (env.unwrapped.s == 10))


@pytest.mark.parametrize(
    ("wrap", "culprit"),
    [
        *((kind, kind.__name__) for kind in (Reversed, Blurred, Tiring, Endless, HeadStart, Repeat, Rebuild)),
        (bonus_by_closure, "TransformReward"),
        (lambda env: Diary(wrappers.ClipReward(Diary(env), 0, 0.5)), "ClipReward"),
        (lambda env: wrappers.StickyAction(env, 0.1), "StickyAction"),
        (wrappers.FlattenObservation, "FlattenObservation"),
        (wrappers.NormalizeReward, "NormalizeReward"),
        (lambda _: Windy(), "Windy"),
    ],
)
def test_whatever_changes_the_environment_is_refused_by_name(wrap, culprit):
    with pytest.raises(InputError, match=culprit):
        Environment.from_gymnasium(wrap(lake()), 0.9)


@pytest.mark.parametrize(
    "wrap",
    [
        Diary,
        gymnasium.Wrapper,
        wrappers.Autoreset,
        wrappers.RecordEpisodeStatistics,
        lambda env: wrappers.ClipReward(env, -5, 5),
        lambda env: Reversed(Reversed(env)),
    ],
)
def test_wrappers_that_change_nothing_are_imported(wrap):
    assert Environment.from_gymnasium(wrap(lake(is_slippery=True)), 0.9) == Environment.from_gymnasium(
        "FrozenLake-v1", 0.9
    )


def test_the_trial_leaves_an_episode_where_it_was():
    env = Diary(lake())
    env.reset(seed=0)
    env.step(2)
    Environment.from_gymnasium(env, 0.9)
    assert env.actions == [2]
    assert env.step(2)[0] == 2


def designed(env, of):
    return design(Problem(Environment.from_gymnasium(env, 0.9), Soap(optimal_for="native"), RewardClass(of)))


@pytest.mark.parametrize("of", ["next_state", "state_action", "transition"])
@pytest.mark.parametrize("other", [{"map_name": "8x8"}, {"desc": MOVED_HOLE}, {"desc": SWAPPED_GOAL}])
def test_a_result_for_one_map_is_refused_on_another(of, other):
    result = designed(lake(), of)
    for given in (result, saved(result)):
        DesignedReward(lake(is_slippery=True), given)
        with pytest.raises(InputError, match="another environment"):
            DesignedReward(lake(**other), given)
    DesignedReward(lake(**other), result.reward)


@pytest.mark.parametrize(("of", "other"), [("next_state", {"map_name": "8x8"}), ("state_action", {"desc": MOVED_HOLE})])
def test_a_result_that_names_no_map_is_known_by_its_states(of, other):
    with pytest.raises(InputError, match="no entry for the state"):
        DesignedReward(lake(**other), saved(designed(lake(), of)) | {"maps": None})


@pytest.mark.filterwarnings("ignore:the step from")
def test_an_environment_with_no_table_is_found_out_at_its_first_strange_state():
    large = lake(map_name="8x8")
    table = vars(large.unwrapped).pop("P")
    env = DesignedReward(large, designed(lake(), "next_state"))
    large.unwrapped.P = table
    env.reset()
    env.step(1)
    with pytest.raises(InputError, match="'16'"):
        env.step(1)


def test_machines_and_objectives_for_other_actions_are_refused():
    peril = rewardsmith.load_objectives(EXAMPLES / "procrastinator.yaml")
    with pytest.raises(InputError, match="other actions"):
        DesignedReward(TabularEnv(Environment({"s": {"work": "s", "sleep": "s"}}, "s", 0.5)), peril)
    other = Environment({"s0": {"a1": "s1"}, "s1": {"a1": "s0"}}, "s0", 0.5)
    with pytest.raises(InputError, match="other actions"):
        DesignedReward(TabularEnv(other), design(problem("xor-equal"), memory=True))


def test_a_written_table_may_leave_states_out():
    env = DesignedReward(lake(map_name="8x8"), Reward("next_state", {1: 0.5}))
    env.reset(seed=0)
    assert [env.step(2)[1] for _ in range(2)] == [0.5, 0]
