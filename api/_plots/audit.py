"""A picture of an audit: what an optimal agent does, with the places where it goes wrong."""

import textwrap
from collections.abc import Collection, Mapping
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

from rewardsmith._checking.audit import audit
from rewardsmith._plots.maps import Arrow, Cells, extent, frame, headings, label, square
from rewardsmith._plots.reward import drawn_optimum
from rewardsmith._problem import Problem
from rewardsmith._result import RewardLike, as_reward
from rewardsmith.core.errors import InputError, require
from rewardsmith.mdp.indexing import Choices
from rewardsmith.mdp.mdp import Mdp, undiscounted
from rewardsmith.tasks.goals.reach_avoid import GoalRule

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLOURS = {"to reach": "#9fd6a6", "to avoid": "#b9c6d6", "a loop": "#ffd166", "goes wrong": "#f4a294"}
_ROWS = 40  # The most states that are listed where there is no map.


class _Scene(NamedTuple):
    """A scene is what one panel shows: an optimal agent's `actions`, and the states that it has `reached`.

    `marks` has the states for each key of `_COLOURS`, where a later key covers an earlier one.
    """

    mdp: Mdp
    actions: Choices
    reached: Collection[int]
    marks: Mapping[str, Collection[int]]
    title: str

    def colour(self, s: int) -> str:
        plain = "white" if self.mdp.numbering.options[s] else "0.85"
        return next((_COLOURS[word] for word in reversed(_COLOURS) if s in self.marks.get(word, ())), plain)


def plot_audit(problem: Problem, *rewards: RewardLike) -> "Figure":
    """Draw the optimal actions under each reward, side by side, with the bad states and any loop marked.

    They are drawn on the map if the states have a layout, and otherwise listed. With several environments, it is the
    first that fails.
    """
    require("matplotlib", "plot")
    from matplotlib.patches import Patch

    from rewardsmith._plots.figure import Figure

    if not rewards:
        raise InputError("reward: give one or more to draw")
    scenes = [_scene(problem, reward) for reward in rewards]
    figure = Figure(layout="constrained")
    for axes, (scene, cells) in zip(figure.subplots(1, len(scenes), squeeze=False)[0], scenes):
        width, height = _on_map(axes, scene, cells) if cells else _as_list(axes, scene)
        figure.set_size_inches(width * len(scenes), height + 1.7)
        lines = (part for line in scene.title.splitlines() for part in textwrap.wrap(line, int(12 * width)))
        axes.set_title("\n".join(lines), fontsize=10, parse_math=False)
    drawn = {scene.colour(s) for scene, cells in scenes for s in cells or scene.reached}
    used = [word for word, colour in _COLOURS.items() if colour in drawn]
    if used:
        keys = [Patch(facecolor=_COLOURS[word], label=word) for word in used]
        figure.legend(handles=keys, loc="outside lower center", ncols=len(used), frameon=False)
    return figure


def _scene(problem: Problem, reward: RewardLike) -> tuple[_Scene, Cells]:
    found = audit(problem, reward)
    e = found.violations[0].environment if found.violations else 0
    space, weights = problem._space.locate(as_reward(reward))
    mdp = space.mdps[e]
    numbering = mdp.numbering
    actions = dict(drawn_optimum(mdp, space.paid(e, weights)))
    bad = [each for each in found.violations if each.environment == e and each.kind == "unacceptable_optimal"][:1]
    loops = [found.loop] if found.loop and found.loop.environment == e else []
    for policy in (*(each.policy or {} for each in bad), *(each.policy for each in loops)):
        actions |= {(s := numbering.index[state]): [numbering.pairs[s][action]] for state, action in policy.items()}
    marks: dict[str, Collection[int]] = {
        "a loop": {numbering.index[state] for each in loops for state in each.states},
        "goes wrong": {numbering.index[state] for each in bad for state in each.deviations or ()},
    }
    marks["goes wrong"] = {*marks["goes wrong"]} - {*marks["a loop"]}
    if isinstance(rule := problem._instance.rule, GoalRule):
        marks |= {
            "to reach": rule.specifications[e].reach,
            "to avoid": rule.specifications[e].avoid - rule.specifications[e].reach,
        }
    visited = mdp.derived(undiscounted).reachable_states(lambda s: actions.get(s, ()))
    arrivals = (t for s in visited for pair in actions.get(s, ()) for t in mdp.successors[pair])
    reached = [*visited, *marks["a loop"], *arrivals]
    title = "\n".join(str(found).splitlines()[: 3 if problem.environments[1:] else 2])
    layout = problem.environments[e].layout or {}
    return _Scene(mdp, actions, dict.fromkeys(reached), marks, title), {
        numbering.index[k]: v for k, v in layout.items()
    }


def _on_map(axes: Any, scene: _Scene, cells: Cells) -> tuple[float, float]:
    """Draw the scene on the map and return its size in inches. Arrows are faint in states that are never reached."""
    from matplotlib.collections import PolyCollection

    numbering = scene.mdp.numbering
    directions = headings(scene.mdp, cells)
    width, height, inch = extent(cells)
    inch = min(inch, 0.6)
    fills = list(map(scene.colour, cells))
    axes.add_collection(
        PolyCollection(
            [square(*cell) for cell in cells.values()], facecolors=fills, edgecolors="0.7", linewidths=0.6 * inch
        )
    )
    arrows: list[Arrow] = []
    for s, (x, y) in cells.items():
        ink = ("black", 1 if s in scene.reached else 0.25)
        for dx, dy in (directions[pair] for pair in scene.actions.get(s, ())):
            arrows.append((x - 0.1 * dx, y - 0.1 * dy, 0.45 * dx, 0.45 * dy, ink))
        if inch > 0.3:
            axes.text(
                x - 0.45, y - 0.45, label(numbering.states[s])[:8], va="top", size=7, color="0.4", parse_math=False
            )
            word = numbering.state_words.get(numbering.states[s], "start" if [s] == [*scene.mdp.origins] else "")
            axes.text(
                x, y + 0.42 * (s in scene.actions), label(word), ha="center", va="baseline", size=8, parse_math=False
            )
    frame(axes, cells, arrows)
    return max(width * inch + 0.3, 5), height * inch


def _as_list(axes: Any, scene: _Scene) -> tuple[float, float]:
    """List the states that the agent reaches, nearest first, and return the size in inches.

    If there are too many, the marked ones are kept first.
    """
    numbering = scene.mdp.numbering
    marked = [s for s in scene.reached if scene.colour(s) != "white"]
    wanted = {*list(dict.fromkeys([*marked, *scene.reached]))[:_ROWS]}
    rows = [s for s in scene.reached if s in wanted]
    for s, (top, bottom) in zip(rows, pairwise(range(len(rows) + 1))):
        axes.axhspan(top, bottom, facecolor=scene.colour(s), edgecolor="0.8", linewidth=0.5)
        taken = " or ".join(map(numbering.shown_action, scene.actions.get(s, ())))
        taken = taken or ("(none is best)" if numbering.options[s] else "(the episode ends)")
        for x, words in ((0.02, label(numbering.shown_state(s), 68)), (0.72, label(taken))):
            axes.text(x, top + 0.5, words, va="center", size=9, parse_math=False)
    rest = len(scene.reached) - len(rows)
    axes.set(xlim=(0, 1), ylim=(len(rows) or 1, 0), yticks=[], xlabel=f"and {rest} more states" * bool(rest))
    axes.set_xticks([0.02, 0.72], ["state", "action"], ha="left")
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    return 7.5, 0.25 * len(rows) + 0.5
