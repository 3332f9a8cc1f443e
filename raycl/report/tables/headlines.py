"""What a reader wants first: who won, by how much and at what cost, and what to beware of."""

import re
from collections.abc import Sequence

from raycl.errors import some
from raycl.report.results import measures
from raycl.report.results.stored import Cell, StoredSweep, counted, distinct, grouped
from raycl.report.tables.grid import competes, kind_of
from raycl.report.tables.provenance import describe_values
from raycl.report.tables.table import points, three_digits


def best_methods(results: StoredSweep) -> list[str]:
    """A sentence for each column that has a ranked figure."""
    sentences = []
    for cells in results.columns.values():
        last = measures.last_of(cells[0].row)
        means = {cell: mean for cell in cells if (mean := last.mean(cell)) is not None}
        if not (ranked := sorted(filter(competes, means), key=lambda cell: -means[cell])):
            continue
        best, *others = ranked
        text = f"{best.row.label} has {'the best Last,' if others else 'a Last of'} {points(means[best])}"
        if others:
            margin, second = points(means[best] - means[others[0]]), others[0].row.label
            tied = points(means[best]) == points(means[others[0]])
            text += f", level with {second}" if tied else f", {margin} points above {second}"
        hours = measures.GPU_HOURS.mean(best)
        cost = f"{three_digits(measures.TRAIN_SECONDS.mean(best) or 0)} s"
        text += f", and trains in {cost}" + (f" ({three_digits(hours)} GPU-hours)." if hours else ".")
        if bounds := [cell for cell in means if cell.row.joint]:
            bound = max(bounds, key=means.__getitem__)
            text += f" The joint bound, {bound.row.label}, has {points(means[bound])}."
        place = [best.heading, kind_of(best), best.row.backbone if len(results.backbones) > 1 else ""]
        sentences.append(f"{', '.join(filter(None, place))}: {text}")
    return sentences


def search_winners(results: StoredSweep) -> list[str]:
    return [
        f"Search for {study.label} on {results.heading(study)}: the best of {counted(len(study.trials), 'trial')} "
        f"is number {study.winner}, counted from 0, with {describe_values(study.trials[study.winner].params)}."
        for study in results.record.studies
        if study.winner is not None
    ]


def cautions(cells: Sequence[Cell], advice: bool = True) -> list[str]:
    """Planning's warnings. Without `advice`, each is cut to its first sentence, which states the finding."""
    found = [(cell, text) for cell in cells for text in cell.row.cautions]
    return _by_text(found if advice else [(cell, _first_sentence(text)) for cell, text in found])


def _first_sentence(text: str) -> str:
    """A full stop inside brackets, as in a list of class names, ends no sentence."""
    return re.split(r"(?<=\.) (?=[A-Z](?![^(]*\)))", text, maxsplit=1)[0]


def warnings(results: StoredSweep) -> list[str]:
    """Damage, planning's warnings, and those that runs raised."""
    steps = [(cell, step) for cell in results.cells for run in cell.runs for step in run.steps]
    measured = {name for _, step in steps for name in step.metrics}
    unknown = [name for name in results.options.plots if steps and name not in measured]
    return [
        *results.damage,
        *cautions(results.cells),
        *_by_text([(cell, text) for cell, step in steps for text in step.notes]),
        *(f"report.plots names {name}, which no run has measured. See the columns of results.csv." for name in unknown),
    ]


def _by_text(found: Sequence[tuple[Cell, str]]) -> list[str]:
    """Each text once, after the cells that it concerns."""
    sentences = []
    for text, pairs in grouped(found, lambda pair: pair[1]).items():
        columns = grouped(distinct(cell for cell, _ in pairs), lambda cell: cell.heading)
        places = [f"{some(distinct(c.row.label for c in cells), 4)} on {heading}" for heading, cells in columns.items()]
        sentences.append(f"{'; '.join(places)}: {text}")
    return sentences
