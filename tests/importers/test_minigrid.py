"""MiniGrid's and BabyAI's worlds, against plans played in the simulator."""

from fractions import Fraction

import gymnasium
import pytest
import registered_worlds
from minigrid.core.world_object import Door, Floor
from minigrid.envs import DoorKeyEnv, EmptyEnv
from minigrid.wrappers import PositionBonus, ReseedWrapper

from rewardsmith import Environment, Goal, InputError, Problem, audit


@pytest.mark.parametrize(
    ("name", "seed", "shortest"),
    [
        ("BabyAI-OpenTwoDoors-v0", 1, 13),
        ("BabyAI-GoToObjS4-v0", 0, 2),
        ("MiniGrid-GoToDoor-5x5-v0", 0, 4),
        pytest.param("BabyAI-OpenRedBlueDoors-v0", 1, 13, marks=pytest.mark.whole),
        pytest.param("BabyAI-PutNextS4N1-v0", 0, 9, marks=pytest.mark.whole),
    ],
)
@pytest.mark.whole
def test_the_plans_of_a_model_go_the_same_way_in_a_fresh_simulator(name, seed, shortest):
    model = Environment.from_gymnasium(name, 0.99, seed=seed)
    plans = registered_worlds.plans(model, registered_worlds.random.Random(0))
    assert len(plans[0]) == shortest
    assert not any(registered_worlds.difference(model, name, seed, plan) for plan in plans[::4])


def test_a_level_that_sets_its_limit_on_reset_keeps_it():
    model = Environment.from_gymnasium("BabyAI-GoToObjS4-v0", 0.99, seed=0)
    assert (len(model.states), model.time_limit) == (12, 16)


def test_each_win_of_a_mission_is_labelled_goal_and_no_loss_is():
    model = Environment.from_simulator("MiniGrid-GoToDoor-5x5-v0", 0.9, seed=0)
    steps = [(s, a, t) for s, rows in model.transitions.items() for a, row in rows.items() for t in row]
    assert all((model.native_reward(*step) > 0) == (step[2] in model.labels["goal"]) for step in steps)


class FirstPickupPays(DoorKeyEnv):
    def reset(self, **options):
        self.has_paid = False
        return super().reset(**options)

    def step(self, action):
        seen, reward, *rest = super().step(action)
        bonus = self.carrying is not None and not self.has_paid
        self.has_paid |= bonus
        return seen, reward + bonus / 2, *rest


class StiffDoor(Door):
    knocks = 0

    def toggle(self, env, pos):
        self.knocks = min(self.knocks + 1, 2)
        return self.knocks == 2 and super().toggle(env, pos)


class Room(EmptyEnv):
    """An empty room with one thing beside the agent, and a change to each step's reward."""

    def __init__(self, thing=lambda: None, bonus=lambda env: 0):
        super().__init__(size=5)
        self.thing, self.bonus = thing, bonus

    def _gen_grid(self, width, height):
        super()._gen_grid(width, height)
        self.grid.set(2, 1, self.thing())

    def step(self, action):
        seen, reward, *rest = super().step(action)
        return seen, reward + self.bonus(self), *rest


def fresh_floor(env):
    floor = env.grid.get(*env.agent_pos)
    return isinstance(floor, Floor) and vars(floor).setdefault("trodden_at", env.step_count) == env.step_count


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: FirstPickupPays(size=5), "has_paid"),
        (lambda: Room(lambda: StiffDoor("red")), "StiffDoor.knocks"),
        (lambda: Room(Floor, fresh_floor), "Floor.trodden_at"),
        (lambda: Room(bonus=lambda env: env.step_count > 80), "step_count"),
        (lambda: PositionBonus(Room()), "PositionBonus.counts"),
    ],
)
def test_state_that_a_level_adds_is_refused_by_name(make, words):
    with pytest.raises(InputError, match=words):
        Environment.from_simulator(make(), 0.99, seed=0)


def test_a_bonus_that_is_paid_once_cannot_be_farmed():
    def key(env):
        return env.hash(), env.carrying is not None, env.has_paid

    found = audit(
        Problem(Environment.from_simulator(FirstPickupPays(size=5), 0.99, seed=0, key=key), Goal("goal")), "native"
    )
    assert (found.realizes, found.chance, found.loop) == (True, 1, None)


def test_a_floor_that_crumbles_is_part_of_the_state():
    def crumbles(env):
        if tuple(env.agent_pos) == (2, 1) and env.grid.get(2, 1):
            env.grid.set(2, 1, None)
            return 1
        return 0

    model = Environment.from_simulator(Room(Floor, crumbles), 0.99, seed=0)
    assert audit(Problem(model, Goal("goal")), "native").loop is None


def test_every_layout_of_a_reseed_wrapper_is_imported():
    model = Environment.from_simulator(ReseedWrapper(gymnasium.make("MiniGrid-LavaGapS5-v0"), seeds=[0, 1]), 0.99)
    assert list(model.start.values()) == [Fraction(1, 2)] * 2


def test_a_small_level_needs_no_seed():
    model = Environment.from_gymnasium("MiniGrid-Empty-Random-5x5-v0", 0.99)
    assert list(model.start.values()) == [Fraction(1, 32)] * 32


@pytest.mark.parametrize(
    ("name", "seed", "words"),
    [
        ("BabyAI-GoToLocal-v0", 0, "carry . things"),
        ("MiniGrid-Dynamic-Obstacles-6x6-v0", 0, "draws again"),
        ("MiniGrid-DoorKey-16x16-v0", None, "`seed`"),
    ],
)
def test_a_level_that_is_out_of_reach_is_refused_with_the_cause(name, seed, words):
    with pytest.raises(InputError, match=words):
        Environment.from_gymnasium(name, 0.99, seed=seed)
