"""What pictures share: names as they are drawn, and the map of an environment with a layout."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rewardsmith.core.errors import printable
from rewardsmith.importers.cells.grid import Grid, Spans
from rewardsmith.mdp.indexing import Numbering
from rewardsmith.mdp.mdp import Mdp

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Cells = Mapping[int, tuple[int, int]]  # The (column, row) of each state.
Arrow = tuple[float, float, float, float, Any]  # Its x, y, dx, dy and colour.

_TICKS = 8  # The most values along an axis of an estimate.


def label(name: str, most: int = 30) -> str:
    """Return the name in printable form, shortened if it has over `most` characters."""
    return printable(name if len(name) <= most else name[: most - 3] + "...")


def square(x: float, y: float) -> list[tuple[float, float]]:
    """Return the corners of the unit square with this centre."""
    return [(x - 0.5, y - 0.5), (x + 0.5, y - 0.5), (x + 0.5, y + 0.5), (x - 0.5, y + 0.5)]


def extent(cells: Cells) -> tuple[int, int, float]:
    """Return the map's numbers of columns and rows, and the side of a cell in inches."""
    width, height = (max(along) - min(along) + 1 for along in zip(*cells.values()))
    return width, height, min(0.9, 8 / max(width, height))


def frame(axes: Any, numbering: Numbering, cells: Cells, arrows: Sequence[Arrow]) -> None:
    """Draw the arrows, and fit the axes to the map. Where there is no state there is a wall."""
    if arrows:
        *vectors, inks = zip(*arrows)
        axes.quiver(*vectors, color=inks, angles="xy", scale_units="xy", scale=1, units="xy", width=0.04, headwidth=4)
    axes.set(xticks=[], yticks=[], aspect="equal", facecolor="0.25")
    if grid := _grid_behind(numbering, cells):
        _scales(axes, grid)
    xs, ys = zip(*cells.values())
    axes.set(xlim=(min(xs) - 0.5, max(xs) + 0.5), ylim=(max(ys) + 0.5, min(ys) - 0.5))


def _grid_behind(numbering: Numbering, cells: Cells) -> Grid | None:
    """Return the grid of an estimate, if the map shows that and not a layout of the user's own."""
    spans = numbering.state_words
    if not isinstance(spans, Spans) or len(spans.grid.edges) != 2:
        return None
    matches = all(spans.grid.square(spans.places[numbering.states[s]]) == cell for s, cell in cells.items())
    return spans.grid if matches else None


def _scales(axes: Any, grid: Grid) -> None:
    """Write the values of the observation at some edges of an estimate's cells."""
    for d, (axis, edges) in enumerate(zip((axes.xaxis, axes.yaxis), grid.edges)):
        shown = range(0, len(edges), len(edges) // _TICKS + 1)
        ticks = [grid.square((at + 1, at))[d] - 0.5 for at in shown]
        axis.set_ticks(ticks, [f"{edges[at]:.3g}" for at in shown], fontsize=8)
    axes.set_xlabel("dimension 0\nDark cells were never met. An arrow shows where its action tends to lead.", size=8)
    axes.set_ylabel("dimension 1", size=8)


def headings(mdp: Mdp, cells: Cells) -> list[tuple[int, int]]:
    """Return the compass direction of each choice, which is that of its mean step to a neighbouring cell.

    An action that goes one way all over the map, such as "left", points that way even where it meets a wall.
    """
    numbering = mdp.numbering
    drifts = [0j] * numbering.size
    for pair, (s, (outcomes, weights, total)) in enumerate(zip(numbering.state_of, mdp.moves)):
        for t, weight in zip(outcomes, weights):
            if s in cells and t in cells and abs(step := complex(*cells[t]) - complex(*cells[s])) < 1.5:
                drifts[pair] += step * (weight / total)
    by_action: dict[str, list[complex]] = {}
    for action, drift in zip(numbering.action_of, drifts):
        by_action.setdefault(action, []).append(drift)
    fixed = {action: sum(own) for action, own in by_action.items() if _go_one_way(own)}
    return [_compass(fixed.get(action, drift)) for action, drift in zip(numbering.action_of, drifts)]


def _go_one_way(drifts: Sequence[complex]) -> bool:
    """Return whether none of an action's steps goes against their mean, or wholly across it."""
    way = complex(*_compass(sum(drifts)))
    along = [(drift / way).real for drift in drifts] if way else [-1.0]
    return min(along) > -1e-9 and all(x > 1e-9 or abs(drift) < 0.75 for x, drift in zip(along, drifts))


def _compass(z: complex) -> tuple[int, int]:
    along = z.real if abs(z.real) >= abs(z.imag) else z.imag
    sign = (along > 1e-9) - (along < -1e-9)
    return (sign, 0) if abs(z.real) >= abs(z.imag) else (0, sign)


def marked(figure: "Figure", is_estimated: bool | None) -> "Figure":
    """Return the figure, which says in its margin if it shows an estimate."""
    if is_estimated:
        figure.supylabel("An estimate from samples", color="#b2182b", fontsize=10)
    return figure


def cell_word(numbering: Numbering, s: int, otherwise: str) -> str:
    """Return the word to write in a state's square, if it has one that fits."""
    word = numbering.state_words.get(numbering.states[s], otherwise)
    return label(word if len(word) <= 12 else otherwise)


def name_square(axes: Any, x: int, y: int, state: str) -> None:
    """Write a state's name in the corner of its square."""
    axes.text(x - 0.45, y - 0.45, label(state, 10), va="top", size=7, color="0.3", parse_math=False)
