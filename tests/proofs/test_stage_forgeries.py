"""The two checkers' products for goals with memory, and forged machines and potentials."""

import itertools
from fractions import Fraction
from random import Random

import pytest
from corpus import LINE, XOR, shop, soap
from staged_goals import TERMS, any_goal, any_world
from support import saved

from rewardsmith import Environment, Goal, Problem, RewardClass, design
from rewardsmith._checking.verify import recheck
from rewardsmith.proofs.plain.mdp import Rejected
from rewardsmith.proofs.plain.problems import Problem as PlainProblem
from rewardsmith.proofs.plain.stages import Node, place_formula
from rewardsmith.proofs.plain.temporal import letters, parsed

both_checkers = pytest.mark.parametrize("plain", [False, True], ids=["main", "plain"])
MOVES = {"hall": {"west": "shed", "east": "gate"}, "shed": {"east": "hall"}, "gate": {"west": "hall", "out": "yard"}}
LABELS = {"key": ["shed"], "door": ["yard"]}
HALL = Environment(MOVES | {"yard": {}}, "hall", "9/10", labels=LABELS)
ERRAND = Goal(stages=["key", "door"])
OWN_TERMS = RewardClass(features={"win": "success", "lose": "failure"})
WINS = {"status": "realizable", "reward": {"weights": {"win": "1", "lose": "0"}}}
EDGES = [{"from": "empty", "when": "key", "to": "held"}, {"from": "held", "when": "door", "to": "held", "reward": "1"}]
FETCHES = {"status": "realizable", "machine": {"start": "empty", "edges": EDGES}}
RARE_GOALS = [
    Goal(avoid="c"),
    Goal(avoid="b"),
    Goal(stages=["a", "b & !b"]),
    Goal(stages=[["s1", "s2"], "a"], avoid="c"),
    Goal(stages=["b"], repeat=True),
    Goal(formula="F (a & X (b & X a))"),
    Goal(formula="a & !a"),
]


def holds(problem, result, plain):
    return recheck(problem, result, plain=plain).holds


@pytest.mark.parametrize("features", [TERMS, TERMS | {"step": 1}], ids=["own terms", "and a step"])
def test_both_products_have_the_same_states_and_pay_the_same_terms(features):
    rng = Random(0)
    for goal in RARE_GOALS * 6 + [any_goal(rng, formulas=True) for _ in range(30)]:
        problem = Problem(any_world(rng), goal, RewardClass("next_state", features))
        rule, plain = problem._instance.rule, PlainProblem(problem._normalized_dict())
        (world,), numbering = plain.worlds, rule.specifications[0].mdp.numbering
        pairs = list(map(numbering.path, range(numbering.size)))
        assert {*pairs} == {(s, a) for s, rows in world.moves.items() for a in rows}, goal
        for term in features:
            pay = plain.pay({(term,): Fraction(1)})
            expected = [sum(p * pay(s, a, t) for t, p in world.moves[s][a].items()) for s, a in pairs]
            assert list(rule.space.paid(0, [Fraction(key == term) for key in features])) == expected, (goal, term)


@both_checkers
def test_an_episode_that_ends_elsewhere_is_safe(plain):
    cliff = Environment({"s": {"leave": "yard", "jump": "pit"}, "yard": {}, "pit": {}}, "s", "1/2")
    problem = Problem(cliff, Goal(avoid=["pit"]), OWN_TERMS)
    assert holds(problem, WINS, plain)
    assert not holds(problem, WINS | {"reward": {"weights": {"win": "0", "lose": "1"}}}, plain)


@both_checkers
@pytest.mark.parametrize(("label", "state"), [("a key", "the yard"), ("F", "G"), ("key", "yard")])
def test_a_name_is_no_formula_even_if_only_one_environment_has_it(label, state, plain):
    moves = {**MOVES, "gate": {"west": "hall", "out": state}, state: {}}
    world = Environment(moves, "hall", "9/10", labels={label: ["shed"]})
    for goal in (Goal(stages=[label, state]), Goal(stages=[["gate", "shed"], [state]])):
        problem = Problem(world, goal, OWN_TERMS)
        assert holds(problem, WINS, plain) and not holds(problem, WINS | {"reward": {"weights": {"win": "-1"}}}, plain)
    sections = [{"transitions": {}}, {"transitions": {}, "labels": {label: []}}]
    assert place_formula(label, sections) == ("atom", label)


@both_checkers
def test_the_letters_of_temporal_operators_are_labels_in_a_place_and_in_a_guard(plain):
    world = Environment(MOVES | {"yard": {}}, "hall", "9/10", labels={"F": ["shed"], "G": ["yard"]})
    edges = [edge | {"when": when} for edge, when in zip(EDGES, ["F & !G", "G"])]
    claim = FETCHES | {"machine": {"start": "empty", "edges": edges}}
    assert holds(Problem(world, Goal(stages=["F & !G", "G | false"])), claim, plain)


def test_the_plain_checker_reads_a_whole_formula_and_covers_twelve_labels():
    with pytest.raises(Rejected):
        parsed("a b", temporal=True)
    assert len(letters("abcdefghijkl")) == 2**12
    world = Environment({"s": {"go": "s"}}, "s", "1/2", labels={label: ["s"] for label in "abcdefghijklm"})
    problem = Problem(world, Goal(stages=list("abcdefghijklm")), OWN_TERMS)
    found = recheck(problem, WINS, plain=True)
    assert found.holds is None and found.unchecked == ("status", "reward")


def test_nodes_with_different_memories_have_different_names():
    assert str(Node("s", "stage 1", "one")) != str(Node("s", "stage 1", "two"))


@both_checkers
def test_a_machine_must_fit_its_task(plain):
    problem = Problem(HALL, ERRAND)
    assert holds(problem, FETCHES, plain)
    stranger = {"start": "empty", "edges": [*EDGES, {"from": "held", "when": "ghost", "to": "held"}]}
    assert not holds(problem, FETCHES | {"machine": stranger}, plain)
    lacking = {"start": "m", "steps": {"m": {"hall": {"west": {"next": "m", "reward": "1"}}}}}
    assert not holds(problem, FETCHES | {"machine": lacking}, plain)
    over_labels = {"start": "m", "edges": [{"from": "m", "when": "end", "to": "m", "reward": "1"}]}
    for criterion in ("equal", "only"):
        assert not holds(soap(LINE, XOR, criterion), FETCHES | {"machine": over_labels}, plain)


@both_checkers
def test_a_reward_with_memory_has_no_table(plain):
    reward = WINS["reward"] | {"of": "state_action", "table": {}}
    assert not holds(Problem(HALL, ERRAND, OWN_TERMS), WINS | {"reward": reward}, plain)


@both_checkers
@pytest.mark.parametrize(("claim", "memory"), [(WINS, "stage 2"), (FETCHES, "held")], ids=["terms", "machine"])
def test_a_potential_is_checked_in_every_memory(claim, memory, plain):
    problem = Problem(HALL, ERRAND, OWN_TERMS)
    inside = dict.fromkeys(MOVES, "1")
    for potential, is_true in [
        ({"memories": {memory: {"hall": "1"}}}, True),
        ({"memories": {memory: inside}, "weights": {memory: "1"}}, True),
        ({"memories": {memory: {"yard": "1"}}}, False),
        ({"memories": {memory: inside}, "weights": {memory: "2"}}, False),
        ({"memories": {"elsewhere": {}}}, False),
    ]:
        found = recheck(problem, claim | {"potential": potential}, plain=plain)
        assert found.holds is is_true and ("with or without its potential" in found.message) is is_true, potential


@both_checkers
def test_a_reward_without_the_goals_terms_has_no_memories(plain):
    problem = Problem(HALL, Goal(stages=["door"]), RewardClass("next_state", {"win": "door"}))
    claim = {"status": "realizable", "reward": {"weights": {"win": "1"}}}
    assert holds(problem, claim | {"potential": {"weights": dict.fromkeys(["constant", *LABELS], "1")}}, plain)
    assert not holds(problem, claim | {"potential": {"memories": {"stage 1": {}}}}, plain)


@both_checkers
def test_a_potential_goes_with_a_soaps_machine_but_never_with_trajectories(plain):
    problem = soap(LINE, XOR)
    result = saved(design(problem, memory=True))
    memory = result["machine"]["start"]
    assert holds(problem, result | {"potential": {"memories": {memory: {"a": "1"}}}}, plain)
    order = shop("tea > jam")
    assert not holds(order, saved(design(order)) | {"potential": {"table": {}}}, plain)


@both_checkers
def test_a_potentials_discount_is_that_of_every_member(plain):
    other = Environment({"hall": {"out": "yard"}, "yard": {}}, "hall", "1/2", labels={"door": ["yard"]})
    claim = {"status": "realizable", "reward": {"weights": {"win": "1"}}}
    for worlds, stated in itertools.product([(HALL, other), (other, HALL)], [{}, {"discount": "9/10"}]):
        problem = Problem(worlds, Goal("door"), RewardClass("next_state", {"win": "door"}))
        assert holds(problem, claim | {"potential": {"weights": {"key": "1"}, **stated}}, plain) is (not stated)
