"""Ordinary models, rewards and policies, in the forms that people have them."""

import json
import unicodedata
from fractions import Fraction
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Discrete, Tuple

from rewardsmith import Environment, InputError, Problem, Reward, Soap, audit, design, to_numpy

pytestmark = pytest.mark.usefixtures("empty_folder")

# Gymnasium tables. Action 0 steps down a ladder and 1 steps up. It starts in the middle, and the top ends it.

LADDER = {
    0: {0: [(1.0, 0, 0.0, False)], 1: [(1.0, 1, 0.0, False)]},
    1: {0: [(1.0, 0, 0.0, False)], 1: [(1.0, 2, 5.0, True)]},
    2: {0: [(1.0, 2, 0.0, True)], 1: [(1.0, 2, 0.0, True)]},
}


class Ladder(gymnasium.Env):
    def __init__(self, **attributes):
        self.observation_space, self.action_space = Discrete(3), Discrete(2)
        vars(self).update(attributes)

    def observe(self, rung):
        return rung

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.rung = 1
        return self.observe(self.rung), {}

    def step(self, action):
        [(_, self.rung, reward, ended)] = LADDER[self.rung][action]
        return self.observe(self.rung), reward, ended, False, {}


class GridLadder(Ladder):
    def __init__(self):
        table = {
            self.observe(s): {a: [(p, self.observe(t), r, ended)] for a, [(p, t, r, ended)] in rows.items()}
            for s, rows in LADDER.items()
        }
        cells = Tuple((Discrete(1), Discrete(3)))
        super().__init__(P=table, initial_state_distrib={(0, 1): 1.0}, observation_space=cells)

    def observe(self, rung):
        return 0, rung


class WithTable(gymnasium.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.P, self.initial_state_distrib = LADDER, np.array([0.0, 1.0, 0.0])


def assert_is_ladder(env, names=("0", "1", "2")):
    low, middle, top = names
    imported = Environment.from_gymnasium(env, 0.9)
    moves = {low: {"0": {low: 1}, "1": {middle: 1}}, middle: {"0": {low: 1}, "1": {top: 1}}, top: {}}
    assert imported.transitions == moves
    assert imported.start == {middle: 1}
    assert imported.native_reward(middle, 1, top) == 5


def test_the_start_may_be_in_isd():
    assert_is_ladder(Ladder(P=LADDER, isd=np.array([0.0, 1.0, 0.0])))


def test_the_start_may_be_known_only_to_reset():
    assert_is_ladder(Ladder(P=LADDER))


def test_the_table_may_be_on_a_wrapper():
    assert_is_ladder(WithTable(Ladder()))


def test_the_table_may_be_a_list_of_lists():
    table = [list(rows.values()) for rows in LADDER.values()]
    assert_is_ladder(Ladder(P=table, initial_state_distrib=np.array([0.0, 1.0, 0.0])))


def test_the_table_may_be_keyed_by_tuples():
    assert_is_ladder(GridLadder(), ("(0, 0)", "(0, 1)", "(0, 2)"))


# Names


def test_numpy_scalars_in_a_tuple_name_read_as_plain_numbers():
    here, there = map(tuple, np.array([[0, 1], [1, 1]]))
    assert Environment({here: {"go": there}, there: {}}, here, 0.9).states == ("(0, 1)", "(1, 1)")


@pytest.mark.parametrize("place", ["next state", "start", "task"])
def test_two_unicode_forms_are_one_name_or_the_message_says_how_they_differ(or_refused, place):
    composed = "for\N{LATIN SMALL LETTER E WITH CIRCUMFLEX}t"
    typed = dict.fromkeys(["next state", "start", "task"], composed) | {place: unicodedata.normalize("NFD", composed)}
    with or_refused("Unicode", "NFC", "NFD"):
        world = Environment({composed: {"stay": typed["next state"], "leave": "out"}, "out": {}}, typed["start"], 0.9)
        assert len(world.states) == 2
        assert design(Problem(world, Soap(allowed={typed["task"]: ["leave"]}))).status == "realizable"


# Rewards. In states 0 and 1, action 0 stays and 1 moves on. State 2 can only move on, and 3 ends the episode.
# Paying for the last step makes moving on the only optimal policy. Paying for staying in 0 does not.

FINISH, LINGER = Reward("state_action", {2: {1: 1}}), Reward("state_action", {0: {0: 1}})


def chain(task=None):
    moves = np.zeros((4, 2, 4))
    moves[[0, 1], 0, [0, 1]] = moves[[0, 1, 2], 1, [1, 2, 3]] = 1
    return Problem(Environment.from_arrays(moves, 0, 0.9), task or Soap(allowed={0: [1], 1: [1]}))


def paying(*index):
    array = np.zeros({1: (4,), 2: (4, 2), 3: (4, 2, 4)}[len(index)])
    array[index] = 1
    return array


def barred(array):
    array[2, 0] = array[3] = -np.inf
    return array


def table(array, skip=()):
    rows = enumerate(array.tolist())
    return Reward("state_action", {s: {a: r for a, r in enumerate(row) if (s, a) not in skip} for s, row in rows})


# For each form: how to make it, the entry that pays for the last step, and the one that pays for staying in 0.
FORMS = {
    "R[s,a]": (lambda array: array, (2, 1), (0, 0)),
    "R[s,a,s']": (lambda array: array, (2, 1, 3), (0, 0, 0)),
    "Reward(next_state, array)": (lambda array: Reward("next_state", array), (3,), (0,)),
    "array with -inf": (barred, (2, 1), (0, 0)),
    "table with -inf": (lambda array: table(barred(array)), (2, 1), (0, 0)),
    "table with 0 for an unavailable action": (lambda array: table(array, {(3, 0), (3, 1)}), (2, 1), (0, 0)),
    "table with 0 for a terminal state": (lambda array: table(array, {(2, 0)}), (2, 1), (0, 0)),
}


@pytest.mark.parametrize("form", FORMS)
def test_audit_reads_a_reward_in_this_form(form):
    make, finish, linger = FORMS[form]
    assert audit(chain(), make(paying(*finish))).realizes
    assert not audit(chain(), make(paying(*linger))).realizes


@pytest.mark.parametrize("form", FORMS)
def test_optimal_for_reads_a_reward_in_this_form(form):
    make, finish, _ = FORMS[form]
    problem = chain(Soap(optimal_for=make(paying(*finish))))
    assert audit(problem, FINISH).realizes
    assert not audit(problem, LINGER).realizes


@pytest.mark.parametrize("entries", [{0: {0: -np.inf}}, {0: {"stya": 1}}], ids=["-inf", "misspelt"])
def test_a_bad_entry_is_still_refused(entries):  # Guards against ignoring every entry that does not fit.
    with pytest.raises(InputError):
        audit(chain(), Reward("state_action", entries))


def test_the_array_from_to_numpy_serves_as_the_reward():
    assert audit(chain(), to_numpy(chain(), FINISH)).realizes
    assert not audit(chain(), to_numpy(chain(), LINGER)).realizes


@pytest.mark.parametrize("saved", [False, True], ids=["Result", "file content"])
def test_optimal_for_takes_a_whole_result(saved):
    result = design(chain())
    if saved:
        problem = Problem.from_dict(chain().to_dict() | {"task": {"type": "soap", "optimal_for": result.to_dict()}})
    else:
        problem = chain(Soap(optimal_for=result))
    assert audit(problem, FINISH).realizes
    assert not audit(problem, LINGER).realizes


def with_native(reward):
    document = chain().to_dict()
    document["environment"]["native_reward"] = reward.to_dict()
    return document


def test_audit_takes_native():
    assert audit(Problem.from_dict(with_native(FINISH)), "native").realizes
    assert not audit(Problem.from_dict(with_native(LINGER)), "native").realizes


def test_the_audit_command_takes_native(program):
    for reward, status in ((FINISH, 0), (LINGER, 1)):
        Path("problem.yaml").write_text(json.dumps(with_native(reward)))
        assert program("audit", "problem.yaml", "native").returncode == status


# Policies on the 4 x 4 lake, where 0 to 3 are left, down, right and up. Two routes part at the start.

BY_THE_WEST = [1, 2, 1, 0, 1, 0, 1, 0, 2, 1, 1, 0, 0, 2, 2, 0]
BY_THE_NORTH = [2, *BY_THE_WEST[1:]]
ENDS = {5, 7, 11, 12, 15}


def following(policy):
    """Each step off the policy costs 1, so exactly the policies that follow it wherever they go are optimal."""
    return Reward("state_action", {s: {a: -(a != policy[s]) for a in range(4)} for s in range(16) if s not in ENDS})


@pytest.mark.parametrize(
    "form", [list, np.array, lambda actions: dict(zip(np.arange(16), np.array(actions)))], ids=["list", "array", "dict"]
)
def test_a_policy_may_have_an_action_index_for_every_state(form):
    lake = Environment.from_gymnasium("FrozenLake-v1", 0.9, is_slippery=False)
    problem = Problem(lake, Soap({"west": form(BY_THE_WEST)}, ignore_unreached=True))
    assert audit(problem, following(BY_THE_WEST)).realizes
    assert not audit(problem, following(BY_THE_NORTH)).realizes


# Rounded probabilities


def die(sides, chance):
    return Environment({"cup": {"roll": dict.fromkeys(range(sides), chance)}} | {n: {} for n in range(sides)}, "cup", 1)


def test_six_rounded_sixths_are_sixths_with_a_note():
    rolled = die(6, 0.166667)
    assert list(rolled.transitions["cup"]["roll"].values()) == [Fraction(1, 6)] * 6
    assert rolled.notes


def test_thirds_with_two_digits_are_still_refused():  # Guards against mending any row.
    with pytest.raises(InputError, match="roll"):
        die(3, 0.33)


@pytest.mark.parametrize(
    ("row", "mended"),
    [
        ([0.3333] * 3, ["1/3"] * 3),
        (["0.1429"] * 7, ["1/7"] * 7),
        ([0.5, 0.1667, 0.1667, 0.1667], ["1/2", "1/6", "1/6", "1/6"]),
        ([0.2371, 0.4152, 0.3476], ["2371/9999", "4152/9999", "3476/9999"]),
        ([0.333] * 3, None),
        ([0.5, 0.4999], None),
        ([0.3332] * 3, None),
        (["1/3", "1/3", 0.3332], None),
    ],
)
def test_a_row_is_mended_only_if_rounding_to_its_digits_explains_the_miss(row, mended):
    table = {"cup": {"roll": dict(enumerate(row))}} | {n: {} for n in range(len(row))}
    if mended is None:
        with pytest.raises(InputError, match="sum to"):
            Environment(table, "cup", 1)
    else:
        assert list(Environment(table, "cup", 1).transitions["cup"]["roll"].values()) == list(map(Fraction, mended))
