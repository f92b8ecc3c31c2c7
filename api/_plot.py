"""A picture of a reward. Names are drawn as they are, never as math."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from rewardsmith._problem import Problem, as_problem
from rewardsmith._result import RewardLike, as_reward
from rewardsmith.core.errors import InputError, printable, require
from rewardsmith.core.numbers import brief
from rewardsmith.mdp.loops import endless_loop
from rewardsmith.mdp.numbering import Choices
from rewardsmith.mdp.optimal import optimal_pairs
from rewardsmith.mdp.process import Mdp
from rewardsmith.tasks.space import RewardSpace

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LABELS_UP_TO = 60
Cells = Mapping[int, tuple[int, int]]


def plot(problem: Problem, reward: RewardLike) -> "Figure":
    """Bars for feature weights; a heat map with the optimal actions where states have a layout; otherwise a table.

    With several environments, the optimal actions are those of the first.
    """
    require("matplotlib", "plot")
    from matplotlib.figure import Figure

    space, weights = as_problem(problem)._space.locate(as_reward(reward))
    if any(abs(weight) > 1e300 for weight in weights):
        raise InputError("reward: an entry is too large to draw")
    figure = Figure(layout="constrained")
    mdp = space.mdps[0]
    entries = space.entries(weights)
    if space.feature_names:
        _bars(figure, space.feature_names, weights)
        return figure
    pay = space.pay(mdp, entries)
    best = {} if mdp.discount == 1 and endless_loop(mdp, mdp.reachable) else optimal_pairs(mdp, pay, mdp.reachable)
    if layout := problem.environments[0].layout:
        _grid(figure, space, entries, best, {mdp.numbering.index[state]: cell for state, cell in layout.items()})
    else:
        _table(figure, space, entries, best, problem.environments[0].actions)
    return figure


def _label(name: str) -> str:
    return printable(name if len(name) <= 30 else name[:27] + "...")


def _colours(figure: "Figure", axes: Any, values: Sequence[Fraction], title: str) -> Any:
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import LinearSegmentedColormap, Normalize

    reach = float(max(map(abs, values), default=0)) or 1.0
    shades = LinearSegmentedColormap.from_list("reward", ["#d6604d", "#f7f7f7", "#4393c3"])
    scale = ScalarMappable(Normalize(-reach, reach), shades)
    figure.colorbar(scale, ax=axes, label=title, shrink=0.8)
    return scale


def _bars(figure: "Figure", names: Sequence[str], weights: Sequence[Fraction]) -> None:
    figure.set_size_inches(6.4, min(1.4 + 0.35 * len(names), 30))
    axes = figure.subplots()
    colours = ["#4393c3" if weight > 0 else "#d6604d" for weight in weights]
    bars = axes.barh(range(len(names)), list(map(float, weights)), color=colours)
    axes.bar_label(bars, list(map(brief, weights)), padding=3)
    axes.set_yticks(range(len(names)), list(map(_label, names)), parse_math=False)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.use_sticky_edges = False
    axes.margins(x=0.15)
    axes.invert_yaxis()
    axes.set_xlabel("weight")


def _table(
    figure: "Figure", space: RewardSpace, entries: Sequence[Fraction], best: Choices, actions: Sequence[str]
) -> None:
    import numpy as np
    from matplotlib.patches import Rectangle

    numbering = space.numbering
    pay = space.pay(space.mdps[0], entries)
    row_of = {s: row for row, s in enumerate(s for s, options in enumerate(numbering.options) if options)}
    column_of = {action: column for column, action in enumerate(actions)}
    small = max(len(row_of), len(actions)) <= _LABELS_UP_TO
    figure.set_size_inches((3 + 0.9 * len(actions), 1.8 + 0.35 * len(row_of)) if small else (7, 8))
    axes = figure.subplots()
    scale = _colours(figure, axes, pay, "expected reward" if space.on_arrival else "reward")
    image = np.full((len(row_of) or 1, len(actions) or 1), np.nan)
    for pair, (s, action) in enumerate(zip(numbering.state_of, numbering.action_of)):
        x = column_of[action]
        y = row_of[s]
        optimal = pair in best.get(s, ())
        image[y, x] = float(pay[pair])
        if small:
            axes.text(x, y, brief(pay[pair]), ha="center", va="center", fontsize=9)
            if optimal:
                axes.add_patch(Rectangle((x - 0.45, y - 0.42), 0.9, 0.84, fill=False, lw=1.5))
    axes.set_facecolor("0.75")
    axes.imshow(image, cmap=scale.cmap, norm=scale.norm, aspect="auto", interpolation="nearest")
    if len(actions) <= _LABELS_UP_TO:
        axes.set_xticks(range(len(actions)), list(map(_label, actions)), parse_math=False, rotation=30, ha="right")
    if small:
        axes.set_yticks(range(len(row_of)), [_label(numbering.states[s]) for s in row_of], parse_math=False)
    axes.set(xlabel="action", ylabel="state", title="Optimal actions are boxed" if small and best else "")


def _grid(figure: "Figure", space: RewardSpace, entries: Sequence[Fraction], best: Choices, cells: Cells) -> None:
    from matplotlib.collections import PolyCollection

    mdp = space.mdps[0]
    numbering = space.numbering
    pay = space.pay(mdp, entries)
    headings = _headings(mdp, cells)
    xs, ys = zip(*cells.values())
    width = max(xs) - min(xs) + 1
    height = max(ys) - min(ys) + 1
    inch = min(0.9, 8 / max(width, height))
    figure.set_size_inches(max(width * inch + 1.3, 4.5), max(height * inch + 0.7, 2.5))
    axes = figure.subplots()
    by_state = len(space.paths[0]) == 1
    wedges = not by_state and all(any(h) for h in headings.values()) and len(set(headings.values())) == len(headings)
    own = {numbering.index[path[0]]: value for path, value in zip(space.paths, entries)} if by_state else {}
    if not by_state:
        own = {s: pay[best.get(s, options)[0]] for s, options in enumerate(numbering.options) if options}
    title = {"state": "reward in the state", "next_state": "reward on arrival"}.get(
        space.of, "reward of the optimal action"
    )
    scale = _colours(figure, axes, pay if wedges else list(own.values()), "reward of each action" if wedges else title)
    shapes = []
    fills = []
    arrows = []
    reached = set(mdp.walk(best.__getitem__) if best else ())
    for s, (x, y) in cells.items():
        shapes.append([(x - 0.5, y - 0.5), (x + 0.5, y - 0.5), (x + 0.5, y + 0.5), (x - 0.5, y + 0.5)])
        fills.append(scale.to_rgba(float(own[s])) if s in own else (0.85, 0.85, 0.85, 1))
        for pair in numbering.options[s]:
            dx, dy = headings.get(numbering.action_of[pair], (0, 0))
            if wedges:
                shapes.append([(x, y), (x + (dx - dy) / 2, y + (dy + dx) / 2), (x + (dx + dy) / 2, y + (dy - dx) / 2)])
                fills.append(scale.to_rgba(float(pay[pair])))
            if pair in best.get(s, ()):
                arrows.append((x, y, 0.4 * dx, 0.4 * dy, ("black", 1 if s in reached else 0.25)))
        if not numbering.options[s] and inch > 0.3:
            axes.text(x, y, "end", ha="center", va="center", fontsize=9)
        if by_state and own.get(s) and inch > 0.3:
            axes.text(x - 0.44, y - 0.44, brief(own[s]), va="top", fontsize=8)
    axes.add_collection(PolyCollection(shapes, facecolors=fills, edgecolors="0.7", linewidths=0.4 * inch))
    if arrows:
        *vectors, inks = zip(*arrows)
        axes.quiver(*vectors, color=inks, angles="xy", scale_units="xy", scale=1, units="xy", width=0.04, headwidth=4)
    axes.set(
        xlim=(min(xs) - 0.5, max(xs) + 0.5), ylim=(max(ys) + 0.5, min(ys) - 0.5), xticks=[], yticks=[], aspect="equal"
    )
    axes.set_facecolor("0.25")
    axes.set_title("Optimal actions, faint in states that they never reach" if arrows else "", fontsize=10)


def _headings(mdp: Mdp, cells: Cells) -> dict[str, tuple[int, int]]:
    """The compass direction of each action: that of its mean step to a neighbouring cell, over all states."""
    drift: dict[str, complex] = dict.fromkeys(mdp.numbering.action_of, 0)
    for s, action, (outcomes, weights, total) in zip(mdp.numbering.state_of, mdp.numbering.action_of, mdp.moves):
        for t, weight in zip(outcomes, weights):
            if s in cells and t in cells and abs(step := complex(*cells[t]) - complex(*cells[s])) < 1.5:
                drift[action] += step * (weight / total)

    def compass(z: complex) -> tuple[int, int]:
        along = z.real if abs(z.real) >= abs(z.imag) else z.imag
        sign = (along > 1e-9) - (along < -1e-9)
        return (sign, 0) if abs(z.real) >= abs(z.imag) else (0, sign)

    return {action: compass(z) for action, z in drift.items()}
