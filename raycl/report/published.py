"""The papers' own figures, beside ours where backbone, dataset and split are theirs."""

import csv
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from raycl.report.grid import label_entry, mark_notes, measure_entry
from raycl.report.measures import avg_and_last
from raycl.report.stored import Cell, distinct
from raycl.report.table import ABSENT, Entry, Heading, Table, points

CITATIONS = {
    "arXiv:2403.19137": "Jha, Gong and Yao, CLAP4CLIP: Continual Learning with Probabilistic Finetuning for "
    "Vision-Language Models, NeurIPS 2024. Its L2P, DualPrompt and PROOF figures are quoted from PROOF's paper",
    "arXiv:2512.09441": "Representation Calibration and Uncertainty Guidance for Class-Incremental Learning based on "
    "Vision Language Model",
}
CAVEATS = {
    "cub200": "The paper divides cub200 into 9,430 and 2,358 images, which is not the official split.",
    "imagenet_r": "imagenet_r has no official split, so the paper's test images may not be these.",
    "imagenet100": "The paper does not say which 100 classes its imagenet100 has.",
    "mini_imagenet": "The paper's split of mini_imagenet is not published.",
    "skin40": "The paper's split of skin40 is not published.",
}


@cache
def published_figures() -> list[dict[str, str]]:
    return list(csv.DictReader(files("raycl.report").joinpath("published.csv").read_text("utf-8").splitlines()))


def published_table(cells: Sequence[Cell]) -> Table | None:
    matches = [(cell, paper) for cell in cells if cell.finished for paper in _papers_with(cell)]
    if not matches:
        return None
    header = [Heading(name, words=True) for name in ("Method", "Dataset", "Source", "Metric")]
    header += [Heading(name, group) for group in ("Avg", "Last") for name in ("Ours", "Paper", "Δ")]
    notes = [
        "Ours is in the paper's metric, in percent, and Δ is ours less the paper's. Backbone, dataset and number of "
        "tasks match; settings, templates, class order and test batches may not.",
        *(f"{source}: {CITATIONS[source]}." for source in distinct(paper["paper"] for _, paper in matches)),
        *distinct(CAVEATS[paper["dataset"]] for _, paper in matches if paper["dataset"] in CAVEATS),
        *mark_notes([cell for cell, _ in matches]),
    ]
    rows = [_row(cell, paper) for cell, paper in matches]
    behind = [[cell] for cell, _ in matches]
    return Table("Published figures", cells[0].row.backbone, header, rows, distinct(notes), behind)


def _papers_with(cell: Cell) -> list[dict[str, str]]:
    row = cell.row
    # The papers' tasks are equally large, but for a smaller last one.
    sizes = cell.description.task_sizes if cell.description else []
    if not row.whole or set(sizes[:-1]) - {-(-row.classes // row.tasks)}:
        return []
    ours = (row.method, row.backbone, row.benchmark, str(row.tasks))
    return [
        paper
        for paper in published_figures()
        if (paper["method"], paper["backbone"], paper["dataset"], paper["tasks"]) == ours
    ]


def _row(cell: Cell, paper: dict[str, str]) -> list[Entry]:
    row = [label_entry(cell), Entry(cell.column.title), Entry(paper["paper"]), Entry(paper["metric"].replace("_", " "))]
    for measure in avg_and_last(paper["metric"]):
        row.append(ours := measure_entry(measure, cell))
        if figure := paper[measure.name.lower()]:
            theirs, difference = float(figure), ours.numbers[""] - float(figure)
            row += [Entry(points(theirs), {"": theirs}), Entry(points(difference, signed=True), {"": difference})]
        else:
            row += [ABSENT, ABSENT]
    return row
