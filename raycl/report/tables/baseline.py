"""Each method against one baseline, paired by seed."""

import math
import statistics
from collections.abc import Sequence
from itertools import accumulate

from raycl.report.results.measures import Measure, headline
from raycl.report.results.stored import Cell
from raycl.report.tables.grid import PARTIAL, Grid, missing
from raycl.report.tables.table import ABSENT, Entry, Table, points

CONFIDENCE = 0.95
CLEAR = "*"


def interval(differences: Sequence[float]) -> tuple[float, float]:
    """Student's interval for the mean of two or more differences."""
    from scipy.special import stdtrit

    count, mean = len(differences), statistics.fmean(differences)
    half = float(stdtrit(count - 1, (1 + CONFIDENCE) / 2)) * statistics.stdev(differences) / math.sqrt(count)
    return mean - half, mean + half


def p_value(differences: Sequence[float]) -> float | None:
    """Of the two-sided paired t test. None unless the differences vary."""
    from scipy.special import stdtr

    if not _vary(differences):
        return None
    t = statistics.fmean(differences) / statistics.stdev(differences) * math.sqrt(len(differences))
    return 2 * float(stdtr(len(differences) - 1, -abs(t)))


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's step-down correction, over the p-values that exist."""
    known = sorted(p for p in p_values if p is not None)
    corrected = accumulate((min(1.0, (len(known) - rank) * p) for rank, p in enumerate(known)), max)
    by_value = dict(zip(known, corrected, strict=True))
    return [None if p is None else by_value[p] for p in p_values]


def baseline_table(label: str | None, cells: Sequence[Cell]) -> Table | None:
    """By default against `zero_shot`, or else the first row that has a finished run and is no joint bound."""
    candidates = [cell for cell in cells if cell.finished and label in (None, cell.row.label)]
    if not candidates:
        return None
    label = min(candidates, key=lambda cell: (cell.row.method != "zero_shot", cell.row.joint)).row.label
    if not (others := [cell for cell in cells if cell.row.label != label]):
        return None
    baselines = {cell.column: cell for cell in cells if cell.row.label == label}
    grid = Grid(others)
    for column in grid.by_column:
        if base := baselines.get(column[0].column):
            figures = headline(base.row)
            for measure in figures:
                grid.add_column(f"Δ {measure.name}", column, [_entry(measure, cell, base) for cell in column])
            for measure in figures:
                raw = [p_value(_differences(measure, cell, base)) for cell in column]
                if any(p is not None for p in raw):
                    grid.add_column(f"p {measure.name}", column, map(_p_entry, holm(raw), raw))
            pairs = [len(_differences(figures[-1], cell, base)) for cell in column]
            grid.add_column("Pairs", column, [Entry(str(count), {"": count}) for count in pairs])
    notes = [
        f"Points above {label}, over the seeds that both finished, with a paired {CONFIDENCE:.0%} t interval where "
        f"there are two or more. {CLEAR} marks an interval that excludes zero.",
        "p is that of the two-sided paired t test, with Holm's correction over the rows of its column; intervals are "
        "not corrected. Both cover the choice of seed, not of test images. Where all seeds differ by the same amount, "
        "there is neither.",
    ]
    if why := next((cell.row.protocol_note for cell in baselines.values() if cell.row.protocol_note), None):
        notes.append(f"The baseline follows its published protocol: it {why}.")
    return grid.table(f"Difference from {label}", notes)


def _differences(measure: Measure, cell: Cell, base: Cell) -> list[float]:
    ours, theirs = measure.by_seed(cell), measure.by_seed(base)
    return [value - theirs[seed] for seed, value in ours.items() if seed in theirs]


def _vary(differences: Sequence[float]) -> bool:
    """By more than rounding."""
    return bool(differences) and max(differences) - min(differences) > 1e-9


def _p_entry(corrected: float | None, raw: float | None) -> Entry:
    if corrected is None or raw is None:
        return ABSENT
    return Entry("<0.001" if corrected < 0.001 else f"{corrected:.3f}", {"": corrected, "uncorrected": raw})


def _entry(measure: Measure, cell: Cell, base: Cell) -> Entry:
    if not (differences := _differences(measure, cell, base)):
        return ABSENT if cell.finished else missing(cell)
    mean, mark = statistics.fmean(differences), PARTIAL if cell.partial else ""
    if not _vary(differences):  # an interval of no width would claim certainty
        return Entry(points(mean, signed=True), {"": mean}, mark)
    low, high = interval(differences)
    text = "{} [{}, {}]".format(*(points(value, signed=True) for value in (mean, low, high)))
    return Entry(text, {"": mean, "low": low, "high": high}, (CLEAR if low * high > 0 else "") + mark)
