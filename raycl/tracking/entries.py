"""What MLflow should hold for a sweep: one entry for each MLflow run."""

import colorsys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from raycl.data.streams.scenario import CLASS, scenario_of
from raycl.report.results import measures
from raycl.report.results.stored import counted
from raycl.report.tables.provenance import describe_values
from raycl.store.keys import key_of
from raycl.store.runs import Keep, Step
from raycl.store.sweeps import RowRecord, SweepRecord
from raycl.tracking.notes import search_note

Cell = tuple[str, str, str, int]
"""A label, backbone, dataset and number of tasks."""

SWEEP = "sweep"
COMMON = {"label", "method", "backbone", "dataset", "tasks", "protocol", "metric", "exemplars"}
"""Parameters that every run has, whatever its method."""
WHOLE_RUN = {
    "auc": measures.AUC,
    "total_train_seconds": measures.TRAIN_SECONDS,
    "total_test_seconds": measures.TEST_SECONDS,
    "total_gpu_hours": measures.GPU_HOURS,
    "avg_ece": measures.AVG_ECE,
    "avg_transfer": measures.TRANSFER,
    "avg_novelty_auroc": measures.AUROC,
    "avg_novelty_aupr": measures.AUPR,
    "avg_novelty_fpr95": measures.FPR95,
}
"""The figures of a whole run. Each needs a name of its own, as MLflow's lists show only a metric's last step."""


@dataclass(frozen=True)
class Entry:
    identity: str
    """The tag by which a sync finds the MLflow run again, so that none is created twice."""
    name: str
    parent: str | None
    tags: dict[str, Any]
    params: dict[str, Any] = field(default_factory=dict)
    run: str | None = None
    """The key of the stored run whose steps it shows."""
    status: str | None = None
    """MLflow's status for the run, or None if the stored steps decide it."""
    figures: dict[str, float] = field(default_factory=dict)
    checkpoints: Keep = "none"
    row: RowRecord | None = None
    """A final run's cell of the table, which says what `last` and `avg` are of."""
    children: frozenset[str] | None = None
    """For the sweep and its searches: the keys of all stored runs beneath."""
    colour: str | None = None
    note: str = ""
    """The run's description, where the record alone decides it."""
    prefix: str = ""
    """Starts the name of each metric of its steps, so that no chart mixes validation with test figures."""

    def whole_run(self, steps: list[Step]) -> dict[str, float]:
        """The figures of a final run that has all its steps."""
        if self.row is None or len(steps) < self.params["tasks"]:
            return {}
        named = {"avg": measures.avg_of(self.row), "last": measures.last_of(self.row)} | WHOLE_RUN
        return {name: value for name, measure in named.items() if (value := measure.reduce(steps)) is not None}


def entries(record: SweepRecord) -> Iterator[Entry]:
    """The sweep's entries, each parent before its children."""
    unfinished = "RUNNING" if record.state == "running" else "KILLED"
    status = {"finished": "FINISHED", "failed": "FAILED"}.get(record.state, unfinished)
    keys = [trial.run for study in record.studies for trial in study.trials]
    keys += [run.key for row in record.rows for run in row.runs]
    tags: dict[str, Any] = {"raycl.kind": "sweep", "raycl.code": record.code}
    yield Entry(SWEEP, record.name, None, tags, status=status, children=frozenset(filter(None, keys)))

    several = len({row.backbone for row in record.rows}) > 1
    rows = {(row.label, row.backbone, row.dataset, row.tasks): row for row in record.rows}

    colours = {label: _colour(index) for index, label in enumerate(dict.fromkeys(row.label for row in record.rows))}

    def name(cell: Cell, *parts: str) -> str:
        """MLflow's list shows only the start of a name, so what sets a run apart from its siblings comes first."""
        _, backbone, dataset, tasks = cell
        return " · ".join([*parts, dataset, counted(tasks, "task"), *[backbone] * several])

    def common(cell: Cell) -> dict[str, Any]:
        row = rows[cell]
        # The default scenario is left out, so that older searches keep their ids.
        scenario = {} if scenario_of(row.scenario) == CLASS else {"scenario": row.scenario}
        return row.model_dump(include=COMMON) | scenario | {"fingerprint": row.runs[0].fingerprint}

    for study in record.studies:
        cell = (study.label, study.backbone, study.dataset, study.tasks)
        params = common(cell) if cell in rows else study.model_dump(include=COMMON)  # `search.tune_on` has no row
        identity = key_of(params, study.key)  # MLflow refuses to change a run's parameter
        best = None if study.winner is None else study.trials[study.winner]
        tags = {"raycl.kind": "study"} | (
            {"raycl.winner": f"trial {best.number}: {describe_values(best.params)}"} if best else {}
        )
        spent = len(study.trials) == study.budget and all(trial.state != "RUNNING" for trial in study.trials)
        yield Entry(
            identity,
            name(cell, study.label, "search"),
            SWEEP,
            tags,
            params | {f"space.{setting}": allowed for setting, allowed in study.space.items()},
            status="FINISHED" if best else "FAILED" if spent else unfinished,
            figures={"best_value": best.value} if best and best.value is not None else {},
            children=frozenset(filter(None, (trial.run for trial in study.trials))),
            colour=colours[study.label],
            note=search_note(study),
        )
        for trial in study.trials:
            tags = {"raycl.kind": "trial", "raycl.state": trial.state, "raycl.error": trial.error}
            yield Entry(
                key_of(identity, trial.number, trial.run),
                name(cell, f"{'★ ' * (trial is best)}trial {trial.number}", study.label),
                identity,
                tags | {"raycl.winner": "true" if trial is best else None},
                params | {"trial": trial.number},
                trial.run,
                {"COMPLETE": "FINISHED", "PRUNED": "KILLED", "FAIL": "FAILED"}.get(trial.state, unfinished),
                {} if trial.value is None else {"value": trial.value},
                colour=_colour(len(colours) + trial.number),
                prefix="validation/",
            )

    for cell, row in rows.items():
        params = common(cell)
        for run in row.runs:
            if run.key:
                yield Entry(
                    key_of(cell, run.key, row.metric),
                    name(cell, row.label, f"seed {run.seed}"),
                    SWEEP,
                    {"raycl.kind": "final", "raycl.error": run.error},
                    params | {"fingerprint": run.fingerprint, "seed": run.seed},
                    run.key,
                    "FAILED" if run.error else None,
                    checkpoints=record.settings["checkpoints"] if row.scored_on == "test" else "none",
                    row=row,
                    colour=colours[row.label],
                )


def _colour(index: int) -> str:
    """A run's colour. Each hue lies a golden angle from the last, so that neighbours differ most."""
    red, green, blue = colorsys.hls_to_rgb((0.58 + index * 0.381966) % 1, (0.45, 0.33, 0.6)[index // 5 % 3], 0.7)
    return "#" + "".join(f"{round(255 * part):02x}" for part in (red, green, blue))
