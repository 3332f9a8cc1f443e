"""Each method against one baseline, paired by seed."""

import statistics
from collections.abc import Sequence

from raycl.report.results.measures import Measure, headline
from raycl.report.results.significance import CONFIDENCE, holm, over_images, over_seeds
from raycl.report.results.stored import Cell
from raycl.report.tables.grid import PARTIAL, Grid, missing
from raycl.report.tables.table import ABSENT, Entry, Table, points

CLEAR = "*"
SEEDS_NOTE = (
    f"Brackets hold the paired {CONFIDENCE:.0%} t interval over seeds, and {CLEAR} marks one that excludes zero. "
    "p Avg and p Last are those of the two-sided paired t test. They cover the choice of seed, and are absent where "
    "all seeds differ by the same amount."
)
IMAGES_NOTE = (
    "p Images covers the choice of test images: it is the exact two-sided sign-flip test of the answers after the last "
    "task, paired by image and summed over seeds. With one seed that is McNemar's test."
)
HOLM_NOTE = "Each p has Holm's correction over the rows of its column."


def baseline_table(label: str | None, cells: Sequence[Cell]) -> Table | None:
    """Each row's difference from a baseline: by default `zero_shot`, or the first finished row that is no bound."""
    candidates = [cell for cell in cells if cell.finished and label in (None, cell.row.label)]
    if not candidates:
        return None
    label = min(candidates, key=lambda cell: (cell.row.method != "zero_shot", cell.row.joint)).row.label
    if not (others := [cell for cell in cells if cell.row.label != label]):
        return None
    baselines = {cell.column: cell for cell in cells if cell.row.label == label}
    grid, explained = Grid(others), []

    def add_p_values(name: str, column: list[Cell], raw: list[float | None], note: str) -> None:
        if any(p is not None for p in raw):
            grid.add_column(f"p {name}", column, map(_p_entry, holm(raw), raw))
            explained.extend([note] * (note not in explained))

    for column in grid.by_column:
        if base := baselines.get(column[0].column):
            figures = headline(base.row)
            for measure in figures:
                grid.add_column(f"Δ {measure.name}", column, [_entry(measure, cell, base) for cell in column])
            for measure in figures:
                tests = [over_seeds(_differences(measure, cell, base)) for cell in column]
                add_p_values(measure.name, column, [test.p if test else None for test in tests], SEEDS_NOTE)
            add_p_values("Images", column, [over_images(cell, base) for cell in column], IMAGES_NOTE)
            pairs = [len(_differences(figures[-1], cell, base)) for cell in column]
            grid.add_column("Pairs", column, [Entry(str(count), {"": count}) for count in pairs])
    notes = [f"Points above {label}, over the seeds that both finished.", *explained, *[HOLM_NOTE] * bool(explained)]
    if why := next((cell.row.protocol_note for cell in baselines.values() if cell.row.protocol_note), None):
        notes.append(f"The baseline follows its published protocol: it {why}.")
    return grid.table(f"Difference from {label}", notes)


def _differences(measure: Measure, cell: Cell, base: Cell) -> list[float]:
    ours, theirs = measure.by_seed(cell), measure.by_seed(base)
    return [value - theirs[seed] for seed, value in ours.items() if seed in theirs]


def _p_entry(corrected: float | None, raw: float | None) -> Entry:
    if corrected is None or raw is None:
        return ABSENT
    return Entry("<0.001" if corrected < 0.001 else f"{corrected:.3f}", {"": corrected, "uncorrected": raw})


def _entry(measure: Measure, cell: Cell, base: Cell) -> Entry:
    if not (differences := _differences(measure, cell, base)):
        return ABSENT if cell.finished else missing(cell)
    mean, mark = statistics.fmean(differences), PARTIAL if cell.partial else ""
    if (test := over_seeds(differences)) is None:  # an interval of no width would claim certainty
        return Entry(points(mean, signed=True), {"": mean}, mark)
    low, high = test.low, test.high
    text = "{} [{}, {}]".format(*(points(value, signed=True) for value in (mean, low, high)))
    return Entry(text, {"": mean, "low": low, "high": high}, (CLEAR if low * high > 0 else "") + mark)
