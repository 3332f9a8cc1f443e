"""Accuracy against what it costs."""

import statistics

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from raycl.report.plots.figures import Plot
from raycl.report.plots.style import add_legend, look, metric_axis, name_of, panels, plot_size
from raycl.report.results import measures

AXES = {
    measures.KEPT: "Kept: state and exemplars (MiB)",
    measures.UPDATES: "Updates",
    measures.TRAIN_FLOPS: "Training TFLOPs",
    measures.TRAIN_SECONDS: "Training time (s)",
    measures.GPU_HOURS: "GPU-hours",
    measures.TRAINABLE: "Trainable parameters",
    measures.ADDED: "Added parameters",
    measures.FLOPS: "GFLOPs for one image",
    measures.LATENCY: "Latency for one image (ms)",
}
LOG_FROM = 20
"""The ratio of largest to smallest cost from which an axis is logarithmic."""


def against_cost(plot: Plot) -> Figure:
    cells = plot.columns[0]
    last = measures.last_of(cells[0].row)
    costs = [cost for cost in AXES if cost is measures.TRAIN_SECONDS or any(map(cost.mean, cells))]
    size = plot_size(cells, 2.5, 2.2) if len(costs) <= 2 else (2.5, 2.0)
    figure, all_axes = panels(len(costs), across := 2 if len(costs) <= 4 else 3, size, (0.55, 0.55), plot.title)
    for index, (axes, cost) in enumerate(zip(all_axes, costs, strict=True)):
        means = {cell: mean for cell in cells if (mean := cost.mean(cell)) is not None}
        zero = _scale(axes, list(means.values()))
        for cell, mean in means.items():
            values, style = list(last.by_seed(cell).values()), look(cell.row.label, plot.labels)
            x, y, deviation = mean or zero, statistics.fmean(values), statistics.stdev(values) if values[1:] else 0
            axes.plot([x, x], [y - deviation, y + deviation], color=style["color"], linewidth=0.7)
            axes.plot(x, y, markersize=5, **style)
        axes.set(xlabel=AXES[cost], ylabel="" if index % across else metric_axis(cells[0], "last "))
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.margins(0.07)
        axes.grid()
    ranked = sorted(cells, key=lambda cell: -(last.mean(cell) or 0))
    add_legend(figure, {cell.row.label: name_of(cell) for cell in ranked}, plot.labels, lines=False)
    return figure


def _scale(axes: Axes, values: list[float]) -> float:
    """Choose the axis's scale, and return where a cost of 0 stands: on a logarithmic axis, left of all ticks."""
    positive, zero = [value for value in values if value > 0], 0.0
    if positive and max(positive) > LOG_FROM * min(positive):
        low, high = min(positive), max(positive)
        ticks = [tick for tick in LogLocator(numticks=6).tick_values(low, high) if low / 3 <= tick <= high * 3]
        if len(positive) < len(values):
            ticks.insert(0, zero := min(low, *ticks) / (high / low) ** 0.25)
        axes.set_xscale("log")
        axes.set_xticks(ticks)
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        axes.update_datalim([(0, 0)], updatey=False)  # from zero, so that a slight difference looks slight
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: "0" if value == zero else _compact(value)))
    return zero


def _compact(value: float) -> str:
    unit, sign = next(((unit, sign) for unit, sign in ((1e9, "G"), (1e6, "M"), (1e3, "k")) if value >= unit), (1, ""))
    return f"{value / unit:.4g}{sign}"
