import gzip
import pickle
from collections import deque, namedtuple
from types import SimpleNamespace

import gymnasium
import numpy as np
import pandas as pd
import pytest

import rewardsmith
from rewardsmith import Environment, Goal, InputError, Problem, audit, design
from rewardsmith.gym import Shaped, TabularEnv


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
    assert "nothing was tried" in " ".join(rewardsmith.learn(problem, {"n": "native"}, steps=10, runs=1).notes)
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


def test_the_majority_of_a_cell_decides_its_labels_and_not_the_start():
    way = [0.0] + [0.3] * 9
    log = steps(way * 50, [*way[1:], 0.9] * 50, terminated=([0] * 9 + [1]) * 50)
    world = Environment.from_samples(log, 0.9, bins=[[0.5]], labels={"on": {0: [0.1, 0.5]}, "off": {0: [0, 0.1]}})
    assert (world.labels["on"], world.labels["off"]) == (("0",), ())
    assert any("'off' holds in no state" in note for note in world.notes)


def test_rewards_beyond_floats_are_refused():
    with pytest.raises(InputError, match="too large"):
        Environment.from_samples(steps([0, 0], [0, 1], reward=[1e308] * 2), 0.9)


Step = namedtuple("Step", "state action next_state reward done")
STEPS = [Step(s, 0, s + 1, 10 * s, s == 3) for s in range(4)]
PLAIN = [(s, a, r, t, done) for s, a, t, r, done in STEPS]


class HalfFilled:
    size = len(PLAIN)
    observations, actions, rewards, next_observations, dones = np.pad(np.transpose(PLAIN), [(0, 0), (0, 3)])


@pytest.mark.parametrize(
    "log",
    [STEPS, deque(STEPS), Step(*zip(*STEPS)), [s._asdict() for s in STEPS], PLAIN, [*map(list, PLAIN)], HalfFilled()],
)
def test_steps_are_read_as_programs_hold_them(log):
    world = Environment.from_samples(log, 0.9)
    assert world.transitions == {str(s): {"0": {str(s + 1): 1}} for s in range(4)} | {"4": {}}
    assert world.native_reward("2", "0") == 20 and "`done` counts as terminated" in world.notes[-1]


@pytest.mark.parametrize(
    ("log", "words"),
    [
        ([*map(list, PLAIN + PLAIN[:1])], "steps or columns"),
        ([*PLAIN, (1, 2)], "same parts"),
        (tuple(np.zeros((5, 7, 2))), r"\[step, environment\]"),
    ],
)
def test_steps_in_a_doubtful_form_are_refused(log, words):
    with pytest.raises(InputError, match=words):
        Environment.from_samples(log, 0.9)


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_compressed_log_is_refused_quietly(tmp_path):
    (path := tmp_path / "log.csv.gz").write_bytes(gzip.compress(lake_log(2_000).to_csv().encode(), mtime=0))
    with pytest.raises(InputError, match="not valid CSV"):
        Environment.from_samples(path, 0.9)


def test_a_log_of_one_reused_array_is_doubted():
    assert "log copies" in " ".join(Environment.from_samples(steps([1, 2, 3], [1, 2, 3]), 0.9).notes)


@pytest.mark.parametrize("has_column", [False, True])
def test_resets_are_found_although_a_members_last_row_ends_an_episode(has_column):
    member = pd.DataFrame(steps([0, 1, 2] * 3, [1, 2, 0] * 3, terminated=[0, 1, 0] * 3))[:-1]
    log = pd.concat([member.assign(env=k) for k in range(2)])
    world = Environment.from_samples(log.sort_index(kind="stable") if has_column else log.drop(columns="env"), 0.9)
    assert world.start == {"0": 1} and world.transitions["2"] == {} and world.coverage.steps == 12
