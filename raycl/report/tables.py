"""The tables of figures: accuracy, transfer, forgetting, calibration and novel data."""

from collections.abc import Sequence

from raycl.report import measures
from raycl.report.cost import with_cost
from raycl.report.grid import Grid, metric_names
from raycl.report.measures import Measure, avg_and_last
from raycl.report.stored import Cell, counted, distinct
from raycl.report.table import Entry, Table

RANKS = "Best in bold, second underlined."

FURTHER: dict[str, tuple[str, Sequence[Measure], str]] = {
    "transfer": (
        "Transfer",
        (measures.TRANSFER, measures.BACKWARD_TRANSFER),
        "Transfer is the accuracy in percent on a task before it is learned, among that task's own classes, averaged "
        "over earlier steps and then over tasks; a method that cannot score a class by name has none. Backward is the "
        "mean change in a task's accuracy from its own step to the last, in points. Higher is better.",
    ),
    "forgetting": (
        "Forgetting",
        (measures.FORGETTING, measures.ROTATION),
        "Forgetting is the mean fall from a task's best earlier accuracy to its last, in points; lower is better. "
        "Angle is the mean between an image's feature and its class's text feature after the last task.",
    ),
    "calibration": (
        "Calibration",
        (measures.AVG_ECE, measures.LAST_ECE),
        "Expected calibration error in percent, over 15 equal bins and the whole test set. Lower is better.",
    ),
    "novelty": (
        "Novel-data detection",
        (measures.AUROC, measures.AUPR, measures.FPR95),
        "Seen classes' test images against later tasks', scored by the logsumexp of the logits; in percent, averaged "
        "over all steps but the last. FPR95 is the false positive rate at 95% recall, where lower is better.",
    ),
}


def accuracy_table(cells: Sequence[Cell]) -> Table:
    grid = Grid(cells)
    grid.add_fact("Exemplars", _exemplars)
    grid.add_fact("Seeds", _seeds)
    notes = [f"Test {metric_names(cells)} in percent; {_spread(cells)}. {RANKS}"]
    if any(cell.study for cell in cells):
        grid.add_fact("Trials", _trials)
        notes.append("Trials is the search budget that chose a row's settings, on validation data.")
    for column in grid.by_column:
        for measure in avg_and_last(column[0].row.metric):
            grid.add_measure(measure, column)
    if varied := distinct(cell.column.title for cell in cells if len(set(cell.by_seed("stream").values())) > 1):
        notes.append(f"Each seed has its own class order on {'; '.join(varied)}.")
    return with_cost(grid.table("Accuracy", notes))


def further_table(name: str, cells: Sequence[Cell]) -> Table | None:
    """None if no finished run has any of its figures."""
    title, own, note = FURTHER[name]
    if all(measure.mean(cell) is None for measure in own for cell in cells):
        return None
    grid = Grid(cells)
    for column in grid.by_column:
        for measure in own:
            grid.add_measure(measure, column)
    return grid.table(title, [note, f"Figures are {_spread(cells)}. {RANKS}"])


def _spread(cells: Sequence[Cell]) -> str:
    counts = sorted({len(cell.runs) for cell in cells})
    if counts == [1]:
        return "from one seed"
    fewest = f"{counts[0]} to " if len(counts) > 1 else ""
    return f"mean ± sample standard deviation over {fewest}{counted(counts[-1], 'seed')}"


def _exemplars(cells: list[Cell]) -> Entry:
    def size(cell: Cell) -> str:
        settings = cell.description.spec["settings"] if cell.description else {}
        each = settings.get("memory_per_class")
        return (
            "0"
            if not cell.row.exemplars
            else f"{each} a class"
            if each
            else str(settings.get("memory", "all" if settings else "yes"))
        )

    return Entry(", ".join(distinct(size(cell) for cell in [cell for cell in cells if cell.description] or cells)))


def _seeds(cells: list[Cell]) -> Entry:
    fewest, most = min(len(cell.finished) for cell in cells), max(len(cell.finished) for cell in cells)
    planned, span = max(len(cell.runs) for cell in cells), f"{fewest} to {most}" if fewest < most else str(most)
    return Entry(span if most == planned else f"{span} of {planned}")


def _trials(cells: list[Cell]) -> Entry:
    return Entry(", ".join(distinct(str(len(cell.study.trials) if cell.study else 0) for cell in cells)))
