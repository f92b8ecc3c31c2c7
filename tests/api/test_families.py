"""Families as a user meets them: `each`, the summary, members that clash, holdouts, and parallel work."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import run, saved

import rewardsmith
from rewardsmith import Environment, Goal, InputError, Problem, RewardClass, audit, design, repair, sweep, verify
from rewardsmith._solving.holdout import least_share
from rewardsmith.bench.papers.families import FEATURES, lakes

GOAL = Goal("goal", "hole")
LAKES = {
    "environments": [
        {"gymnasium": "FrozenLake-v1", "each": {"discount": [0.95, 0.99], "map_name": ["4x4", "8x8"]}},
        {"gymnasium": "FrozenLake-v1", "discount": 0.99, "options": {"is_slippery": False}},
    ],
    "task": {"type": "goal", "reach": "goal", "avoid": "hole", "regret": 0.1},
    "reward": {"of": "next_state", "features": {"win": "goal", "fall": "hole", "step": 1}},
}


def fork(muddy, length=1):
    """Two ways, of which one leads home. Only mud can tell them apart, and it lies on the good or the bad one."""
    road = {f"r{k}": {"go": f"r{k + 1}" if k + 1 < length else "home"} for k in range(length)}
    moves = {"s": {"left": "r0", "right": "bog"}, **road, "bog": {"go": "pit"}, "home": {}, "pit": {}}
    mud = {"mud": ["r0" if muddy == "good" else "bog"]} if muddy else {}
    return Environment(moves, "s", 0.9, labels={"goal": ["home"], "hole": ["pit"], **mud})


def forks(*kinds):
    worlds = [fork(kind, length) for length, kind in enumerate(kinds, 1)]
    return Problem(worlds, GOAL, RewardClass("next_state", {"mud": "mud"}))


def test_each_makes_every_combination_with_the_last_key_fastest():
    problem = Problem.from_dict(LAKES)
    shapes = [(float(each.discount), len(each.states)) for each in problem.environments]
    assert shapes == [(0.95, 16), (0.95, 64), (0.99, 16), (0.99, 64), (0.99, 16)]
    assert Problem.from_dict(problem.to_dict()) == problem == pickle.loads(pickle.dumps(problem))


def test_a_range_of_seeds_includes_both_ends():
    pytest.importorskip("minigrid")
    section = {"gymnasium": "MiniGrid-LavaGapS5-v0", "discount": 0.9, "each": {"seed": "3..5"}}
    problem = Problem.from_dict(
        LAKES
        | {
            "environments": [section],
            "task": {"type": "goal", "reach": "goal"},
            "reward": {"of": "next_state", "features": {"win": "goal"}},
        }
    )
    assert problem.environments == tuple(
        Environment.from_gymnasium(section["gymnasium"], 0.9, seed=k) for k in (3, 4, 5)
    )


@pytest.mark.parametrize(
    ("each", "words"),
    [
        ({"seed": "5..1"}, r"environments\[0\].each.seed: there are no values"),
        ({"seed": "0.5..1"}, "a range has two whole numbers"),
        ({"seed": "0..99999999999"}, "more than the limit"),
        ({"discount": [0.5]}, "also given outside `each`"),
        ({"map_name": ["4x4", "9x9"]}, r"environments\[0\]\(map_name 9x9\)"),
    ],
)
def test_a_bad_each_or_a_member_that_cannot_be_imported_is_named(each, words):
    with pytest.raises(InputError, match=words):
        Problem.from_dict(LAKES | {"environments": [{"gymnasium": "FrozenLake-v1", "discount": 0.9, "each": each}]})


def test_a_label_need_be_in_only_some_members():
    assert [each.realizes for each in audit(forks("bad", None), {"weights": {"mud": -1}}).environments] == [True, False]
    with pytest.raises(InputError, match="unknown label or term 'mud'"):
        forks(None, None)


def test_a_no_names_the_members_that_clash_and_a_forged_one_is_refused():
    problem = forks("bad", "bad", "good", "bad", "bad")
    result = design(problem)
    assert "Environments 1, 3 clash." in str(result)
    for plain in (False, True):
        assert verify(problem, saved(result), plain=plain)
        for others in ([0, 1], [0], [0, 9], []):
            forged = saved(result)
            forged["certificate"]["environments"] = others
            assert not verify(problem, forged, plain=plain)


def test_dropping_and_holding_out_are_part_of_what_is_verified():
    problem = forks("good", "bad", "bad", "bad", "good")
    fewest, held = design(problem, drop_conflicts=True), design(forks("bad", "bad", "good", "bad"), holdout=2)
    assert fewest.dropped_environments == (0, 4) and "environments 1, 5" in str(fewest)
    assert saved(held)["holdout"] == {"tried": 2, "passed": 1, "failed": [2]} and "estimate" in str(held)
    for plain in (False, True):
        assert verify(problem, saved(fewest), plain=plain)
        for dropped in ([0], [0, 1, 2, 3, 4], [0, 4, 5], [0, 0, 4]):
            assert not verify(problem, saved(fewest) | {"dropped_environments": dropped}, plain=plain)
        family = forks("bad", "bad", "good", "bad")
        assert verify(family, saved(held), plain=plain)
        for holdout in ({"tried": 1, "passed": 1, "failed": []}, {"tried": 4, "passed": 4, "failed": []}):
            assert not verify(family, saved(held) | {"holdout": holdout}, plain=plain)
    with pytest.raises(InputError, match="holdout: .* leave at least one"):
        design(problem, holdout=5)


def test_the_bound_on_the_share_is_that_of_clopper_and_pearson():
    assert least_share(20, 20) == pytest.approx(0.05 ** (1 / 20)) and least_share(0, 20) == 0


@pytest.mark.whole
def test_a_function_a_term_and_the_other_commands_serve_a_family():
    worlds = lakes(range(6))
    features = {"win": "goal", "fall": "hole", "left": lambda s, a, t: a == "0"}
    problem = Problem(worlds, Goal("goal", "hole", regret="0.05"), RewardClass("transition", features))
    result = design(problem, ranges=True)
    assert result.reward.table is None and result.ranges and verify(pickle.loads(pickle.dumps(problem)), result)
    assert audit(problem, "native").environments == audit(problem, {"weights": {"win": 1}}).environments
    assert audit(problem, repair(problem, {"weights": {"win": 1, "left": 1}}, robust=True))
    assert len(sweep(problem, "native", {"discount": [0.5, 0.9]}).points) == 2
    assert len(rewardsmith.plot_audit(problem, result).axes) == 2
    with pytest.raises(InputError, match="no one table"):
        rewardsmith.to_numpy(problem, result)


@pytest.mark.whole
def test_work_in_parallel_gives_the_same_audit(empty_folder):
    Path("p.json").write_text(json.dumps(LAKES))
    alone = audit(problem := rewardsmith.load("p.json"), "native")
    with ThreadPoolExecutor(2) as pool:
        assert rewardsmith.load("p.json", executor=pool) == problem
        assert audit(problem, "native", executor=pool) == alone
    assert "It serves 3 of 5 environments" in str(alone)
    assert json.loads(run("audit", "p.json", "native", "--jobs", 2, "--json").stdout) == alone.to_dict()


@pytest.mark.whole
@pytest.mark.parametrize(
    ("fall", "best", "near", "worst"), [(0, 70, 94, 0.328), (-2, 82, 100, 0.037), (-5, 87, 99, 0.89)]
)
def test_a_hundred_random_lakes(fall, best, near, worst):
    found = audit(Problem(lakes(range(100)), GOAL, FEATURES), {"weights": {"win": 1, "fall": fall}})
    regrets = [float(each.best_chance - each.chance) for each in found.environments]
    assert (sum(each.realizes for each in found.environments), sum(x <= 0.05 for x in regrets)) == (best, near)
    assert round(max(regrets), 3) == worst


def test_loops_must_lose_only_in_a_member_that_needs_it_for_values():
    muddy = {"s": {"go": "g", "stray": "m"}, "m": {"go": "g", "wait": "m"}, "g": {}}
    endless = Environment(muddy, "s", 1, labels={"goal": ["g"], "mud": ["m"]})
    discounted = Environment({"s": {"go": "g", "wait": "s"}, "g": {}}, "s", 0.9, labels={"goal": ["g"]})
    for worlds in ([endless, discounted], [discounted, endless]):
        problem = Problem(worlds, Goal("goal"), RewardClass("next_state", {"win": "goal", "mud": "mud"}))
        result = design(problem)
        assert result.reward.weights["mud"] < 0 and verify(problem, result) and verify(problem, result, plain=True)


def test_a_holdout_among_environments_that_share_a_table_is_verified():
    moves = ({"s": {"a": "g", "b": other}, "m": {"a": "g"}, "g": {}} for other in ("s", "m"))
    worlds = [Environment(own, "s", 0.9, labels={"goal": ["g"], "mud": ["m"]}) for own in moves]
    for rewards in (RewardClass("next_state", {"win": "goal", "mud": "mud"}), RewardClass("next_state")):
        result = design(problem := Problem(worlds, Goal("goal"), rewards), holdout=1)
        assert verify(problem, saved(result)) and verify(problem, saved(result), plain=True)


@pytest.mark.parametrize("others", [["8x8"], ["8x8", "4x4"]], ids=["one map", "a family"])
@pytest.mark.parametrize("form", [lambda result: result, saved], ids=["in memory", "saved"])
def test_a_result_from_one_map_is_tried_on_others_by_its_weights(others, form):
    def posed(maps):
        worlds = [Environment.from_gymnasium("FrozenLake-v1", 0.99, map_name=each) for each in maps]
        return Problem(worlds, Goal("goal", "hole", regret=0.1), FEATURES)

    result, elsewhere = design(posed(["4x4"])), posed(others)
    found, expected = audit(elsewhere, form(result)), audit(elsewhere, {"weights": result.reward.weights})
    assert (found.realizes, found.chance) == (expected.realizes, expected.chance)
    assert any("only its weights are used" in note for note in found.notes)
    assert audit(elsewhere, repair(elsewhere, form(result)))
    assert not verify(elsewhere, result)
