"""A line for each method: a figure after each task."""

import statistics
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from raycl.report.plots.figures import Plot
from raycl.report.plots.style import add_legend, look, metric_axis, name_of, panels, plot_size, wrapped
from raycl.report.results.measures import LATENCY, Measure, last, last_of
from raycl.report.results.stored import Cell
from raycl.report.tables.grid import kind_of
from raycl.report.tables.published import published_latencies

FAINT_BANDS_FROM = 10


def accuracy(plot: Plot) -> Figure:
    alone = len(plot.columns) == 1
    size = plot_size(plot.columns[0], 3.8, 2.6) if alone else (2.6, 2.1)
    figure, all_axes = panels(len(plot.columns), 3 if len(plot.columns) != 4 else 2, size, (0.6, 0.85))
    for axes, cells in zip(all_axes, plot.columns, strict=True):
        _by_step(axes, cells, cells[0].row.metric, plot.labels)
        title = [cells[0].heading, ", ".join(filter(None, [cells[0].row.backbone, kind_of(cells[0])]))]
        axes.set_title(wrapped(": ".join(title), 64) if alone else "\n".join(wrapped(line, 42) for line in title))
        axes.set_ylabel(metric_axis(cells[0]))
    lasts = [(cell, last_of(cell.row)) for cells in plot.columns for cell in cells]
    add_legend(figure, _top_down(lasts), plot.labels)
    return figure


def latency(plot: Plot) -> Figure:
    cells = plot.columns[0]
    figure, [axes] = panels(1, 1, plot_size(cells, 3.8, 2.6), (0, 0), plot.title)
    _by_step(axes, cells, "latency_ms", plot.labels)
    for cell in cells:
        style: dict[str, Any] = look(cell.row.label, plot.labels) | {"linestyle": "", "markerfacecolor": "none"}
        for _, theirs in published_latencies(cell, cells):
            axes.plot(list(theirs), list(theirs.values()), **style)
    axes.set(ylabel="Latency for one image (ms)", ylim=(0, None))
    add_legend(figure, _top_down([(cell, LATENCY) for cell in cells]), plot.labels)
    return figure


def named_metric(plot: Plot) -> Figure:
    cells = plot.columns[0]
    figure, [axes] = panels(1, 1, plot_size(cells, 3.8, 2.6), (0, 0), plot.title)
    _by_step(axes, cells, plot.about, plot.labels)
    axes.set_ylabel(plot.about.replace("_", " ").capitalize())
    add_legend(figure, _top_down([(cell, Measure("", last(plot.about))) for cell in cells]), plot.labels)
    return figure


def _by_step(axes: Axes, cells: Sequence[Cell], metric: str, labels: Sequence[str]) -> None:
    steps = np.arange(1, cells[0].row.tasks + 1)
    crowded = len(cells) >= FAINT_BANDS_FROM
    for cell in cells:
        values = np.array([[step.metrics.get(metric, np.nan) for step in run.steps] for run in cell.finished])
        values = values[~np.isnan(values).all(1)]
        mean, style = values.mean(0), look(cell.row.label, labels)
        size: dict[str, Any] = {"linewidth": 0.9, "markersize": 3} if crowded else {}
        axes.plot(steps, mean, markevery=slice(None, None, -(1 + len(steps) // 21)), **style, **size)
        if len(values) > 1:
            deviation, alpha = values.std(0, ddof=1), 0.08 if crowded else 0.18
            axes.fill_between(steps, mean - deviation, mean + deviation, color=style["color"], alpha=alpha, linewidth=0)
    axes.set_xlabel("Tasks learned")
    axes.set_xticks(step_ticks(len(steps), 10))
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.grid(axis="y")


def step_ticks(count: int, most: int) -> list[int]:
    ticks = MaxNLocator(most, integer=True, steps=[1, 2, 5, 10]).tick_values(0, count)
    return [int(tick) for tick in ticks if 1 <= tick <= count]


def _top_down(measured: Sequence[tuple[Cell, Measure]]) -> dict[str, str]:
    """Names in the order in which the lines end."""
    ends: dict[str, list[float]] = {}
    for cell, measure in measured:
        ends.setdefault(cell.row.label, []).append(measure.mean(cell) or 0)
    names = {cell.row.label: name_of(cell) for cell, _ in sorted(measured, key=lambda pair: pair[0].partial)}
    return {label: names[label] for label in sorted(ends, key=lambda label: -statistics.fmean(ends[label]))}
