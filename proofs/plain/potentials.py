"""A potential must be 0 where an episode ends, be for the problem's discount, and agree with its own weights."""

from collections.abc import Mapping
from typing import Any

from rewardsmith.proofs.plain.mdp import need, number
from rewardsmith.proofs.plain.problems import Problem


def need_safe_potential(problem: Problem, result: Mapping[str, Any]) -> None:
    potential, machine = result["potential"], result.get("machine")
    need(problem.task["type"] != "trajectory_order", "shaping changes the returns of trajectories")
    memories = set(problem.product.phases.steps) if problem.product and problem.terms else set()
    if machine is not None:
        ends = (edge[end] for edge in machine.get("edges", ()) for end in ("from", "to"))
        memories = {machine["start"], *machine.get("steps", ()), *ends}
    need(potential.get("memories", {}).keys() <= memories, "the potential names a memory that the reward lacks")
    weights = {word: number(weight) for word, weight in potential.get("weights", {}).items()}
    for section in (section for own in problem.members or [problem] for section in own.sections):
        discount = number(section["discount"])
        need(number(potential.get("discount", discount)) == discount, "the potential is for another discount")
        labels = {word: set(states) for word, states in section.get("labels", {}).items()}
        need(weights.keys() <= {"constant", *labels, *memories}, "the potential weighs a label that there is not")
        for memory in memories or [""] if potential.keys() & {"table", "memories"} else ():
            table = potential["table"] if "table" in potential else potential["memories"].get(memory, {})
            need(table.keys() <= section["transitions"].keys(), "the potential names a stranger")
            for state, actions in section["transitions"].items():
                level = number(table.get(state, 0))
                need(actions or not level, "the potential is not 0 where an episode ends")
                holding = (word for word in weights if word in ("constant", memory) or state in labels.get(word, ()))
                is_as_weighed = level == sum(weights[word] for word in holding)
                need(is_as_weighed or not actions or "weights" not in potential, "the potential is not its weights'")
