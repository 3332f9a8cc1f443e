"""Describe a sweep as `sweep.json`, from which reports and MLflow are built."""

import json
import time
from collections.abc import Callable, Mapping

from pydantic_core import to_jsonable_python

from raycl.data.dataset import ImageSource
from raycl.errors import redact
from raycl.methods.loading.registry import is_built_in
from raycl.methods.settings import ReplaySettings
from raycl.plan.columns import LIMITS, Column
from raycl.plan.experiments import Experiment
from raycl.plan.plan import Plan
from raycl.plan.references import references
from raycl.run.machine import code_version
from raycl.store.keys import key_of
from raycl.store.sweeps import RowRecord, RunRecord, ScoredOn, StudyRecord, SweepRecord, SweepState

NO_CONDITIONS = {
    "name",
    "output",
    "tracking",
    "methods",
    "plugins",
    "seeds",
    "search",
    "checkpoints",
    "resources",
    "report",
}
"""The keys of a sweep file that are no part of a row's `conditions`. Every other key is."""

FinalRun = Callable[[Experiment, int], tuple[str | None, str | None]]
"""For an experiment and a seed: the run's key, once its settings are chosen, and its error, if it has one."""


def describe_sweep(
    plan: Plan,
    state: SweepState,
    started: float,
    final_run: FinalRun,
    studies: Mapping[Experiment, StudyRecord],
    scored_on: ScoredOn = "test",
) -> SweepRecord:
    """The content of `sweep.json`. `studies` has the record of each experiment that has a search of its own."""
    file = plan.file
    settings = file.model_copy(
        update={"output": redact(file.output), "tracking": file.tracking and redact(file.tracking)}
    )
    rows = [
        _row(plan, experiment, final_run, studies.get(plan.tuned_on.get(experiment, experiment)), scored_on)
        for experiment in plan.experiments
    ]
    return SweepRecord(
        name=file.name,
        state=state,
        code=code_version(),
        started=started,
        updated=time.time(),
        tracking=settings.tracking,
        settings=json.loads(settings.model_dump_json()),
        given=json.loads(settings.model_dump_json(exclude_unset=True)),
        rows=rows,
        studies=list(studies.values()),
    )


def _row(
    plan: Plan, experiment: Experiment, final_run: FinalRun, study: StudyRecord | None, scored_on: ScoredOn
) -> RowRecord:
    variant, column = experiment.variant, experiment.column
    method, spec = variant.method, column.spec
    fields, runs = method.Settings.model_fields, []
    for seed in experiment.file.seeds:
        key, error = final_run(experiment, seed)
        runs.append(RunRecord(seed=seed, key=key, fingerprint=column.stream(seed).fingerprint, error=error))
    return RowRecord(
        label=variant.label,
        method=method.name,
        backbone=experiment.weights.label,
        dataset=column.label,
        tasks=column.tasks,
        benchmark=column.benchmark.name,
        classes=len(column.first.classes),
        whole=column.whole,
        metric=column.metric,
        protocol=experiment.protocol,
        protocol_note=method.published.why if method.published and experiment.protocol == "published" else None,
        exemplars=issubclass(method.Settings, ReplaySettings) or method.keeps_all_data,
        study=study.key if study else None,
        runs=runs,
        joint=method.keeps_all_data,
        scored_on=scored_on,
        scenario=spec.scenario,
        few_shot=column.first.scenario.few_shot,
        online=column.first.online is not None,
        split=None if column.heading == f"{column.tasks} tasks" else column.heading,
        entry=variant.entry,
        grid=to_jsonable_python(variant.point),
        params=to_jsonable_python(variant.params),
        omitted=to_jsonable_python({name: field.default for name, field in fields.items() if field.exclude_if}),
        dataset_entry=column.entry,
        dataset_grid=column.point,
        task_names=column.task_names,
        limits=(limits := _limits(column)),
        lists=spec.lists,
        data_note=None if limits or column.unsliced else _data_note(column),
        plugin=not is_built_in(method),
        own_orders=spec.order_seed == "per_seed",
        has_published_protocol=method.published is not None,
        cautions=plan.cautions.get(experiment, []),
        conditions=_conditions(experiment),
        references=references(experiment),
    )


def _conditions(experiment: Experiment) -> str:
    """A row's `conditions`. It hashes the weights and prompts too, as they can change while the sweep file does not."""
    file, inputs = experiment.file, experiment.inputs(min(experiment.file.seeds))
    keys = file.model_dump(mode="json", exclude=NO_CONDITIONS | {"backbone", "datasets"})
    dataset = experiment.column.spec.model_dump(mode="json")
    return key_of(keys, dataset, experiment.weights.identity, inputs.stream.key, inputs.prompts_key)


def _limits(column: Column) -> dict[str, int]:
    parts = column.spec.each_part() or [column.spec]
    return {key: value for part in parts for key in LIMITS if (value := getattr(part, key))}


def _data_note(column: Column) -> str:
    if isinstance(column.dataset.train.source, ImageSource):
        return "Ours has other numbers of classes or images than the benchmark."
    return "Ours starts from stored features, without augmentation."
