import json
import pickle
import threading
from types import SimpleNamespace

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces
from gymnasium.utils import EzPickle
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from scipy import stats
from support import EXAMPLES, run, saved

import rewardsmith
from rewardsmith import Environment, Goal, InputError, Problem, RewardClass, audit, design, verify
from rewardsmith.gym import DesignedReward, Shaped, TabularEnv
from rewardsmith.importers.samples.copying import Copier


class Track(gymnasium.Env):
    """A cart on [0, 1] moves by 1/16 to either side, and the episode ends from 15/16 on."""

    observation_space = spaces.Box(0, 1, (1,), np.float64)
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = 1 / 32
        return np.array([self.x]), {}

    def step(self, action):
        self.x = max(self.x + (2 * int(action) - 1) / 16, 1 / 32)
        return np.array([self.x]), -1.0, self.x > 15 / 16, False, {}


def track(**options):
    return Environment.from_samples(gymnasium.wrappers.TimeLimit(Track(), 20), 0.9, **{"bins": 16} | options)


def goal_on(world, goal=None):
    features = {"win": "terminated", "step": 1} | ({"far": "far"} if "far" in world.labels else {})
    return Problem(world, goal or Goal("terminated"), RewardClass("next_state", features))


def test_fine_cells_give_the_true_model_and_a_step_is_a_step():
    world = track(labels={"far": lambda x: x[0] > 0.5})
    assert world.transitions["3"] == {"0": {"2": 1}, "1": {"4": 1}} and world.labels["terminated"] == ("15",)
    assert world.labels["far"] == tuple(map(str, range(8, 16))) and world.time_limit == 20
    assert world.coverage.cells == 16 and not world.coverage.untried
    coarse = audit(goal_on(track(bins=4, samples=200)), "native")
    assert 12 < coarse.steps < 18  # The true number is 15. Cells of four steps would give 4 if a held action were one.


def test_sampling_repeats_with_its_seed_and_leaves_the_simulator_alone():
    env = gymnasium.make("FrozenLake-v1")
    env.reset(seed=5)
    before = env.np_random.bit_generator.state
    first, again, other = (Environment.from_samples(env, 0.9, samples=30, seed=seed) for seed in (1, 1, 2))
    assert first == again != other and env.np_random.bit_generator.state == before
    assert set(first.transitions["0"]["1"]) == {"0", "1", "4"}


class Gusty(Track):
    """The cart moves right if a gust blows, which it does with probability 0.3."""

    def __init__(self, wind):
        self.wind = wind

    def step(self, action):
        return super().step(self.wind.rvs() < 0.3)


class Wind:
    def __init__(self):
        self.generators = [np.random.default_rng(1)]

    def rvs(self):
        return self.generators[0].random()


class GustyAnew(Gusty):
    def reset(self, *, seed=None, options=None):
        start = super().reset(seed=seed)
        self.wind.generators = [np.random.default_rng(self.np_random.integers(2**32))]
        return start


@pytest.mark.parametrize("env", [Gusty(Wind()), GustyAnew(Wind()), Gusty(stats.uniform())])
def test_copies_do_not_repeat_the_draws_of_a_generator_that_is_kept_deep_within(env):
    env.reset(seed=0)
    copy = Copier(env, "env")
    assert len({copy(env).wind.rvs() for _ in range(10)}) == 10
    env.reset()
    assert len({copy(env).wind.rvs() for _ in range(10)}) == 10
    world = Environment.from_samples(env, 0.9, bins=16, samples=5)
    np.random.random()
    assert world == Environment.from_samples(env, 0.9, bins=16, samples=5)


class Timed(Track):
    """This truncates its own episodes, and takes no step after that."""

    def __init__(self, limit):
        self.limit = limit

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return super().reset(seed=seed)

    def step(self, action):
        self.steps += 1
        if self.steps > self.limit:
            raise RuntimeError("the episode is over")
        return *super().step(action)[:3], self.steps == self.limit, {}


@pytest.mark.parametrize("seed", range(5))
def test_a_simulator_that_truncates_is_never_stepped_beyond_and_is_still_explored(seed):
    world = Environment.from_samples(Timed(18), 0.9, bins=16, samples=10, seed=seed)
    assert world.transitions == track(samples=1).transitions


def test_a_trial_names_the_simulators_own_limit_as_the_cause():
    world = Environment.from_samples(Timed(18), 0.9, bins=16)
    problem = goal_on(world, Goal(stages=["7", "0", "9"]))  # That takes 23 steps.
    trial = audit(problem, design(problem, memory=True)).simulator
    assert (trial.successes, trial.cut_short, trial.agree) == (0, 100, False) and "`time_limit`" in str(trial)


def test_a_function_that_reads_the_original_simulator_is_refused():
    env = Track()
    with pytest.raises(InputError, match="TransformReward refers to the simulator itself"):
        Environment.from_samples(gymnasium.wrappers.TransformReward(env, lambda _: env.x), 0.9, bins=4)
    doubled = Environment.from_samples(gymnasium.wrappers.TransformReward(env, lambda paid: 2 * paid), 0.9, bins=4)
    assert doubled.native_reward.table["0"]["1"] == -2


def test_an_error_of_the_simulator_is_reported_as_such():
    with pytest.raises(InputError, match="a step of the simulator raised RuntimeError: the episode is over"):
        Environment.from_samples(Timed(0), 0.9, bins=4)


def test_every_answer_says_that_it_is_an_estimate(tmp_path):
    problem = goal_on(track(samples=2))
    result = design(problem)
    answers = [
        result,
        rewardsmith.repair(problem, {"weights": {"step": 1}}),
        audit(problem, "native"),
        rewardsmith.sweep(problem, result, {"win": [0, 1]}),
        rewardsmith.convert(problem, result, "transition"),
        rewardsmith.learn(problem, {"n": "native"}, steps=100, runs=1),
    ]
    assert all(each.to_dict()["estimated"] is True and "estimate" in str(each) for each in answers)
    assert "estimated" in rewardsmith.to_csv(problem, result) and "estimate" in result._repr_html_()
    for figure in (rewardsmith.plot(problem, result), rewardsmith.plot_audit(problem, result), answers[3].plot()):
        assert "estimate" in figure.get_supylabel()
    again = Problem.from_dict(json.loads(json.dumps(problem.to_dict())))
    assert again == problem == pickle.loads(pickle.dumps(problem)) and design(again).estimated


@pytest.mark.parametrize("plain", [False, True])
def test_a_result_cannot_drop_or_gain_the_mark(plain):
    problem = goal_on(track(samples=2))
    document = saved(design(problem))
    assert verify(problem, document, plain=plain)
    assert not verify(problem, {key: part for key, part in document.items() if key != "estimated"}, plain=plain)
    exact = problem.to_dict()
    exact["environment"] = {k: x for k, x in exact["environment"].items() if k not in ("estimated", "bins", "actions")}
    assert not verify(Problem.from_dict(exact), document, plain=plain)


@pytest.mark.parametrize("goal", [Goal("terminated"), Goal(stages=["far", "!far", "far"]), Goal(avoid="far")])
def test_the_simulator_confirms_a_true_model(goal):
    problem = goal_on(track(samples=2, labels={"far": {0: [0.5, None]}}), goal)
    trial = audit(problem, design(problem, memory=goal.stages is not None)).simulator
    assert (trial.rate, trial.agree) == (1, True) and trial.model_chance == pytest.approx(1)


def test_the_simulator_contradicts_the_false_randomness_of_coarse_cells():
    world = Environment.from_samples(Track(), 0.9, bins=2, time_limit=10)
    found = audit(goal_on(world), "native")
    assert found.realizes and found.simulator.successes == 0 and found.simulator.model_chance > 0.2
    assert "finer `bins`" in str(found) and found.to_dict()["simulator"]["agree"] is False


@pytest.mark.whole
def test_a_bonus_for_height_is_gamed_in_mountain_car(tmp_path):
    (bonus := tmp_path / "bonus.yaml").write_text("weights: {win: 1, high: 1}")
    found = json.loads(run("audit", EXAMPLES / "mountain-car.yaml", bonus, "--json", "--tolerance", 1e-6).stdout)
    assert not found["realizes"] and found["simulator"]["rate"] < 0.2


class Uncopyable(Track):
    def __init__(self):
        self.lock = threading.Lock()


class MadeAnew(Track, EzPickle):
    x = 0.5

    def __init__(self):
        EzPickle.__init__(self)


class Broken(Track):
    def step(self, action):
        observation, *rest = super().step(action)
        return observation * (np.nan if self.x > 0.5 else 1), *rest


@pytest.mark.parametrize(
    ("source", "options", "words"),
    [
        ("Acrobot-v1", {"bins": 30}, "past the limit"),
        ("CartPole-v1", {"bins": 5}, "dimension 1 .* unbounded"),
        ("MountainCar-v0", {"bins": [3, 3, 3]}, "has 2 numbers"),
        ("MountainCar-v0", {"bins": [3, [1, 0]]}, "must rise"),
        ("MountainCar-v0", {"bins": 0}, "from 1 up"),
        ("MountainCar-v0", {}, "bins"),
        ("MountainCarContinuous-v0", {"bins": 3}, "list those to try"),
        ("MountainCarContinuous-v0", {"bins": 3, "actions": [0, 2]}, "2 is not in"),
        ("Blackjack-v1", {"bins": 3}, "must be a Box"),
        (Uncopyable(), {"bins": 3}, "cannot be copied"),
        (MadeAnew(), {"bins": 3}, "cannot be copied"),
        (Broken(), {"bins": 3}, "NaN"),
        (Track(), {"bins": 3, "labels": {"x": lambda x: x[7]}}, "labels.x: .*IndexError"),
        (7, {"bins": 3}, "expected a Gymnasium environment"),
    ],
    ids=lambda part: part if isinstance(part, str) else "",
)
def test_what_cannot_be_sampled_is_refused_with_its_cause(source, options, words):
    with pytest.raises(InputError, match=words):
        Environment.from_samples(source, 0.9, **options)


def lake_log(steps):
    env = gymnasium.make("FrozenLake-v1")
    state, _ = env.reset(seed=0)
    rows = []
    for action in np.random.default_rng(0).integers(4, size=steps).tolist():
        following, reward, terminated, truncated, _ = env.step(action)
        rows.append((state, action, reward, following, terminated, truncated))
        state = env.reset()[0] if terminated or truncated else following
    return pd.DataFrame(rows, columns=["state", "action", "reward", "next_state", "terminated", "truncated"])


@pytest.mark.parametrize("bins", [None, 16])
def test_an_estimate_from_logs_converges_to_the_true_model(bins):
    truth, log = Environment.from_gymnasium("FrozenLake-v1", 0.9), lake_log(40_000)

    def error(steps):
        world = Environment.from_samples(log[:steps], 0.9, bins=bins)
        assert world.start == {"0": 1}
        rows = ((truth.transitions[s][a], row) for s, own in world.transitions.items() for a, row in own.items())
        return np.mean([float(sum(abs(p - row.get(t, 0)) for t, p in true.items())) for true, row in rows])

    assert error(40_000) < 0.08 < error(2_500) / 2


FRAME = pd.DataFrame(
    {
        "x": [0.1, 0.4, 0.1, 0.6],
        "action": [1, 1, 0, 1],
        "reward": [0.5, 1.5, 0.0, 2.0],
        "next_x": [0.4, 0.9, 0.6, 0.3],
        "terminated": [False, True, False, False],
    }
)
BINS = [[0.25, 0.5, 0.75]]


def test_a_pair_that_was_never_tried_is_left_out_and_named():
    world = Environment.from_samples(FRAME.assign(next_x=[0.4, 0.9, 0.6, -1]), 0.9, bins=[[0, *BINS[0]]])
    assert world.transitions == {
        "0": {},
        "1": {"0": {"3": 1}, "1": {"2": 1}},
        "2": {"1": {"4": 1}},
        "3": {"1": {"0": 1}},
        "4": {},
    }
    assert world.labels == {"terminated": ("4",), "unexplored": ("0",)} and ("2", "0") in world.coverage.untried
    assert world.native_reward("2", "1") == 1.5 and "never tried" in " ".join(world.notes)


def test_every_form_of_a_log_gives_the_same_model(tmp_path):
    arrays = [FRAME[key].to_numpy() for key in FRAME]
    buffer = dict(zip(("observations", "actions", "rewards", "next_observations", "dones"), arrays))
    ring = {key: np.roll(own, 1)[:, None] for key, own in buffer.items()}
    FRAME.to_parquet(tmp_path / "log.parquet")
    FRAME.to_csv(tmp_path / "indexed.csv")
    FRAME.rename(columns=str.title).to_csv(
        tmp_path / "excel.csv", sep=";", decimal=",", encoding="utf-8-sig", index=False
    )
    (tmp_path / "typed.csv").write_text(FRAME.to_csv(index=False).replace(",", ", ") + ",,,,\n  \n\n")
    sources = [tuple(arrays), buffer, SimpleNamespace(**ring, n_envs=1, buffer_size=4, pos=1, full=True)]
    worlds = [Environment.from_samples(each, 0.9, bins=BINS) for each in (FRAME, *sources, *tmp_path.iterdir())]
    assert all(world == worlds[0] for world in worlds)


@pytest.mark.parametrize(
    ("log", "words"),
    [
        (FRAME.assign(x=[0.1, np.nan, 0.1, 0.1]), "row 2: 'x' is NaN"),
        (FRAME.assign(x=["0.1", "0.2", "O.3", "0.4"]), "row 3: 'x' should hold numbers"),
        (FRAME.assign(terminated=[0, 1, 2, 0]), "row 3"),
        (FRAME.drop(columns="reward"), "no column `reward`"),
        (FRAME.drop(columns="next_x"), "for an observation"),
        (FRAME.assign(next_y=0), "none called 'y'"),
        (FRAME[:0], "one step or more"),
    ],
    ids=lambda part: part if isinstance(part, str) else "",
)
def test_a_bad_log_is_refused_with_its_place(log, words):
    with pytest.raises(InputError, match=words):
        Environment.from_samples(log, 0.9, bins=3)


def test_a_problem_file_names_a_log_beside_it(tmp_path):
    FRAME.to_csv(tmp_path / "log.csv", index=False)
    (tmp_path / "p.yaml").write_text(
        "environment: {log: log.csv, discount: 0.9, bins: [[0.25, 0.5, 0.75]], labels: {far: {x: [0.5, null]}}}\n"
        "task: {type: goal, reach: terminated}\n"
    )
    problem = rewardsmith.load(tmp_path / "p.yaml")
    assert problem.environments[0].labels["far"] == ("2", "3") and audit(problem, "native").simulator is None


def value(cell):
    return -sum(0.9**time for time in range(15 - cell))


def test_shaping_pays_nothing_along_the_best_way_and_keeps_the_potential_at_a_cut():
    env = Shaped(gymnasium.wrappers.TimeLimit(Track(), 15), track(samples=1))
    env.reset()
    assert [env.step(1)[1] for _ in range(15)] == pytest.approx([0] * 15)
    env.reset()
    *_, (_, paid, _, truncated, info) = [env.step(0) for _ in range(15)]
    assert truncated and paid == pytest.approx(-1 - 0.1 * value(0)) and info["native_reward"] == -1


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_shaping_a_vector_is_shaping_its_members(mode):
    world = track(samples=1)

    def member():
        return gymnasium.wrappers.TimeLimit(Track(), 18)

    whole = Shaped(SyncVectorEnv([member] * 2, autoreset_mode=mode), world)
    apart = SyncVectorEnv([lambda: Shaped(member(), world)] * 2, autoreset_mode=mode)
    whole.reset(seed=0), apart.reset(seed=0)
    for time in range(60):
        actions = np.array([1, time % 3 > 0])
        assert whole.step(actions)[1] == pytest.approx(apart.step(actions)[1])


def test_an_unexplored_cell_is_no_cheap_way_out():
    log = FRAME.assign(reward=-1.0, next_x=[0.4, 0.9, 0.6, 0.1])[:3]
    env = Shaped(Track(), Environment.from_samples(log, 0.9, bins=BINS))
    env.reset()
    assert env.step(0)[1] == pytest.approx(-1 - 0.1 * -1.9)


def test_weights_of_labels_are_paid_by_the_real_observation():
    problem = goal_on(track(bins=2, labels={"far": lambda x: x[0] > 0.7}))
    env = DesignedReward(Track(), {"weights": {"win": 10, "far": 1}}, problem=problem)
    env.reset()
    assert [env.step(1)[1] for _ in range(15)] == [0] * 10 + [1] * 4 + [11]
    result = design(problem, shaped="values")
    env = DesignedReward(Track(), result)
    assert env.reset() and env.step(1)[1] != -1
    with pytest.raises(InputError, match="problem"):
        DesignedReward(Track(), saved(result))


def steps(states, following, **more):
    ends = [0] * (len(states) - 1) + [1]
    return {"s": states, "next_s": following, "action": [0] * len(states), "reward": ends, "terminated": ends} | more


def test_a_listed_label_covers_the_twin_in_which_an_episode_ends():
    world = Environment.from_samples(steps([0, 1, 0], [1, 0, 1]), 0.9, labels={"bad": [1]})
    assert world.labels["bad"] == ("1", "1 (end)")


def test_names_that_look_like_numbers_stay_apart():
    world = Environment.from_samples(steps(["1_11", "11_1", "01"], ["11_1", "01", "1"], action=[10000001] * 3), 0.9)
    assert sorted(world.states) == ["01", "1", "11_1", "1_11"] and world.actions == ("10000001",)


def test_a_gap_is_no_start_and_a_list_of_steps_is_no_list_of_columns():
    world = Environment.from_samples([(s, 0, 0, s + 1, s == 5) for s in (0, 1, 2, 4, 5)], 0.9)
    assert world.start == {"0": 1} and world.transitions["2"] == {"0": {"3": 1}} and "gaps" in world.notes[-1]


def test_the_rows_of_an_automatic_reset_are_no_steps():
    log = steps([0, 1, 2] * 3, [1, 2, 0] * 3, terminated=[0, 1, 0] * 3)
    world = Environment.from_samples(log, 0.9)
    assert world.start == {"0": 1} and world.transitions["2"] == {} and "automatic reset" in world.notes[-1]


def test_what_was_never_sampled_is_told_where_it_matters():
    world = Environment.from_samples(steps([0, 0], [1, 2], action=[0, 1], episode=[0, 1]), 0.9)
    problem = Problem(world, Goal(avoid="terminated"))
    assert "where nothing was tried" in str(design(problem))
    with pytest.warns(UserWarning, match="never tried"):
        rewardsmith.to_numpy(problem, "native")
    endless = Environment.from_samples(steps([0, 1], [1, 0], terminated=[0, 0], reward=[-1, -1]), 0.9)
    with pytest.warns(UserWarning, match="guides nothing"):
        Shaped(TabularEnv(endless), endless)


def test_shaping_can_be_pickled_and_serves_the_estimates_own_table():
    world = Environment.from_samples(steps([10, 20], [20, 30]), 0.9)
    env = pickle.loads(pickle.dumps(Shaped(TabularEnv(world), world)))
    env.reset()
    assert [env.step(0)[1] for _ in range(2)] == pytest.approx([0, 0])
