"""Which tables a report has."""

from collections.abc import Callable, Sequence
from functools import partial

from raycl.report.results.stored import Cell, StoredSweep
from raycl.report.tables.accuracy import FURTHER, accuracy_table, further_table
from raycl.report.tables.baseline import baseline_table
from raycl.report.tables.cost import cost_table, latency_tables, with_cost
from raycl.report.tables.optional import own_metrics_table, retention_table
from raycl.report.tables.provenance import fingerprint_table, search_table, settings_table, with_search_note
from raycl.report.tables.published import further_published_table, published_table
from raycl.report.tables.scenarios import domain_tables, few_shot_tables, task_tables
from raycl.report.tables.table import Table

Builder = Callable[[Sequence[Cell]], Table | list[Table] | None]

MAIN = ("accuracy", "by_task", "by_domain", "by_step", "long_tail", "retention", "own_metrics", "published")
"""The tables that the terminal and `table.md` show."""


def main_tables(results: StoredSweep, brief: bool = False) -> list[Table]:
    builders = _builders(None, brief)
    return [table for name in MAIN for table in _build(builders[name], results)]


def all_tables(
    results: StoredSweep, baseline: str | None, cost: bool = False, brief: bool = False
) -> dict[str, list[Table]]:
    """The report's tables, by file name. A kind of table with nothing to show is left out."""
    tables = {name: _build(builder, results) for name, builder in _builders(baseline, brief).items()}
    return {name: list(map(with_cost, group)) if cost else group for name, group in tables.items() if group}


def _builders(baseline: str | None, brief: bool) -> dict[str, Builder]:
    return {
        "accuracy": partial(accuracy_table, brief=brief),
        "by_task": task_tables,
        "by_domain": domain_tables,
        "by_step": few_shot_tables,
        "retention": retention_table,
        "own_metrics": own_metrics_table,
        "published": published_table,
        "baseline": partial(baseline_table, baseline),
        **{name: partial(further_table, name) for name in FURTHER},
        "published_further": further_published_table,
        "cost": cost_table,
        "latency": latency_tables,
        "search": search_table,
        "settings": settings_table,
        "fingerprints": fingerprint_table,
    }


def _build(builder: Builder, results: StoredSweep) -> list[Table]:
    tables = []
    for cells in results.comparable:
        built = builder(cells) or []
        tables += [with_search_note(table, cells) for table in (built if isinstance(built, list) else [built])]
    return tables
