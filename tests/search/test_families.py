"""Goals in environments of different sizes, against the brute force in each member."""

from itertools import product
from random import Random

from families import any_family, oracles, served
from hypothesis import given
from hypothesis import strategies as st
from support import saved

from rewardsmith import Goal, audit, design, repair, verify

seeds = st.integers(0, 10**6)
VALUES = [-1, 0, 1]


@given(seeds)
def test_a_design_among_few_values_agrees_with_trying_them_all_in_every_member(seed):
    problem = any_family(Random(seed), values=VALUES)
    judges, features = oracles(problem), problem.reward.features
    tables = [served(judges, dict(zip(features, point))) for point in product(VALUES, repeat=len(features))]
    result = design(problem)
    assert (result.status == "realizable") == any(map(all, tables))
    if result.status == "unrealizable":
        assert not any(all(row[e] for e in result.certificate["environments"]) for row in tables)
    if result.status != "unknown":
        assert verify(problem, saved(result)) and verify(problem, saved(result), plain=True)
    fewest = design(problem, drop_conflicts=True)
    if fewest.status == "realizable":
        kept = served(judges, fewest.reward.weights)
        assert fewest.dropped_environments == tuple(e for e, passes in enumerate(kept) if not passes)
        assert verify(problem, saved(fewest)) and verify(problem, saved(fewest), plain=True)
        assert (not fewest.dropped_environments) == (result.status == "realizable")


@given(seeds, st.sampled_from([{}, {"loops": "lose"}, {"bounds": (0, 1)}]))
def test_an_audit_a_holdout_and_a_repair_agree_with_the_brute_force_in_each_member(seed, keys):
    rng = Random(seed)
    problem = any_family(rng, **keys)
    judges = oracles(problem)
    weights = {key: rng.choice([0, 1]) for key in problem.reward.features}
    found = audit(problem, {"weights": weights})
    assert [each.realizes for each in found.environments] == served(judges, weights)
    for each, judge in zip(found.environments, judges):
        (world,) = judge.worlds
        assert (each.chance, each.best_chance) == (judge.chance(world, {"weights": weights}), judge.goals[world].best)
    held = design(problem, holdout=1)
    for result in (held, repair(problem, {"weights": weights})):
        assert verify(problem, saved(result)) and verify(problem, saved(result), plain=True)
    if held.reward:
        *searched, last = served(judges, held.reward.weights)
        assert all(searched) and held.holdout["failed"] == (() if last else (len(searched),))


@given(seeds, st.booleans())
def test_both_checkers_agree_on_a_goal_in_stages_for_a_family(seed, memory):
    rng = Random(seed)
    features = rng.choice([{"win": "success", "lose": "failure"}, {"win": "goal", "mud": "mud"}])
    problem = any_family(rng, Goal(stages=["mud", "goal"], avoid="hole"), features=features)
    result = design(problem, memory=memory)
    assert result.status == "unknown" or (verify(problem, saved(result)) and verify(problem, saved(result), plain=True))
    claim = {"status": "realizable", "reward": {"weights": {key: rng.randint(-1, 1) for key in features}}}
    assert verify(problem, claim) == verify(problem, claim, plain=True) == audit(problem, claim).realizes
