"""A line for each method: a figure after each task, or along an online stream."""

import statistics
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from raycl.report.plots.figures import Plot
from raycl.report.plots.style import add_legend, look, metric_axis, name_of, panels, plot_size, wrapped
from raycl.report.results.measures import AUC, LATENCY, Measure, anytime_tests, last, last_of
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


def anytime(plot: Plot) -> Figure:
    cells = plot.columns[0]
    figure, [axes] = panels(1, 1, plot_size(cells, 3.8, 2.6), (0, 0), plot.title)
    for cell in cells:
        # Seeds' tasks end at other images, so their tests fall up to a batch apart. They are matched by number.
        runs = [anytime_tests(run.steps) for run in cell.finished]
        examples, values = np.array([tests[: min(map(len, runs))] for tests in runs]).reshape(len(runs), -1, 2).T
        _line(axes, examples.mean(1), values.T, look(cell.row.label, plot.labels), len(cells))
    axes.set(xlabel="Training images so far", ylabel="Accuracy (%)", xlim=(0, None))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.grid(axis="y")
    add_legend(figure, _top_down([(cell, AUC) for cell in cells]), plot.labels)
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
    for cell in cells:
        values = np.array([[step.metrics.get(metric, np.nan) for step in run.steps] for run in cell.finished])
        _line(axes, steps, values[~np.isnan(values).all(1)], look(cell.row.label, labels), len(cells))
    axes.set_xlabel("Tasks learned")
    axes.set_xticks(step_ticks(len(steps), 10))
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.grid(axis="y")


def _line(axes: Axes, across: np.ndarray, by_seed: np.ndarray, style: dict[str, Any], lines: int) -> None:
    """The mean over seeds, in a band of one standard deviation. `lines` is how many the axes hold."""
    mean, crowded = by_seed.mean(0), lines >= FAINT_BANDS_FROM
    size: dict[str, Any] = {"linewidth": 0.9, "markersize": 3} if crowded else {}
    axes.plot(across, mean, markevery=slice(None, None, -(1 + len(across) // 21)), **style, **size)
    if len(by_seed) > 1:
        deviation, alpha = by_seed.std(0, ddof=1), 0.08 if crowded else 0.18
        axes.fill_between(across, mean - deviation, mean + deviation, color=style["color"], alpha=alpha, linewidth=0)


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
