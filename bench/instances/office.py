"""The Office world of Toro Icarte et al., "Reward Machines: Exploiting Reward Function Structure in Reinforcement
Learning", with its four tasks. The example `office.yaml` has the map."""

from fractions import Fraction
from importlib.resources import files

import rewardsmith
from rewardsmith import Environment, Goal

TASKS = {
    "coffee, then the office": Goal(stages=["coffee", "office"], avoid="plant"),
    "mail, then the office": Goal(stages=["mail", "office"], avoid="plant"),
    "both, in either order": Goal(formula="G !plant & F (coffee & F office) & F (mail & F office)"),
    "a, b, c, d": Goal(stages=["a", "b", "c", "d"], avoid="plant"),
}
_WAYS = ["up", "right", "down", "left"]


def office(slip: Fraction = Fraction(0)) -> Environment:
    """Return the world in which a move goes to each side with the chance `slip`."""
    world = rewardsmith.load(str(files("rewardsmith.examples") / "office.yaml")).environments[0]

    def row(state: str, way: int) -> dict[str, Fraction]:
        chances: dict[str, Fraction] = {}
        for turn, chance in ((0, 1 - 2 * slip), (1, slip), (3, slip)):
            (arrival,) = world.transitions[state][_WAYS[(way + turn) % 4]]
            chances[arrival] = chances.get(arrival, 0) + chance
        return chances

    moves = {state: {action: row(state, way) for way, action in enumerate(_WAYS)} for state in world.states}
    return Environment(moves, world.start, world.discount, layout=world.layout, labels=world.labels)
