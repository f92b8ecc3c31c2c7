"""A picture of a sweep."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from rewardsmith._plots.maps import label
from rewardsmith.core.errors import InputError, require

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Its place, whether it realizes, and its success probability.
Point = tuple[tuple[Fraction, ...], bool, Fraction | None]
_REALIZED = "#1b7837"


def draw(axes: Mapping[str, Sequence[Fraction]], points: Sequence[Point], origin: Sequence[Fraction]) -> "Figure":
    """Return a figure of the points along one or two axes, with the given reward marked at `origin`."""
    require("matplotlib", "plot")
    from rewardsmith._plots.figure import Figure

    if any(abs(x) > 1e300 for values in (*axes.values(), origin) for x in values):
        raise InputError("over: a value is too large to draw")
    figure = Figure((7, 4.2) if len(axes) == 1 else (7, 5.8), layout="constrained")
    panel = figure.subplots()
    is_discount = [key == "discount" and 0 <= values[0] <= values[-1] <= 1 for key, values in axes.items()]

    def placed(at: Sequence[Fraction]) -> list[float]:
        """Return a point's coordinates. A discount is placed at the logarithm of its horizon, 1 / (1 - discount)."""
        return [-math.log10(max(float(1 - x), 1e-4)) if is_own else float(x) for x, is_own in zip(at, is_discount)]

    places = [placed(at) for at, _, _ in points]
    chances = [math.nan if chance is None else float(chance) for _, _, chance in points]
    (_line if len(axes) == 1 else _grid)(
        panel, places, [realizes for _, realizes, _ in points], chances, placed(origin)
    )
    for axis, key, is_own in zip((panel.xaxis, panel.yaxis), axes, is_discount):
        axis.set_label_text(label(key), parse_math=False)
        if is_own:
            low, high = sorted(axis.get_view_interval())
            ticks = {-math.log10(max(1 - x, 1e-4)): f"{x:g}" for x in (0, 0.5, 0.8, 0.9, 0.95, 0.99, 0.995, 0.999, 1)}
            ticks = {place: word for place, word in ticks.items() if low <= place <= high}
            axis.set_ticks(list(ticks), list(ticks.values()))
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure


def _line(
    panel: Any, places: list[list[float]], realized: list[bool], chances: list[float], origin: list[float]
) -> None:
    xs = [x for (x,) in places]
    has_chances = not all(map(math.isnan, chances))
    heights = [0 if math.isnan(chance) else chance for chance in chances] if has_chances else list(map(float, realized))
    panel.plot(xs, chances if has_chances else heights, color="0.7", drawstyle="steps-mid", zorder=1)
    for wanted, word, fill in ((True, "realized", _REALIZED), (False, "not realized", "white")):
        own = [at for at, realizes in enumerate(realized) if realizes == wanted]
        edge = _REALIZED if wanted else "0.3"
        panel.scatter([xs[at] for at in own], [heights[at] for at in own], 28, fill, edgecolors=edge, label=word)
    panel.axvline(origin[0], color="#d6604d", linestyle="--", linewidth=1, label="as given")
    panel.set(ylim=(-0.05, 1.05), ylabel="least chance of an optimal agent" if has_chances else "")
    if not has_chances:
        panel.set_yticks([0, 1], ["not realized", "realized"])
    panel.grid(alpha=0.3)


def _grid(
    panel: Any, places: list[list[float]], realized: list[bool], chances: list[float], origin: list[float]
) -> None:
    import numpy as np

    grid = np.array(places)
    columns = len({x for x, _ in places})
    if not all(map(math.isnan, chances)) and 1 < columns < len(places) and not len(places) % columns:
        x, y, shades = (np.reshape(each, (columns, -1)) for each in (*grid.T, chances))
        mesh = panel.pcolormesh(x, y, shades, shading="nearest", cmap="Blues", alpha=0.45)
        panel.figure.colorbar(mesh, label="least chance of an optimal agent")
    panel.scatter(*grid[realized].T, 40, _REALIZED, edgecolors="white", label="realized")
    panel.scatter(*grid[np.logical_not(realized)].T, 12, "0.15", marker="x", linewidths=0.7, label="not realized")
    panel.scatter(*origin, 170, "none", edgecolors="#d6604d", linewidths=2, label="as given")
