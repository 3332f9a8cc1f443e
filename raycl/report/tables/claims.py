"""Which published figures belong to a row: those that its sweep file quotes, and those that raycl ships."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from raycl.plan.reporting import Figures, Published
from raycl.settings import match_name
from raycl.store.sweeps import RowRecord


class Claim(NamedTuple):
    """What one source gives for one row in one column."""

    source: str
    metric: str
    figures: Figures
    differences: tuple[str, ...] = ()
    tolerance: float | None = None
    other_row: str | None = None
    """The label that the figures are given for, if the sweep has no such row."""

    @property
    def values(self) -> dict[str, float]:
        """The single figures, by name. Of a list of latencies, that after the last task."""
        given = self.figures.model_dump(exclude={"differences", "by_task"}, exclude_none=True)
        return {name: value[-1] if isinstance(value, tuple) else value for name, value in given.items()}


def claims_in_file(published: Sequence[Published], row: RowRecord, labels: Collection[str]) -> Iterator[Claim]:
    """The sweep file's claims for `row`. An entry without figures for it still gives one, with its differences."""
    ours = {_spelling(label) for label in labels} if published else set()
    for entry in published:
        if not _is_for(entry, row):
            continue
        given: dict[str | None, Figures] = {None: Figures()}  # None stands for `row` itself
        for name, figures in entry.figures.items():
            if _spelling(name) == _spelling(row.label):
                given[None] = figures
            elif _spelling(name) not in ours:
                given[name] = figures
        for label, figures in given.items():
            differences = (*entry.differences, *figures.differences)
            yield Claim(entry.source, entry.metric or row.metric, figures, differences, entry.tolerance, label)


def shipped_claims(row: RowRecord, file: str) -> list[Claim]:
    """The claims in `file` with this row's method, backbone, benchmark and number of tasks."""
    return shipped(file).get((row.method, row.backbone, row.benchmark, row.tasks), [])


@cache
def shipped(file: str) -> dict[tuple[str, str, str, int], list[Claim]]:
    """A shipped file's claims. Each column after the sixth is a figure, and spaces separate a list's numbers."""
    claims: dict[tuple[str, str, str, int], list[Claim]] = {}
    for line in csv.DictReader(files("raycl.report.tables").joinpath(file).read_text("utf-8").splitlines()):
        key = (line.pop("method"), line.pop("backbone"), line.pop("dataset"), int(line.pop("tasks")))
        source, metric = line.pop("paper"), line.pop("metric")
        figures = Figures.parse({name: text.split() if " " in text else text for name, text in line.items() if text})
        claims.setdefault(key, []).append(Claim(source, metric, figures))
    return claims


def _is_for(entry: Published, row: RowRecord) -> bool:
    datasets = [row.dataset, row.dataset_entry or row.dataset, row.benchmark]
    return (
        row.scored_on == "test"
        and entry.tasks in (None, row.tasks)
        and (entry.backbone is None or match_name(entry.backbone, [row.backbone]) is not None)
        and (entry.dataset is None or match_name(entry.dataset, datasets) is not None)
    )


def _spelling(label: str) -> str:
    """Ignore letter case, spaces, and how a grid's numbers are written: `(lr=1e-3)` is `(lr=0.001)`."""
    number = r"(?<==)-?\d+\.?\d*(e[-+]?\d+)?(?=[,)])"
    return re.sub(number, lambda found: repr(float(found[0])), "".join(label.casefold().split()))
