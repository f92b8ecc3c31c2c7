"""Forged and honest results that speak of only some environments, or of an estimate."""

from fractions import Fraction

import pytest
from corpus import shop
from support import saved

from rewardsmith import Environment, Goal, Problem, RewardClass, design
from rewardsmith._checking.verify import recheck
from rewardsmith.formats.certificates import read_certificate, write_certificate
from rewardsmith.proofs.certificates import Among, FarkasCertificate, Loop, Ordered, Unattainable
from rewardsmith.proofs.realizing.checker import Unfounded
from rewardsmith.proofs.realizing.kinds import checker_for
from rewardsmith.proofs.refuting.refutation import refutes

both_checkers = pytest.mark.parametrize("plain", [False, True], ids=["main", "plain"])
AVOIDS_MUD = {"status": "realizable", "reward": {"weights": {"mud": "-1"}}}


def fork(muddy, length=1, discount=0.9):
    """Two ways, of which one leads home. Only mud tells them apart, and it lies on the good or the bad one."""
    road = {f"r{k}": {"go": f"r{k + 1}" if k + 1 < length else "home"} for k in range(length)}
    moves = {"s": {"left": "r0", "right": "bog"}, **road, "bog": {"go": "pit"}, "home": {}, "pit": {}}
    return Environment(moves, "s", discount, labels={"goal": ["home"], "mud": ["r0" if muddy == "good" else "bog"]})


def forks(*kinds):
    worlds = [fork(kind, length) for length, kind in enumerate(kinds, 1)]
    return Problem(worlds, Goal("goal"), RewardClass("next_state", {"mud": "mud"}))


def holds(problem, result, plain):
    return recheck(problem, result, plain=plain).holds


def held(tried, passed, *failed):
    return {"holdout": {"failed": list(failed), "passed": passed, "tried": tried}}


@both_checkers
@pytest.mark.parametrize(
    ("keys", "is_true"),
    [
        (held(2, 2), True),
        (held(2, 1, 3), True),
        (held(0, 0), True),
        (held(2, 1), False),
        (held(2, 0, 3, 3), False),
        (held(1, 0, 3, 3), False),
        (held(2, 1, 0), False),
        (held(2, 1, 4), False),
        (held(4, 4), False),
        (held(5, 5), False),
        ({"dropped_environments": [0, 2]}, True),
        ({"dropped_environments": [0, 0]}, False),
        ({"dropped_environments": [4]}, False),
        ({"dropped_environments": [0, 1, 2, 3]}, False),
        (held(1, 1) | {"dropped_environments": [3]}, False),
    ],
)
def test_what_is_left_out_must_add_up_even_if_the_reward_serves_all(keys, is_true, plain):
    assert holds(forks("bad", "bad", "bad", "bad"), AVOIDS_MUD | keys, plain) is is_true


@both_checkers
def test_only_what_is_left_out_is_excused_and_the_message_counts_it(plain):
    problem = forks("good", "bad", "bad", "good")
    assert not holds(problem, AVOIDS_MUD | held(1, 0, 3), plain)
    assert not holds(problem, AVOIDS_MUD | {"dropped_environments": [0]}, plain)
    found = recheck(problem, AVOIDS_MUD | held(2, 1, 3) | {"dropped_environments": [0]}, plain=plain)
    assert found.holds and found.message.endswith(", less 3 of its environments")


@both_checkers
def test_a_family_has_no_table(plain):
    table = {"of": "next_state", "table": {"bog": "-1"}, "weights": {"mud": "-1"}}
    assert not holds(forks("bad", "bad"), AVOIDS_MUD | {"reward": table}, plain)


@both_checkers
def test_a_machine_must_serve_every_member(plain):
    machine = {"start": "m", "edges": [{"from": "m", "when": "mud", "to": "m", "reward": "-1"}]}
    claim = {"status": "realizable", "machine": machine}
    assert holds(forks("bad", "bad"), claim, plain) and not holds(forks("bad", "good"), claim, plain)


def among(environments, certificate):
    stated = {"format": 1, "kind": "among", "environments": environments, "certificate": certificate}
    return {"status": "unrealizable", "proof": "checked", "certificate": stated}


@both_checkers
def test_a_no_among_some_environments_is_about_just_those(plain):
    problem = forks("bad", "good", "bad")
    clash = saved(design(forks("bad", "good")))["certificate"]
    clash = clash.get("certificate", clash)
    assert holds(problem, among([0, 1], clash), plain) and holds(forks("bad", "good"), among([0, 1], clash), plain)
    for environments in ([0, 2], [], [0, 3], [-3, 1], 7, None):
        assert not holds(problem, among(environments, clash), plain)
    assert not holds(problem, among([0, 1], among([0, 1], clash)["certificate"]), plain)


@both_checkers
def test_only_a_goal_has_a_no_among_some_environments(plain):
    circle = shop("tea > jam", "jam > tea")
    assert not holds(circle, among([0], saved(design(circle))["certificate"]), plain)


def test_the_checker_does_not_rely_on_the_reader_to_place_a_certificate():
    coins = [Environment({"s": {"go": {"home": 0.5, "pit": 0.5}}, "home": {}, "pit": {}}, "s", d) for d in (0.5, 0.9)]
    instance = Problem(coins, Goal(["home"], chance=0.9))._instance
    true = Unattainable(0, Fraction(1, 2), False)
    assert refutes(instance, Among((1,), true)) and refutes(instance, Among((0, 1), true))
    assert not refutes(instance, Among((1,), Unattainable(0, Fraction(1, 3), False)))
    assert not refutes(instance, Among((), true)) and not refutes(instance, Among((-1,), true))
    both = FarkasCertificate({Ordered(0, "tea", ">", "jam"): 1, Ordered(0, "jam", ">", "tea"): 1})
    assert not refutes(shop("tea > jam", "jam > tea")._instance, Among((0,), both))


@both_checkers
@pytest.mark.parametrize(("bound", "is_true"), [("1/2", True), ("4/5", True), ("2/5", False), ("9/10", False)])
def test_a_bound_on_the_best_chance_lies_between_that_and_what_is_asked(bound, is_true, plain):
    coin = Environment({"s": {"go": {"home": 0.5, "pit": 0.5}}, "home": {}, "pit": {}}, "s", 0.9)
    problem = Problem(coin, Goal(["home"], chance=0.9))
    stated = {"format": 1, "kind": "unattainable", "environment": 0, "best_chance_at_most": bound}
    claim = {"status": "unrealizable", "proof": "checked"}
    assert holds(problem, claim | {"certificate": stated}, plain) is is_true
    assert holds(problem, claim | {"certificate": stated | {"best_chance": bound}}, plain) is (bound == "1/2")
    rule = problem._instance.rule
    assert write_certificate(read_certificate(stated, rule), rule)["best_chance_at_most"] == bound


@both_checkers
def test_a_case_has_no_more_anchors_than_there_are_environments(plain):
    moves = {"s": {"left": "home", "right": "pit"}, "home": {}, "pit": {}}
    problem = Problem(Environment(moves, "s", 0.9), Goal(["home"]), RewardClass("next_state", dict.fromkeys("abcd", 1)))
    result = saved(design(problem))
    assert holds(problem, result, plain)
    result["certificate"]["cases"][0]["anchors"] *= 2
    assert not holds(problem, result, plain)


def test_loops_must_lose_only_in_the_members_that_need_it():
    muddy = {"s": {"go": "g", "stray": "m"}, "m": {"go": "g", "wait": "m"}, "g": {}}
    endless = Environment(muddy, "s", 1, labels={"goal": ["g"], "mud": ["m"]})
    discounted = Environment({"s": {"go": "g", "wait": "s"}, "g": {}}, "s", 0.9, labels={"goal": ["g"]})
    problem = Problem([endless, discounted], Goal("goal"), RewardClass("next_state", {"win": "goal", "mud": "mud"}))
    claim = {"status": "realizable", "reward": {"weights": {"win": "1", "mud": "-1"}}}
    assert holds(problem, claim, plain=False) and holds(problem, claim, plain=True)
    checker = checker_for(problem._instance)
    assert checker.relation(Loop(0, frozenset({3}))) == ">"
    with pytest.raises(Unfounded):
        checker.relation(Loop(1, frozenset({1})))


@both_checkers
def test_a_result_is_marked_as_an_estimate_exactly_if_some_environment_is_one(plain):
    exact = forks("bad", "bad")
    document = exact.to_dict()
    document["environments"][1]["estimated"] = True
    estimated, marked = Problem.from_dict(document), AVOIDS_MUD | {"estimated": True}
    assert holds(estimated, AVOIDS_MUD, plain) is holds(exact, marked, plain) is False
    found = recheck(estimated, marked, plain=plain)
    assert found.holds and "may not in the real world" in found.message
