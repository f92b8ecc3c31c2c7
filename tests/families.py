"""Random goals in environments of different sizes, with a brute force for each member."""

from fractions import Fraction

from oracle import Oracle

from rewardsmith import Environment, Goal, Problem, RewardClass

FEATURES = {"win": "goal", "fall": "hole", "step": 1, "mud": "mud"}


def any_member(rng, size):
    states = [*(f"s{k}" for k in range(size)), "home", "pit"]

    def row():
        one, other = rng.sample(states, 2)
        return one if rng.random() < 0.4 else {one: (share := Fraction(rng.randint(1, 9), 10)), other: 1 - share}

    moves = {s: {f"a{k}": row() for k in range(2)} for s in states[:-2]} | {"home": {}, "pit": {}}
    labels = {"goal": ["home"], "hole": ["pit"], "mud": rng.sample(states, 1)}
    return Environment(moves, "s0", rng.choice(["0.9", "0.3"]), labels=labels)


def any_family(rng, goal=None, **keys):
    worlds = [any_member(rng, size) for size in [1, 2, *rng.choices([1, 2, 3], k=rng.randint(0, 3))]]
    goal = goal or Goal("goal", "hole", **rng.choice([{}, {}, {"regret": "0.1"}, {"prefer": "fastest"}]))
    features = keys.pop("features", None) or dict(list(FEATURES.items())[: rng.randint(2, 4)])
    return Problem(worlds, goal, RewardClass("next_state", features, **keys))


def oracles(problem):
    return [Oracle(Problem(world, problem.task, problem.reward)._normalized_dict()) for world in problem.environments]


def served(judges, weights):
    return [judge.realizes({"weights": weights}) for judge in judges]
