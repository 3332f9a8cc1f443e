"""What happens while a task is learned: losses by epoch, and what probes record by update."""

import re
import statistics
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from raycl.report.plots.figures import DETAILS, Plot
from raycl.report.plots.lines import step_ticks
from raycl.report.plots.style import COLOURS, DASHES, GREY, add_legend, look, name_of, panels, plot_size, wrapped
from raycl.report.results.stored import Cell, distinct

STABILITY_AXES = {"accuracy": "Task 1 accuracy (%)", "loss": "Task 1 loss"}
RATE = re.compile(r"(.*/)?lr(_\d+)?")
LOG_FROM = 100
"""The ratio of largest to smallest loss from which the axis is logarithmic."""

Curves = dict[str, dict[int, dict[int, float]]]
"""A loss's values, by name, task and epoch."""


def losses(plot: Plot) -> Figure:
    """A panel for each method, since their terms differ. Each task has the same width, which its epochs fill."""
    cells, tasks = plot.columns[0], plot.columns[0][0].row.tasks
    figure, places = panels(len(cells), 2, (2.7, 2.0), (1.75, 0.85), plot.title, above=0.4)
    for axes, cell in zip(places, cells, strict=True):
        left, bottom, width, height = axes.get_position().bounds
        axes.set_position((left, bottom + 0.32 * height, width, 0.68 * height))
        below = figure.add_axes((left, bottom, width, 0.22 * height))
        curves = mean_losses(cell)
        epochs = {
            task: sorted({e for curve in curves.values() for e in curve.get(task, {})}) for task in range(1, tasks + 1)
        }
        terms = [name for name in curves if not RATE.fullmatch(name)]
        for index, name in enumerate(terms):
            turn, colour = divmod(index, len(COLOURS))
            # The total is drawn wide, so that a term which makes up nearly all of it does not hide it.
            style = {"linewidth": 2.4 if name == "loss" and terms[1:] else 0.9, "linestyle": DASHES[turn % len(DASHES)]}
            _by_epoch(axes, curves[name], epochs, color=COLOURS[colour], **style)
        for index, name in enumerate(filter(RATE.fullmatch, curves)):
            _by_epoch(below, curves[name], epochs, color=GREY, linewidth=0.9, linestyle=DASHES[index % len(DASHES)])
        values = [value for name in terms for by_epoch in curves[name].values() for value in by_epoch.values()]
        positive = [value for value in values if value > 0]
        if positive and min(values) >= 0 and max(positive) > LOG_FROM * min(positive):
            axes.set_yscale("log", nonpositive="mask")
            axes.minorticks_off()
        for part in (axes, below):
            part.set(xlim=(0.95, tasks + 1), xticks=step_ticks(tasks, 10))
            part.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
            part.grid(axis="x")
        axes.tick_params(labelbottom=False)
        axes.set_title(wrapped(name_of(cell), 44))
        names = [wrapped(name, 20) for name in terms]
        axes.legend(axes.lines, names, loc="upper left", bbox_to_anchor=(1, 1), borderpad=0, fontsize=7)
        below.set(xlabel="Task being learned", ylabel="Rate", ylim=(0, None))
        below.yaxis.set_major_locator(MaxNLocator(2))
    return figure


def mean_losses(cell: Cell) -> Curves:
    """A cell's losses, each the mean over the finished seeds that have it."""
    found: dict[tuple[str, int, int], list[float]] = {}
    for run in cell.finished:
        for step in run.steps:
            for epoch, name, value in step.losses:
                found.setdefault((name, step.step, epoch), []).append(value)
    curves: Curves = {}
    for (name, task, epoch), values in found.items():
        curves.setdefault(name, {}).setdefault(task, {})[epoch] = statistics.fmean(values)
    return curves


def by_update(plot: Plot) -> Figure:
    """A panel for each recorded quantity. Each task has the same width, which the longest record of it fills."""
    records = {cell: _records(cell, DETAILS[plot.kind]) for cell in plot.columns[0]}
    names = distinct(name for record in records.values() for name in record)
    height = plot_size(list(records), 1, 3.4)[1] / 2
    figure, all_axes = panels(len(names), 1, (5.2, height), (0, 0.3), plot.title)
    watched = [pair for record in records.values() for by_task in record.values() for pair in by_task.items()]
    first, longest = min(task for task, _ in watched), max(seeds.shape[1] for _, seeds in watched)
    tasks = plot.columns[0][0].row.tasks
    for axes, name in zip(all_axes, names, strict=True):
        for cell, record in records.items():
            if name not in record:
                continue
            # A gap at the end of each task keeps its line apart from the next one's.
            x = np.concatenate(
                [task + 0.9 * np.arange(seeds.shape[1] + 1) / longest for task, seeds in record[name].items()]
            )
            mean = np.concatenate([[*seeds.mean(0), np.nan] for seeds in record[name].values()])
            style: dict[str, Any] = look(cell.row.label, plot.labels) | {"linewidth": 0.9, "markersize": 3}
            axes.plot(x, mean, markevery=list(np.flatnonzero(np.isnan(mean)) - 1), **style)
            if all(len(seeds) > 1 for seeds in record[name].values()):
                errors = [[*seeds.std(0, ddof=1) / np.sqrt(len(seeds)), np.nan] for seeds in record[name].values()]
                error = np.concatenate(errors)
                axes.fill_between(x, mean - error, mean + error, color=style["color"], alpha=0.18, linewidth=0)
        axis = STABILITY_AXES[name] if plot.kind == "stability" else "Training loss" if name == "loss" else name
        axes.set(ylabel=wrapped(axis, 26), xticks=step_ticks(tasks, 20), xlim=(first - 0.05, tasks + 1))
        axes.grid()
    all_axes[-1].set_xlabel(f"Task being learned: up to its first {longest} updates")
    add_legend(figure, {cell.row.label: name_of(cell) for cell in records}, plot.labels)
    return figure


def _by_epoch(
    axes: Axes, curve: Mapping[int, Mapping[int, float]], epochs: Mapping[int, Sequence[int]], **style: Any
) -> None:
    x: list[float] = []
    y: list[float] = []
    for task, values in sorted(curve.items()):
        x += [task + 0.9 * (position + 0.5) / len(epochs[task]) for position in range(len(epochs[task]) + 1)]
        y += [*(values.get(epoch, np.nan) for epoch in epochs[task]), np.nan]
    axes.plot(x, y, marker=".", markersize=2.5 if len(x) < 120 else 1, **style)


def _records(cell: Cell, entry: str) -> dict[str, dict[int, np.ndarray]]:
    """A probe's records by name and task, as arrays of seeds by the updates that all seeds reach."""
    found: dict[str, dict[int, list[list[float]]]] = {}
    for run in cell.finished:
        for step in run.steps:
            for name, values in step.details.get(entry, {}).items():
                if values:
                    found.setdefault(name, {}).setdefault(step.step, []).append(values)
    return {
        name: {task: np.array(list(zip(*seeds, strict=False)), dtype=float).T for task, seeds in by_task.items()}
        for name, by_task in found.items()
    }
