"""Tiny problems, and the pieces of results written out by hand, for the forged and honest results of tests/proofs."""

from rewardsmith import Problem

SHOP = {"discount": "1/2", "start": "shop", "transitions": {"shop": {"tea": "shop", "jam": "shop", "oats": "shop"}}}
FORK = {
    "discount": "1/2",
    "start": "top",
    "transitions": {
        "top": {"l": "left", "r": "right"},
        "left": {"x": "end", "y": "end"},
        "right": {"x": "end", "y": "end"},
        "end": {},
    },
}
RING = {"discount": "1/2", "start": "a", "transitions": {"a": {"x": "b", "y": "b"}, "b": {"x": "a", "y": "a"}}}
LINE = RING | {"transitions": {"a": {"x": "b", "y": "b"}, "b": {"x": "end", "y": "end"}, "end": {}}}
COIN = LINE | {"start": {"a": "1/2", "b": "1/2"}, "transitions": LINE["transitions"] | {"a": {"x": "end", "y": "end"}}}
XOR = {"xy": {"a": "x", "b": "y"}, "yx": {"a": "y", "b": "x"}}
FEATURES = {"sweet": {"shop": {"jam": 1}}, "hot": {"shop": {"tea": 1}}}


def posed(environment, task, **reward):
    place = {"environments": environment} if isinstance(environment, list) else {"environment": environment}
    return Problem.from_dict({**place, "task": task, "reward": reward})


def shop(*order, environment=SHOP, **reward):
    """Each trajectory is one step, so its return is one entry of the reward."""
    walks = {item: ["shop", item] for item in ("tea", "jam", "oats")}
    return posed(environment, {"type": "trajectory_order", "trajectories": walks, "order": list(order)}, **reward)


def diets(*order, **reward):
    """Each policy takes one action for ever, so its value is twice one entry."""
    policies = {item: {"shop": item} for item in ("tea", "jam", "oats")}
    return posed(SHOP, {"type": "policy_order", "policies": policies, "order": list(order)}, **reward)


def soap(environment, policies, criterion="equal", ignore_unreached=False, **reward):
    task = {"type": "soap", "policies": policies, "criterion": criterion, "ignore_unreached": ignore_unreached}
    return posed(environment, task, **reward)


def allowed(environment, actions, **reward):
    return posed(environment, {"type": "soap", "allowed": actions}, **reward)


def yes(table, of="state_action", **keys):
    return {"status": "realizable", "proof": "checked", "reward": {"of": of, "table": table}, **keys}


def pays(tea=0, jam=0, oats=0, **keys):
    return yes({"shop": {"tea": tea, "jam": jam, "oats": oats}}, **keys)


def weighs(sweet, hot, **keys):
    return {"status": "realizable", "reward": {"weights": {"sweet": sweet, "hot": hot}}, **keys}


def weighting(*facts):
    return {"kind": "weighting", "facts": list(facts)}


def refuted(certificate, **keys):
    return {"status": "unrealizable", "proof": "checked", "certificate": certificate, **keys}


def no(*facts, **keys):
    return refuted(weighting(*facts), **keys)


def obstructed(kind, policy, environment=0, **parts):
    return refuted({"kind": kind, "environment": environment, "policy": policy, **parts})


def ordered(line, weight=1, environment=0):
    better, relation, worse = line.split()
    parts = {"better": better, "relation": relation, "worse": worse}
    return {"kind": "ordered", "environment": environment, "weight": weight, **parts}


def above(good, weight=1, environment=0):
    return {"kind": "above", "environment": environment, "good": good, "weight": weight}


def below(policy, weight=1, environment=0):
    return {"kind": "below", "environment": environment, "policy": policy, "weight": weight}


def gap(state, action, weight=1, environment=0):
    return {"kind": "gap", "environment": environment, "state": state, "action": action, "weight": weight}


def change(term, before, after):
    return {"term": term, "before": before, "after": after}


def widest(size, *facts, objective="margin", **keys):
    """The keys that say that a margin is the largest."""
    kind = "value" if objective == "margin" else "action"
    claims = {"objective": objective, "objective_value": size, "optimal": True, "margin": size, "margin_kind": kind}
    return claims | ({"certificate": weighting(*facts)} if facts else {}) | keys


def machine(start="m", **memories):
    """Each memory maps "state action" to (next memory, reward)."""
    steps = {memory: {} for memory in memories}
    for memory, moves in memories.items():
        for move, (following, reward) in moves.items():
            state, action = move.split()
            steps[memory].setdefault(state, {})[action] = {"next": following, "reward": reward}
    return {"status": "realizable", "proof": "checked", "machine": {"start": start, "steps": steps}}


def detour(good, state, action, weight=1):
    return gap(state, action, weight) | {"kind": "detour", "good": good}


def circuit(*lines, environment=0):
    facts = [ordered(line, environment=environment) for line in lines]
    return refuted({"kind": "circuit", "facts": [{k: v for k, v in fact.items() if k != "weight"} for fact in facts]})


def clauses(literals, facts, *steps):
    """A literal is "tea 1", for tea at least 1. A step is its literals, and then "by" or "weights" with their
    numbers."""
    thresholds = [{"unknown": ["shop", item], "at_least": value} for item, value in map(str.split, literals)]
    listed = [{"literals": own, how: numbers} for own, how, numbers in steps]
    return {"kind": "clauses", "literals": thresholds, "facts": [ordered(line) for line in facts], "clauses": listed}


def goal(environment, reach, task=(), **reward):
    return posed(environment, {"type": "goal", "reach": reach, **dict(task)}, **reward)


def loop(policy, weight=1, environment=0):
    return below(policy, weight, environment) | {"kind": "loop"}


def cases(*each):
    """Each is a list of anchors, and then its facts."""
    return refuted({"kind": "cases", "cases": [weighting(*facts) | {"anchors": anchors} for anchors, *facts in each]})


def cover(unknowns, *nodes):
    """A node that is text is a plane to split by."""
    written = [{"kind": "split", "plane": node} if isinstance(node, str) else node for node in nodes]
    return refuted({"kind": "cover", "unknowns": [[name] for name in unknowns], "nodes": written})
