"""Results against something that the sweep varies: a method's setting, or a dataset's key."""

import math
import statistics
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from raycl.report.plots.figures import Plot, apart_from, is_number
from raycl.report.plots.style import LEVEL, add_legend, look, name_of, panels, plot_size
from raycl.report.results import measures
from raycl.report.results.measures import Measure
from raycl.report.results.stored import Cell, distinct, grouped
from raycl.report.tables.provenance import describe_values, short
from raycl.report.tables.published import quoted_for

CROWDED = 0.06
"""Values are evenly spaced if, to scale, two would lie closer than this share of the axis."""


def against_setting(plot: Plot) -> Figure:
    def line_name(cell: Cell) -> str:
        others = describe_values(apart_from(cell.row.grid, plot.about))
        return f"{cell.row.entry}{f' ({others})' if others else ''}"

    # Each line takes the look of its first row.
    named = grouped([cell for cell in plot.columns[0] if cell.row.grid], line_name)
    lines = {line[0].row.label: line for line in named.values()}
    levels = {cell.row.label: cell for cell in plot.columns[0] if not cell.row.grid}
    figure = _draw(plot, lines, levels, lambda cell: cell.row.grid[plot.about])
    names = dict(zip(lines, named, strict=True)) | {label: name_of(cell) for label, cell in levels.items()}
    add_legend(figure, names, plot.labels, levels=levels)
    return figure


def against_dataset_key(plot: Plot) -> Figure:
    lines = grouped([cell for cells in plot.columns for cell in cells], lambda cell: cell.row.label)
    figure = _draw(plot, lines, {}, lambda cell: cell.row.dataset_grid[plot.about])
    add_legend(
        figure, {label: name_of(max(line, key=lambda c: c.partial)) for label, line in lines.items()}, plot.labels
    )
    return figure


def _draw(
    plot: Plot,
    lines: Mapping[str, list[Cell]],
    levels: Mapping[str, Cell],
    value_of: Callable[[Cell], Any],
) -> Figure:
    cells = [cell for line in lines.values() for cell in line]
    figures: dict[str, tuple[str, Callable[[Cell], Measure]]] = {
        "last": ("Last (%)", lambda cell: measures.last_of(cell.row)),
        "avg": ("Avg (%)", lambda cell: measures.avg_of(cell.row)),
        "backward_transfer": ("Backward transfer (points)", lambda cell: measures.BACKWARD_TRANSFER),
        "train_seconds": ("Training time (s)", lambda cell: measures.TRAIN_SECONDS),
        "batch_seconds": ("Test batch (s)", lambda cell: measures.BATCH_SECONDS),
        "latency_ms": ("Latency for one image (ms)", lambda cell: measures.LATENCY),
    }
    figures = {name: shown for name, shown in figures.items() if any(shown[1](cell).by_seed(cell) for cell in cells)}
    width, height = plot_size([line[0] for line in lines.values()], 2.5, 3.6)
    figure, all_axes = panels(len(figures), 2, (width, height / 2), (0.65, 0.5), plot.title)
    for axes, (name, (axis, measure_of)) in zip(all_axes, figures.items(), strict=True):
        place = _places(axes, distinct(map(value_of, cells)))
        for label, line in lines.items():
            style, ordered = look(label, plot.labels), sorted(line, key=lambda cell: place[value_of(cell)])
            seeds = {place[value_of(cell)]: list(measure_of(cell).by_seed(cell).values()) for cell in ordered}
            if not (seeds := {x: values for x, values in seeds.items() if values}):
                continue
            means = [statistics.fmean(values) for values in seeds.values()]
            deviations = [statistics.stdev(values) if values[1:] else 0 for values in seeds.values()]
            axes.errorbar(list(seeds), means, deviations, elinewidth=0.7, **style)
            for cell in line:
                for theirs in [claim.values[name] for claim in quoted_for(cell) if name in claim.values]:
                    axes.plot(place[value_of(cell)], theirs, markerfacecolor="none", markersize=6, **style)
        for label, cell in levels.items():
            if (level := measure_of(cell).mean(cell)) is not None:
                axes.axhline(level, **look(label, plot.labels) | LEVEL)
        axes.set(xlabel=plot.about, ylabel=axis)
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.grid(axis="y")
    return figure


def _places(axes: Axes, values: list[Any]) -> dict[Any, float]:
    """Put a tick at each value, on a linear or logarithmic axis if one has room for all, and else evenly spaced."""
    places: list[float] = list(range(len(values)))
    if all(map(is_number, values)):
        values = sorted(values)
        if _has_room(values):
            places = values
        elif values[0] > 0 and _has_room([math.log(value) for value in values]):
            places = values
            axes.set_xscale("log")
            axes.minorticks_off()
    names = [short(value) for value in values]
    tilt: dict[str, Any] = {"rotation": 40, "ha": "right"} if len(names) * max(map(len, names)) > 32 else {}
    axes.set_xticks(places, names, **tilt)
    return dict(zip(values, places, strict=True))


def _has_room(places: list[float]) -> bool:
    return all(after - before >= CROWDED * (places[-1] - places[0]) for before, after in pairwise(places))
