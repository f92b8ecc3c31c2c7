"""A picture of a machine over labels: its memories in a row, with edges forward above it and edges back below."""

import textwrap
from collections import Counter
from typing import Any

from rewardsmith._plots.maps import label
from rewardsmith.core.errors import InputError, printable
from rewardsmith.core.exact.rationals import brief
from rewardsmith.rewards.label_machine import LabelMachine

_MOST_MEMORIES = 16
_RADIUS = 0.2  # Of a memory, where neighbours are 1 apart.


def draw_machine(figure: Any, machine: LabelMachine) -> None:
    from matplotlib.patches import Circle

    # Memories that are never left, such as success and failure, go last.
    sources = {edge.source for edge in machine.edges if edge.source != edge.to}
    order = sorted(machine.memories, key=lambda memory: memory != machine.start and memory not in sources)
    if len(order) > _MOST_MEMORIES:
        raise InputError(f"machine: it has more than {_MOST_MEMORIES} memories, too many to draw; save it as DOT")
    captions: dict[tuple[int, int], list[str]] = {}
    seen: Counter[str] = Counter()
    for source, when, to, reward in machine.edges:
        seen[source] += 1
        caption = f"({seen[source]}) {label(when, 60)}" + (f": {brief(reward)}" if reward else "")
        captions.setdefault((order.index(source), order.index(to)), []).append(caption)
    axes = figure.subplots()
    for x, memory in enumerate(order):
        axes.add_patch(Circle((x, 0), _RADIUS, facecolor="#e3edf7", edgecolor="0.2", zorder=2))
        axes.text(x, 0, label(memory, 12), ha="center", va="center", size=9, parse_math=False)
    axes.annotate("", (-_RADIUS, 0), (-0.45, 0), arrowprops={"arrowstyle": "-|>", "color": "0.2"})
    sink = None if order[-1] in sources else len(order) - 1
    heights = [_edge(axes, *ends, lines, sink) for ends, lines in captions.items()]
    low, high = min([-0.15, *heights]) - 0.2, max([0.15, *heights]) + 0.2
    axes.set(xlim=(-0.5, len(order) - 0.5), ylim=(low, high), aspect="equal")
    axes.set_axis_off()
    axes.set_title(
        "Of a memory's edges, the lowest in number that holds is taken; with none, it stays and pays 0", fontsize=10
    )
    figure.set_size_inches(max(2.1 * len(order), 7), 2.1 * (high - low) + 0.4)


def _edge(axes: Any, source: int, target: int, lines: list[str], sink: int | None) -> float:
    """Draw one arrow with its captions, and return the height of its middle. Arrows to the `sink` go below."""
    from matplotlib.patches import FancyArrowPatch

    span = abs(target - source)
    way = -1 if target < source or (target == sink and span > 1) else 1
    if span:
        rise = way * (0.0 if target == source + 1 else 0.12 + 0.16 * span)
        tilt = (0.87 if rise else 1.0) * _RADIUS * (1 if target > source else -1)
        level = way * _RADIUS / 2 if rise else 0.0
        ends, bend = [(source + tilt, level), (target - tilt, level)], 2 * (level - rise) / (target - source - 2 * tilt)
    else:
        rise, ends, bend = 0.36, [(source - 0.08, 0.18), (source + 0.08, 0.18)], -1.6
    style: dict[str, Any] = {"arrowstyle": "-|>", "mutation_scale": 12, "color": "0.35", "shrinkA": 0, "shrinkB": 0}
    axes.add_patch(FancyArrowPatch(ends[0], ends[1], connectionstyle=f"arc3,rad={bend}", **style))
    text = "\n".join(part for line in lines for part in textwrap.wrap(printable(line), 30 if span > 1 else 17))
    box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
    upright = "center" if span and rise else "bottom"
    axes.text((source + target) / 2, rise or 0.03, text, ha="center", va=upright, size=8, bbox=box, parse_math=False)
    return rise
