"""A picture of learning curves."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rewardsmith._plots.maps import label
from rewardsmith.core.errors import require

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Runs = tuple[Sequence[int], Sequence[Sequence[float]]]  # The steps, and each run's scores at them.
_LINE = 92  # Characters that fit across the figure. A key of the legend takes the room of six.
_LEGEND: dict[str, Any] = {"frameon": False, "handlelength": 1.4, "columnspacing": 1.2}
_COLOURS = ("#777777", "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9")  # After Okabe and Ito.


def draw(curves: Mapping[str, Runs], score: str, target: float, title: str) -> "Figure":
    """Return a figure of each reward's median and quartiles, on a logarithmic axis of steps."""
    require("matplotlib", "plot")
    import numpy as np

    from rewardsmith._plots.figure import Figure

    figure = Figure((7, 4.4), layout="constrained")
    panel = figure.subplots()
    lines = []
    for at, (steps, scores) in enumerate(curves.values()):
        low, middle, high = np.quantile(scores, (0.25, 0.5, 0.75), axis=0)
        dashes, colour = divmod(at, len(_COLOURS))
        lines += panel.plot(steps, middle, color=_COLOURS[colour], linestyle=("-", "--", "-.")[dashes % 3])
        panel.fill_between(steps, low, high, color=_COLOURS[colour], alpha=0.2, linewidth=0)
    lines.append(panel.axhline(target, color="0.2", linestyle=":", linewidth=1))
    panel.set(xscale="log", xlabel="steps of training", ylabel=f"{score}\n(median, and middle half of the runs)")
    panel.set_title(title, fontsize="medium")
    panel.margins(x=0)
    panel.update_datalim([(panel.get_xlim()[0], 0), (panel.get_xlim()[0], 1)])
    panel.autoscale_view()
    panel.xaxis.set_major_formatter("{x:,.0f}")
    panel.grid(alpha=0.3)
    names = [*map(label, curves), "learned"]
    columns = max(n for n in range(1, len(names) + 1) if sum(sorted(map(len, names))[-n:]) + 6 * n < _LINE)
    legend = figure.legend(lines, [" "] * len(lines), loc="outside lower center", ncols=columns, **_LEGEND)
    for text, name in zip(legend.get_texts(), names):  # A name that begins with _ or holds a $ stays as it is.
        text.set(text=name, parse_math=False)
    return figure
