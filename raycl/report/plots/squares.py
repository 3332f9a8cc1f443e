"""A small square for each method: the accuracy matrix, confusions, class distances and the reliability diagram."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import Normalize, PowerNorm
from matplotlib.figure import Figure

from raycl.report.plots.figures import Plot
from raycl.report.plots.lines import step_ticks
from raycl.report.plots.style import BLUE, GREY, name_of, panels, wrapped
from raycl.report.results.measures import LAST_ECE, accuracy_matrix
from raycl.report.results.stored import Cell

NUMBERS_UP_TO = 150
"""The most squares in a plot that still show their numbers. More would be too small to read."""
NAMES_UP_TO = 12
"""The most classes that an axis names. More are numbered in order of arrival."""


def matrix(plot: Plot) -> Figure:
    runs = [[accuracy_matrix(run.steps, cell.row) for run in cell.finished] for cell in plot.columns[0]]
    means = [np.array(by_seed, dtype=float).mean(0) for by_seed in runs]
    return _heat_maps(plot, means, "Task tested", "Tasks learned", "Accuracy (%)", Normalize(0, 100))


def confusion(plot: Plot) -> Figure:
    runs = [[run.steps[-1].details["task_confusion"] for run in cell.finished] for cell in plot.columns[0]]
    means = [np.mean(by_seed, axis=0) for by_seed in runs]
    # Mistakes are spread thinly over many tasks, so small shares get more of the colours.
    return _heat_maps(plot, means, "Predicted task", "True task", "Share of images (%)", PowerNorm(0.5, 0, 100))


def class_confusion(plot: Plot) -> Figure:
    shares = [pooled_confusion(cell) for cell in plot.columns[0]]
    figure = _heat_maps(plot, shares, "Predicted class", "True class", "Share of images (%)", PowerNorm(0.5, 0, 100))
    description = plot.columns[0][0].finished[0].description
    if description and len(description.classes) <= NAMES_UP_TO:
        names = [name if len(name) <= 20 else f"{name[:19]}…" for name in description.classes]
        for axes in figure.axes[: len(shares)]:
            if axes.get_xlabel():
                axes.set_xticks(range(1, len(names) + 1), names, size=6, rotation=90)
            if axes.get_ylabel():
                axes.set_yticks(range(1, len(names) + 1), names, size=6)
    return figure


def class_distances(plot: Plot) -> Figure:
    distances = [np.array(cell.finished[0].steps[-1].details["class_distances"]) for cell in plot.columns[0]]
    scale = Normalize(0, max(float(square.max()) for square in distances) or 1)
    return _heat_maps(plot, distances, "Class", "Class", "Cosine distance", scale, numbers=False)


def pooled_confusion(cell: Cell) -> np.ndarray:
    """The class confusion of all seeds, in percent of each row. Classes are matched by name, as orders differ."""
    runs = [(_told_apart(run.description.classes), run.steps[-1]) for run in cell.finished if run.description]
    position = {name: index for index, name in enumerate(runs[0][0])}
    counts, sizes = np.zeros((len(position), len(position))), np.zeros((len(position), 1))
    for names, step in runs:
        for true, given, count in step.details.get("class_confusion", []):
            if names[true] in position:
                sizes[position[names[true]]] += count
                if names[given] in position:
                    counts[position[names[true]], position[names[given]]] += count
    return 100 * counts / np.maximum(sizes, 1)


def _told_apart(names: Sequence[str]) -> list[tuple[str, int]]:
    """Each class's name with a count, because two parts of a dataset may each have a class of one name."""
    return [(name, names[:index].count(name)) for index, name in enumerate(names)]


def reliability(plot: Plot) -> Figure:
    figure, all_axes = _squares(plot, "Confidence (%)", "Accuracy (%)", [0, 50, 100])
    for axes, cell in zip(all_axes, plot.columns[0], strict=True):
        count, confidence, accuracy = pooled_bins(cell)
        edges, shares = np.linspace(0, 100, len(count) + 1), 100 * count / count.sum()
        bars = [[(a, 0), (a, top), (b, top), (b, 0)] for a, b, top in zip(edges, edges[1:], shares, strict=False)]
        axes.add_collection(PolyCollection(bars, facecolor="0.85", edgecolor="white", linewidth=0.4))
        axes.plot([0, 100], [0, 100], color=GREY, linestyle="--", linewidth=0.7)
        axes.plot(confidence[count > 0], accuracy[count > 0], color=BLUE, marker="o", markersize=2.5, clip_on=False)
        axes.text(4, 97, f"ECE {LAST_ECE.mean(cell):.2f}", va="top", size=7)
        axes.set(xlim=(0, 100), ylim=(0, 100))
    return figure


def pooled_bins(cell: Cell) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The count, mean confidence and accuracy of each bin, over the test images of all seeds."""
    bins = [run.steps[-1].details["reliability"] for run in cell.finished]
    counts, confidence, accuracy = (
        np.array([seed_bins[name] for seed_bins in bins]) for name in ("count", "confidence", "accuracy")
    )
    weights = counts / np.maximum(counts.sum(0), 1)
    return counts.sum(0), (weights * confidence).sum(0), (weights * accuracy).sum(0)


def _heat_maps(
    plot: Plot, squares: Sequence[np.ndarray], x: str, y: str, unit: str, norm: Normalize, numbers: bool = True
) -> Figure:
    """Draw a heat map for each cell, from its array in `squares`."""
    side = len(squares[0])
    figure, all_axes = _squares(plot, x, y, step_ticks(side, 5))
    edges = np.arange(side + 1) + 0.5
    for axes, values in zip(all_axes, squares, strict=True):
        # A PDF with a shape for each pair of many classes would be slow to write and to open.
        mesh = axes.pcolormesh(edges, edges, values, cmap="cividis", norm=norm, rasterized=side > 30)
        axes.set(xlim=(edges[0], edges[-1]), ylim=(edges[-1], edges[0]))
        axes.spines[:].set_visible(False)
        if numbers and side <= 6 and len(squares) * side**2 <= NUMBERS_UP_TO:
            for (row, column), value in np.ndenumerate(np.nan_to_num(values, nan=-1)):
                if value >= 0:
                    colour = "white" if norm(value) < 0.55 else "black"
                    axes.text(column + 1, row + 1, f"{value:.0f}", color=colour, size=7, ha="center", va="center")
    (width, _), first = figure.get_size_inches(), all_axes[0].get_position()
    bar = figure.add_axes((1 + 0.12 / width, first.y0, 0.09 / width, first.height))
    shades = norm.inverse(np.linspace(0, 1, 41))
    figure.colorbar(mesh, bar, label=unit, ticks=norm.inverse(np.array([0, 0.5, 1])), boundaries=shades)
    bar.minorticks_off()
    return figure


def _squares(plot: Plot, x: str, y: str, ticks: Sequence[float]) -> tuple[Figure, list[Axes]]:
    """A figure with a square panel for each cell. Only the outer panels have ticks."""
    cells = plot.columns[0]
    side = 1.45 if len(cells) <= 4 else 1.15
    titles = [wrapped(name_of(cell), int(side * 16)) for cell in cells]
    room = 0.14 * max(title.count("\n") + 1 for title in titles) + 0.16
    figure, all_axes = panels(len(cells), 5, (side, side), (0.27, room), plot.title, above=room)
    for index, (axes, title) in enumerate(zip(all_axes, titles, strict=True)):
        across = axes.get_gridspec().ncols  # type: ignore[union-attr]
        left, lowest = index % across == 0, index // across == (len(cells) - 1) // across
        axes.set_title(title, pad=4)
        axes.set(xticks=ticks if lowest else [], xlabel=x if lowest else "")
        axes.set(yticks=ticks if left else [], ylabel=y if left else "")
    return figure, all_axes
