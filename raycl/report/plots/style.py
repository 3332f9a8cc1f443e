"""The plots' colours and layout. Sizes are in inches and set by hand, which is quicker than a layout engine."""

import math
import textwrap
from collections.abc import Container, Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from raycl.report.results.stored import Cell
from raycl.report.tables.grid import PARTIAL, label_entry

STYLE: dict[str, Any] = {
    "figure.dpi": 160,
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.titley": 1.0,
    "figure.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "grid.color": "0.92",
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "legend.frameon": False,
    "text.parse_math": False,  # a label's $ is a dollar
    "pdf.fonttype": 42,  # conferences refuse Type 3 fonts
}
BLUE, VERMILION, GREY = "#0072B2", "#D55E00", "0.6"
COLOURS = (BLUE, VERMILION, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's palette for colour-blind readers, less its yellow."""
MARKERS = "osD^vP>*<"
DASHES = ("-", "--", ":", "-.")
LEVEL: dict[str, Any] = {"marker": "", "linestyle": "--", "linewidth": 0.9}
"""Changes a row's look to that of a level line."""
LEGEND_ROWS = 30


def look(label: str, labels: Sequence[str]) -> dict[str, Any]:
    """A row's colour and marker. No two of the first 63 rows share both."""
    turn, colour = divmod(index := labels.index(label), len(COLOURS))
    return {"color": COLOURS[colour], "marker": MARKERS[index % len(MARKERS)], "linestyle": DASHES[turn % len(DASHES)]}


def name_of(cell: Cell) -> str:
    return " ".join(f"{label_entry(cell)} {PARTIAL if cell.partial else ''}".split())


def wrapped(text: str, width: int) -> str:
    return "\n".join(textwrap.wrap(text, width, max_lines=3, placeholder="…"))


def panels(
    count: int, across: int, size: tuple[float, float], gap: tuple[float, float], title: str = "", above: float = 0.1
) -> tuple[Figure, list[Axes]]:
    """`count` axes in rows of even length. The title stands `above` them."""
    rows = math.ceil(count / across)
    across = math.ceil(count / rows)
    width, height = across * (size[0] + gap[0]) - gap[0], rows * (size[1] + gap[1]) - gap[1]
    figure = Figure((width, height))  # labels lie outside it, and the saved box takes them in
    spacing = {"wspace": gap[0] / size[0], "hspace": gap[1] / size[1]}
    grid = figure.add_gridspec(rows, across, left=0, right=1, bottom=0, top=1, **spacing)
    if title:
        figure.suptitle(title, y=1 + above / height, va="bottom")
    return figure, [figure.add_subplot(grid[index]) for index in range(count)]


def plot_size(cells: Sequence[Cell], width: float, height: float) -> tuple[float, float]:
    """A panel's width and height, which grow with the methods, so that it is about as tall as their legend."""
    scale = min(max(1, 0.165 * len(cells) / height), 1.7)
    return width * min(scale, 1.3), height * scale


def add_legend(
    figure: Figure, names: Mapping[str, str], labels: Sequence[str], lines: bool = True, levels: Container[str] = ()
) -> None:
    """Add a legend to the right of the panels. `names` gives each label's text, in the order wanted."""
    plain: dict[str, Any] = {} if lines else {"linestyle": ""}
    handles = [Line2D([], [], **look(label, labels) | (LEVEL if label in levels else plain)) for label in names]
    figure.legend(
        handles,
        [wrapped(name, 40) for name in names.values()],
        loc="upper left",
        bbox_to_anchor=(1, 1),
        borderpad=0,
        borderaxespad=0.8,
        labelspacing=0.4,
        handlelength=3 if lines else 1,
        ncols=math.ceil(len(names) / LEGEND_ROWS),
    )


def metric_axis(cell: Cell, prefix: str = "") -> str:
    return f"{prefix}{cell.row.metric.replace('_', ' ')} (%)".capitalize()
