"""The table's columns: each dataset entry, with each number of tasks and each value of its listed keys."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from raycl.backbone.spec import BackboneInfo, Precision
from raycl.data.benchmarks import Benchmark
from raycl.data.classes.prompts import Prompts, class_prompts
from raycl.data.dataset import Dataset, ImageSource
from raycl.data.registry import find_benchmark, open_dataset
from raycl.data.spec import DatasetSpec, Metric
from raycl.data.streams.scenario import CLASS
from raycl.data.streams.stream import Stream, make_stream, stream_seeds
from raycl.errors import InputError, located, refuse_twins
from raycl.methods.base import Method
from raycl.methods.loading.plugins import Plugin
from raycl.plan.retention import open_retention, refuse_trained_images
from raycl.plan.schema import SweepFile
from raycl.run.spec import RetentionSet, RunInputs

LIMITS = ("classes", "skip_classes", "train_per_class", "test_per_class")
"""The keys that cut a dataset down."""


@dataclass(frozen=True, eq=False)
class Column:
    location: str
    spec: DatasetSpec
    """The `datasets` entry, with this column's single value in place of each list."""
    point: dict[str, Any]
    """This column's value of each key that the entry gives a list."""
    benchmark: Benchmark
    dataset: Dataset
    first: Stream
    """The stream of the sweep's first seed. Other seeds' have the same task sizes."""
    _streams: dict[object, Stream] = field(default_factory=dict)
    _inputs: dict[object, RunInputs] = field(default_factory=dict)
    retention: tuple[RetentionSet, ...] = ()

    @property
    def entry(self) -> str:
        """The label that the columns of one `datasets` entry share. By default it says how the images arrive."""
        spec = self.spec
        name = spec.name if spec.benchmark else self.benchmark.name
        return spec.label or (f"{name} ({', '.join(spec.departures)})" if spec.departures else name)

    @property
    def label(self) -> str:
        values = [f"{key}={'none' if value is None else value}" for key, value in self.point.items() if key != "tasks"]
        return f"{self.entry} ({', '.join(values)})" if values else self.entry

    @property
    def tasks(self) -> int:
        return len(self.first.sizes)

    @property
    def task_names(self) -> list[str]:
        """The name of the part that each task comes from. Empty for a dataset without parts."""
        return [task.name for task in self.first.task_data if task.name]

    @property
    def heading(self) -> str:
        """How the data is divided, as papers write it."""
        spec, sizes = self.spec, self.first.sizes
        if spec.base or spec.increment:
            split = f"B{spec.base} Inc{spec.increment or sizes[1]}"
        else:
            split = f"{self.tasks} {'domains' if self.first.scenario.by_domain else 'tasks'}"
        return f"{split}, {spec.shots}-shot" if spec.shots else split

    @property
    def metric(self) -> Metric:
        by_task = self.first.scenario.scores_whole_matrix
        return self.spec.metric or ("task_mean_accuracy" if by_task else self.benchmark.metric)

    @property
    def unsliced(self) -> bool:
        """Whether this is all of the benchmark's images, apart from those that `shots` leaves out."""
        parts = self.spec.each_part()
        if any(getattr(part, key) for part in parts or [self.spec] for key in LIMITS):
            return False
        benchmarks = [find_benchmark(part) for part in parts] or [self.benchmark]
        differs = any(map(Benchmark.difference, benchmarks, self.dataset.parts or [self.dataset]))
        return isinstance(self.dataset.train.source, ImageSource) and not differs

    @property
    def whole(self) -> bool:
        """Whether this is the benchmark in equal class-incremental tasks, as in the papers' main tables."""
        spec = self.spec
        departs = spec.has_base_task or spec.shots or spec.departures
        return self.unsliced and self.first.scenario == CLASS and not departs

    def admit(self, method: type[Method]) -> None:
        """Raise an InputError if `method` cannot run in this column's scenario."""
        scenario, online = self.first.scenario, self.first.online
        where = "on an online stream" if online else f"in `scenario: {scenario.name}`"
        returning_classes = scenario.returning_classes or (online and method.learns_online == "by_sums")
        if online and not method.learns_online:
            why = method.why_not.get("learns_online", "It needs whole tasks, and does not declare `learns_online`.")
            cause = f"each image passes once, and tests fall within tasks. {why}"
        elif online and online.batch == 1 and method.loss_within_task:
            cause = "its loss compares the classes of a batch, so it learns nothing with `batch: 1`."
        elif returning_classes and not method.returning_classes:
            why = method.why_not.get("returning_classes", "It does not declare `returning_classes`.")
            cause = f"a later task brings more images of classes that are already learned. {why}"
        elif not scenario.is_among(method.scenarios):
            cause = f"a test image chooses among {scenario.among}. Its scenarios are {', '.join(method.scenarios)}."
        else:
            return
        raise InputError(
            f"{method.name} cannot run on {self.label}: {where}, {cause} "
            "Remove this method, or give that dataset a sweep of its own."
        )

    def stream(self, seed: int) -> Stream:
        seeds = stream_seeds(self.spec, seed)
        if seeds not in self._streams:
            self._streams[seeds] = make_stream(self.dataset, self.spec, self.tasks, seed)
        return self._streams[seeds]

    def inputs(
        self,
        weights: BackboneInfo,
        precision: Precision,
        seed: int,
        templates: tuple[str, ...] | None,
        plugins: tuple[Plugin, ...],
        descriptions: Path | None = None,
    ) -> RunInputs:
        """A run's backbone and data. Runs share this object where they can, so it is hashed and sent out once."""
        key = (weights, stream := self.stream(seed), templates, descriptions)
        if key not in self._inputs:
            prompts: Prompts = ((),) * len(stream.classes)
            if weights.has_text:
                prompts = class_prompts(self.spec, self.benchmark, stream, templates, descriptions)
            unfit_names = None if descriptions else self.dataset.unfit_names
            self._inputs[key] = RunInputs(
                weights, precision, self.spec, stream, prompts, plugins, unfit_names, self.retention
            )
        return self._inputs[key]


def open_columns(file: SweepFile, has_text: bool = True) -> list[Column]:
    """Read each dataset and divide it into tasks. Prompts are checked if `has_text`: some backbone has a text tower."""
    for index, entry in enumerate(file.datasets):
        with located(f"datasets[{index}]"):
            find_benchmark(entry.each_column()[0].spec)
    columns = []
    for index, entry in enumerate(file.datasets):
        with located(location := f"datasets[{index}]"):
            columns += _columns_of(entry, location, file.seeds, has_text)
    refuse_twins(
        ((column.location, f"{column.label} in {column.tasks} tasks") for column in columns),
        "Remove one, or give one a `label`.",
    )
    retention = open_retention(file.retention, has_text)
    for column in columns:
        for stream in dict.fromkeys(map(column.stream, file.seeds)):
            refuse_trained_images(retention, stream, column.label)
    return [replace(column, retention=retention) for column in columns]


def _columns_of(entry: DatasetSpec, location: str, seeds: tuple[int, ...], has_text: bool) -> list[Column]:
    columns: list[Column] = []
    for spec, tasks, point in entry.each_column():
        # Reading data is slow, and the columns share it unless `shot_lists` cuts it to fit their tasks.
        dataset = columns[0].dataset if columns and not spec.shot_lists else open_dataset(spec)
        first = make_stream(dataset, spec, tasks, seeds[0])
        column = Column(
            location, spec, point, find_benchmark(spec), dataset, first, {stream_seeds(spec, seeds[0]): first}
        )
        # Every seed's stream is made now, so that a class which lacks shots or descriptions is named before any work.
        for stream in dict.fromkeys(map(column.stream, seeds)):
            if has_text:
                class_prompts(spec, column.benchmark, stream, None)
        columns.append(column)
    return columns
