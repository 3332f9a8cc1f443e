"""The tables of figures: accuracy, transfer, forgetting, calibration and novel data."""

from collections.abc import Sequence
from itertools import islice

from raycl.report.results import measures
from raycl.report.results.measures import Measure
from raycl.report.results.stored import Cell, distinct
from raycl.report.tables.cost import with_cost
from raycl.report.tables.grid import Grid, metric_names, spread_note
from raycl.report.tables.headlines import cautions
from raycl.report.tables.orders import add_order_means
from raycl.report.tables.table import Entry, Table

RANKS = "Best in bold, second underlined."
AVG_AND_LAST = "Last is measured after the last task, on all classes. Avg is the mean of that figure after each task."
WHOLE_MATRIX = (
    "Every task is scored after every step. Transfer covers the steps before a task is learned, Avg all steps, and "
    "Last the last; each is an unweighted mean over tasks. This Avg is not that of class-incremental tables."
)
AUC = "AUC is the mean accuracy of an online stream's periodic tests, each among the classes that have arrived."

FURTHER: dict[str, tuple[str, Sequence[Measure], str]] = {
    "long_tail": (
        "Accuracy by class size",
        (measures.MANY_SHOT, measures.MEDIUM_SHOT, measures.FEW_SHOT),
        "Accuracy in percent after the last task, on the classes with over 100 training images (Many), 20 to 100 "
        "(Medium) and under 20 (Few). Every test image chooses among the same classes as for Last.",
    ),
    "transfer": (
        "Transfer",
        (measures.TRANSFER, measures.BACKWARD_TRANSFER),
        "Transfer is the accuracy in percent on a task before it is learned, among {among}, averaged "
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


def accuracy_table(cells: Sequence[Cell], brief: bool = False) -> Table:
    """The main table. A `brief` one, for a paper, has no seeds, trials or time, and no advice in its notes."""
    grid = Grid(cells)
    for column in grid.by_column:
        for measure in measures.headline(column[0].row):
            grid.add_measure(measure, column)
    order_notes = add_order_means(grid)
    grid.add_fact("Exemplars", _exemplars)
    names = "accuracy by task" if measures.scores_whole_matrix(cells[0].row) else metric_names(cells)
    notes = [f"{names[0].upper()}{names[1:]} in percent; {spread_note(cells)}. {RANKS}"]
    notes += [WHOLE_MATRIX if measures.scores_whole_matrix(cells[0].row) else AVG_AND_LAST, *order_notes]
    notes += [AUC] * any(cell.row.online for cell in cells)
    if not brief:
        grid.add_fact("Seeds", _seeds)
    if not brief and any(cell.study for cell in cells):
        grid.add_fact("Trials", _trials)
        notes.append("Trials is the search budget that chose a row's settings, on validation data.")
    if varied := distinct(cell.heading for cell in cells if _orders(cell) > 1):
        notes.append(f"Each seed has its own class order on {'; '.join(varied)}.")
    notes += cautions(cells, advice=False) if brief else [f"Warning for {text}" for text in cautions(cells)]
    table = grid.table("Accuracy", notes)
    return table if brief else with_cost(table)


def further_table(name: str, cells: Sequence[Cell]) -> Table | None:
    """The table that `FURTHER` describes, or None if no finished run has any of its figures."""
    title, shown, note = FURTHER[name]
    if all(measure.mean(cell) is None for measure in shown for cell in cells):
        return None
    grid = Grid(cells)
    for column in grid.by_column:
        for measure in shown:
            grid.add_measure(measure, column)
    scenario = cells[0].scenario
    note = note.format(among="that task's own classes" if scenario.names_later_tasks else scenario.among)
    return grid.table(title, [note, f"Figures are {spread_note(cells)}. {RANKS}"])


def _orders(cell: Cell) -> int:
    """How many class orders the seeds have. An online stream's seed also shuffles each task, which does not count."""
    orders = set()
    for description in filter(None, (run.description for run in cell.runs)):
        names = iter(description.classes)
        orders.add(tuple(frozenset(islice(names, size)) for size in description.task_sizes))
    return len(orders)


def _exemplars(cells: list[Cell]) -> Entry:
    return Entry(", ".join(distinct(map(_memory, [cell for cell in cells if cell.description] or cells))))


def _memory(cell: Cell) -> str:
    """A built-in method's budget, as papers give it. A plugin need not keep to one, so its exemplars are counted."""
    held = measures.EXEMPLARS.mean(cell)
    if cell.row.joint:
        return "all"
    if cell.row.plugin and held is not None:
        return f"{held:.0f}"
    if cell.row.exemplars and cell.settings.get("memory_per_class"):
        return f"{cell.settings['memory_per_class']} a class"
    if cell.row.exemplars and "memory" in cell.settings:
        return str(cell.settings["memory"])
    if held is not None:
        return f"{held:.0f}"
    if cell.row.exemplars:
        return "all" if cell.settings else "yes"
    return "undeclared" if cell.row.plugin else "0"


def _seeds(cells: list[Cell]) -> Entry:
    fewest, most = min(len(cell.finished) for cell in cells), max(len(cell.finished) for cell in cells)
    planned, span = max(len(cell.runs) for cell in cells), f"{fewest} to {most}" if fewest < most else str(most)
    return Entry(span if most == planned else f"{span} of {planned}")


def _trials(cells: list[Cell]) -> Entry:
    return Entry(", ".join(distinct(str(len(cell.study.trials) if cell.study else 0) for cell in cells)))
