"""The stand-ins for random generators, against the genuine ones."""

import math
import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from random import random as imported_by_name

import gymnasium
import numpy as np
import pytest
import scipy.stats
from gymnasium.spaces import Discrete
from hypothesis import given, settings
from hypothesis import strategies as st

from rewardsmith import Environment, InputError

DICE = np.random.default_rng(0)
SAMPLES = 500


class OneDraw(gymnasium.Env):
    """It shows what `draw(env)` returns, and ends."""

    observation_space = Discrete(100)
    action_space = Discrete(1)

    def __init__(self, draw):
        self.draw = draw
        self.legacy = np.random.RandomState(1)
        self.python = random.Random(1)
        self.roll = np.random.default_rng(1).integers
        self.die = Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.fresh = np.random.RandomState(seed)
        return "start", {}

    def step(self, action):
        return self.draw(self), 0.0, True, False, {}


def imported(draw):
    return Environment.from_simulator(OneDraw(draw), 0.9)


def chances(draw):
    return dict(imported(draw).transitions["start"]["0"])


sizes = st.sampled_from(["None", "2", "()", "(1, 2)"])
shares = st.sampled_from(["0.25", "np.float64(0.3)", "np.float32(0.5)", "0", "1"])
populations = st.sampled_from(["3", "np.int64(3)", "[4, 5, 6]", "['a', 'b', 'c']", "np.array([0.5, 1.5, 2.5])"])
weights = st.sampled_from(["None", "[0.25, 0.25, 0.5]", "np.array([0.1, 0, 0.9])"])
comparisons = st.sampled_from(["<", "<=", ">", ">="])
grids = st.sampled_from(["TABLE", "TABLE[0]", "[1, 2, 3]"])


def calls(template, *parts):
    return st.tuples(*parts).map(lambda drawn: template.format(*drawn))


SHARED = [
    calls("rng.random({}) {} {}", st.sampled_from(["None", "2", "(1, 2)"]), comparisons, shares),
    calls("{} {} rng.random()", shares | st.just("np.cumsum([0.1, 0.2, 0.3])"), comparisons),
    calls("rng.uniform({}, 1) {} {}", st.sampled_from(["-1", "1", "[0, 0.5]"]), comparisons, shares),
    calls("rng.random(2)[1] {} {}", comparisons, shares),
    calls("rng.choice({}, {}, {}, {})", populations, sizes, st.booleans(), weights),
    calls("rng.binomial({}, {}, {})", st.sampled_from(["2", "np.int64(3)"]), shares, sizes),
    calls("rng.multinomial(2, [0.25, 0.25, 0.5], {})", st.sampled_from(["None", "2"])),
    calls("spoiled(rng.permutation({}))", grids | st.just("3")),
    calls("shuffled(rng, {})", grids),
]
kinds = st.sampled_from(["np.int64", "np.uint8", "int", "bool"])
PROGRAMS = {
    "np_random": [
        *SHARED,
        calls("rng.integers(0, {}, {}, {}, {})", st.just(1), sizes, kinds, st.booleans()),
        calls("rng.integers({}, 3)", st.sampled_from(["1", "[0, 1]", "np.int8(0)"])),
        calls("spoiled(rng.choice(TABLE, {}, axis={}))", sizes, st.integers(0, 1)),
        calls("shuffled(rng, TABLE, axis={})", st.integers(0, 1)),
        calls("spoiled(rng.permutation(TABLE, axis={}))", st.integers(0, 1)),
    ],
    "legacy": [*SHARED, calls("rng.randint(0, 2, {}, {})", sizes, kinds), calls("rng.rand(2) < {}", shares)],
    "python": [
        calls("rng.random() {} {}", comparisons, shares),
        calls("rng.uniform({}, 0) < 0.25", st.integers(-1, 1)),
        calls("rng.randrange({})", st.sampled_from(["3", "1, 4", "6, 0, -2"])),
        calls("rng.randint(1, {}), rng.getrandbits(1)", st.integers(1, 3)),
        calls("rng.choice({})", st.sampled_from(["'abc'", "[[1], [2]]", "range(2, 5)"])),
        calls("rng.choices('abc', {}, k=2)", st.sampled_from(["None", "[1, 0, 3]", "cum_weights=[0.5, 1, 2]"])),
        calls("rng.sample('abc', 2, counts={})", st.sampled_from(["None", "[2, 1, 1]"])),
        calls("shuffled(rng, {})", st.just("[1, 2, 3]")),
    ],
}


def spoiled(drawn):
    """Writes into what was drawn, which shows whether that is a copy."""
    drawn += 10
    return drawn


def shuffled(rng, items, **options):
    rng.shuffle(items, **options)
    return items


def described(value):
    return f"{type(value).__name__} {getattr(value, 'dtype', '')} {np.shape(value)} {value!r}"


def run(lines, rng):
    scope = {"np": np, "rng": rng, "spoiled": spoiled, "shuffled": shuffled, "TABLE": np.array([[1, 2], [3, 4]])}
    return "; ".join([*(described(eval(line, scope)) for line in lines), str(scope["TABLE"].tolist())])


@pytest.mark.parametrize("generator", PROGRAMS)
@settings(max_examples=settings.default.max_examples)
@given(data=st.data())
def test_a_drawn_program_has_the_types_copies_and_frequencies_of_the_genuine_generator(generator, data):
    lines = [
        compile(line, line, "eval")
        for line in data.draw(st.lists(st.one_of(PROGRAMS[generator]), min_size=1, max_size=2))
    ]
    genuine = {"np_random": np.random.default_rng, "legacy": np.random.RandomState, "python": random.Random}
    rng = genuine[generator](0)
    counts = Counter(run(lines, rng) for _ in range(SAMPLES))
    found = chances(lambda env: run(lines, getattr(env, generator)))
    assert counts.keys() <= found.keys()
    for outcome, chance in found.items():
        mean = SAMPLES * chance
        assert abs(counts[outcome] - mean) <= 5 * math.sqrt(mean * (1 - chance)) + 3 * (0 < chance < 1)


@pytest.mark.parametrize(
    "draw",
    [
        lambda env: random.random() < 0.25,
        lambda env: imported_by_name() < 0.25,
        lambda env: np.random.rand() < 0.25,
        lambda env: np.random.randint(4) == 0,
        lambda env: DICE.random() < 0.25,
        lambda env: env.legacy.choice(4) == 0,
        lambda env: env.python.choice("abcd") == "a",
        lambda env: env.fresh.randint(4) == 0,
        lambda env: env.roll(4) == 0,
        lambda env: env.die.sample() == 0,
        lambda env: Discrete(4).sample() == 0,
        lambda env: np.random.default_rng().random() < 0.25,
        lambda env: np.random.RandomState().rand() < 0.25,
        lambda env: random.Random().random() < 0.25,
    ],
)
def test_every_generator_within_reach_is_followed_and_put_back(draw):
    before = random.getstate(), np.random.get_state()[2], DICE.bit_generator.state, random.random, np.random.rand
    assert chances(draw) == {"True": Fraction(1, 4), "False": Fraction(3, 4)}
    assert before == (
        random.getstate(),
        np.random.get_state()[2],
        DICE.bit_generator.state,
        random.random,
        np.random.rand,
    )


@pytest.mark.parametrize(
    ("draw", "words"),
    [
        (lambda env: random.SystemRandom().random() < 1e-6, "new generator"),
        (lambda env: np.random.Generator(np.random.PCG64()).random() < 1e-6, "new generator"),
        (lambda env: scipy.stats.bernoulli.rvs(1e-6), "global `numpy.random`"),
        (lambda env: random.gauss(0, 1) > 0, "random.gauss"),
        (lambda env: env.np_random.choice(3, 2, replace=False, shuffle=False), "shuffle=False"),
    ],
)
def test_randomness_that_cannot_be_followed_is_refused(draw, words):
    with pytest.raises(InputError, match=words):
        imported(draw)


def far_apart(env):
    """The share of tries that fit depends on the first draw."""
    first = int(env.np_random.integers(4))
    while abs((second := int(env.np_random.integers(4))) - first) < 2:
        pass
    return first, second


def distinct_cells(env):
    cells = []
    while len(cells) < 2:
        cell = (int(env.np_random.integers(2)), int(env.np_random.integers(2)))
        cells += [cell] * (cell not in cells)
    return cells[1]


def ruin(env):
    purse = 1
    while 0 < purse < 3:
        purse += 1 if random.random() < 0.25 else -1
    return purse


def three_tries(env):
    return any(random.random() < 0.5 for _ in range(3))


def rare_long_way(env):
    while env.np_random.integers(2):
        pass
    return random.random() < 0.01 and all(random.random() < 0.5 for _ in range(6))


@pytest.mark.parametrize(
    ("draw", "expected"),
    [
        (far_apart, {(0, 2): "1/8", (0, 3): "1/8", (1, 3): "1/4", (2, 0): "1/4", (3, 0): "1/8", (3, 1): "1/8"}),
        (distinct_cells, {(x, y): "1/4" for x in (0, 1) for y in (0, 1)}),
        (ruin, {0: "12/13", 3: "1/13"}),
        (three_tries, {True: "7/8", False: "1/8"}),
        (rare_long_way, {True: "1/6400", False: "6399/6400"}),
    ],
)
def test_drawing_again_until_it_fits_has_exact_chances(draw, expected):
    found = imported(draw)
    assert found.transitions["start"]["0"] == {str(key): Fraction(chance) for key, chance in expected.items()}
    assert any("draws again" in note for note in found.notes) == (draw is not three_tries)


@pytest.mark.parametrize("shown", [lambda tries: tries, lambda tries: tries > 12])
def test_a_loop_that_counts_its_tries_is_no_retry(shown):
    def draw(env):
        tries = 0
        while env.np_random.integers(2):
            tries += 1
        return shown(tries)

    try:
        assert chances(draw)["True"] == Fraction(1, 2**13)
    except InputError as error:
        assert "branches" in str(error)


def test_other_threads_keep_their_generators_during_an_import():
    is_inside, has_drawn = threading.Event(), threading.Event()

    def draw(env):
        is_inside.set()
        has_drawn.wait(10)
        return random.random() < 0.5

    with ThreadPoolExecutor(2) as pool:
        imports = [pool.submit(chances, draw) for _ in range(2)]
        is_inside.wait(10)
        drawn = [random.random(), np.random.rand(), np.random.default_rng().random(), DICE.random()]
        has_drawn.set()
        assert [each.result() for each in imports] == [{"True": 0.5, "False": 0.5}] * 2
    assert all(type(number) is float for number in drawn)
