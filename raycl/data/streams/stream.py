"""A dataset as a sequence of tasks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from raycl.data.dataset import Dataset, FeatureSource, Split
from raycl.data.spec import DatasetSpec
from raycl.data.streams.domains import Domain, share_labels
from raycl.data.streams.joined import join
from raycl.data.streams.scenario import CLASS, Scenario
from raycl.data.streams.splits import draw_shots, first_classes, hold_out, increments, task_sizes
from raycl.errors import InputError, located, some
from raycl.store.keys import digest, key_of

VALIDATION_SHARE = 0.1


@dataclass(frozen=True)
class TaskData:
    name: str
    """That of the part which the task comes from. Empty for a dataset without parts."""
    new: range
    """The labels that it is the first to train. A later domain has none, as a rule."""
    train: range
    test: range
    """Positions in the stream's splits."""


@dataclass(frozen=True, eq=False)
class Stream:
    """Labels count in order of arrival, so old classes come first. Each split is sorted by task, then by label."""

    classes: tuple[str, ...]
    task_data: tuple[TaskData, ...]
    train: Split
    test: Split
    scenario: Scenario = CLASS
    parts: tuple[tuple[str, ...], ...] = ()
    """The classes that each part brings."""

    @property
    def tasks(self) -> list[range]:
        """The new labels of each task."""
        return [task.new for task in self.task_data]

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of new classes in each task."""
        return tuple(len(task.new) for task in self.task_data)

    @property
    def task_examples(self) -> tuple[int, ...]:
        """The number of training examples in each task."""
        return tuple(len(task.train) for task in self.task_data)

    @property
    def shares_test(self) -> bool:
        """Whether all domains have one test set, as in CORe50, so that no test image belongs to a task."""
        return self.scenario.by_domain and len(self.task_data) > 1 and len(self.task_data[0].test) == len(self.test)

    @property
    def feature_width(self) -> int | None:
        """None for a dataset of images."""
        return self.train.source.width if isinstance(self.train.source, FeatureSource) else None

    @cached_property
    def validation(self) -> tuple[np.ndarray, np.ndarray]:
        """Positions in `train` that a search learns from, and those that it is scored on.

        Each domain gives its own share. A few-shot task gives none, as it has no image to spare.
        """
        return self._hold_out(self.train.groups)

    @cached_property
    def validation_key(self) -> str | None:
        """A hash of the validation positions. None unless copies or videos moved them from a draw of single rows."""
        held, by_row = self.validation[1], self._hold_out(np.arange(len(self.train)))[1]
        return None if np.array_equal(held, by_row) else digest(held.tobytes())[:20]

    def _hold_out(self, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        givers = [range(len(self.train))]
        if self.scenario.few_shot or self.scenario.by_domain:
            givers = [task.train for task in self.task_data[: 1 if self.scenario.few_shot else None]]
        strata = [
            rows.start + members for rows in givers for members in _slice(self.train, rows).by_class(len(self.classes))
        ]
        return hold_out(self.train, strata, VALIDATION_SHARE, "validation", groups)

    @property
    def can_validate(self) -> bool:
        """Whether a search has something to score from the first step on."""
        return bool((self.validation[1] < self.task_data[0].train.stop).any())

    @cached_property
    def fingerprint(self) -> str:
        """Which examples each class has in each split and domain. It ignores every order, and where files lie."""

        def by_class(*splits: Split) -> list[tuple[str, ...]]:
            hashes = [
                [digest(np.sort(split.digests[members]).tobytes()) for members in split.by_class(len(self.classes))]
                for split in splits
            ]
            return sorted(zip(*hashes, strict=True))

        if not self.scenario.by_domain:
            return key_of(by_class(self.train, self.test))[:12]
        domains = [by_class(_slice(self.train, task.train), _slice(self.test, task.test)) for task in self.task_data]
        return key_of(sorted(domains))[:12]

    @cached_property
    def key(self) -> str:
        """All that a run can learn from this stream: names, tasks, and the examples in their order."""
        arrays = [array for split in (self.train, self.test) for array in (split.labels, split.digests)]
        # Unless classes return, an example's label says which task it belongs to.
        ends = [(task.train.stop, task.test.stop) for task in self.task_data if self.scenario.returning_classes]
        return key_of(self.classes, self.sizes, [digest(array.tobytes()) for array in arrays], *ends)


def order_seed(spec: DatasetSpec, seed: int) -> int:
    return 1993 + seed if spec.order_seed == "per_seed" else spec.order_seed


def stream_seeds(spec: DatasetSpec, seed: int) -> tuple[tuple[int, int | None], ...]:
    """The seeds of each part's class order and shots. Runs for which these are the same have the same stream."""
    return tuple((order_seed(part, seed), seed if part.shots else None) for part in spec.each_part() or [spec])


def make_stream(dataset: Dataset, spec: DatasetSpec, tasks: int | None, seed: int) -> Stream:
    """`tasks` is None where it follows from the entry's `increment`, `task_sizes` or `parts`."""
    parts = spec.each_part()
    if parts:
        streams = []
        for index, (data, part) in enumerate(zip(dataset.parts, parts, strict=True)):
            with located(f"parts[{index}]"):
                streams.append(make_stream(data, part, part.tasks[0] if part.tasks else None, seed))
        combine = _across_domains if spec.rules.by_domain else _across_datasets
        stream = combine(streams, [part.name for part in parts])
    else:
        stream = _of_one(dataset, spec, tasks, seed)
    if tasks not in (None, len(stream.sizes)):
        cause = f"an increment of {spec.increment} makes" if spec.increment else "`task_sizes` lists"
        raise InputError(
            f"{'the parts have' if parts else cause} {len(stream.sizes)} tasks, not {tasks}. Remove this key.", "tasks"
        )
    return replace(stream, scenario=spec.rules)


def _of_one(dataset: Dataset, spec: DatasetSpec, tasks: int | None, seed: int) -> Stream:
    total = len(dataset.classes)
    if spec.classes and spec.classes > total:
        raise InputError(f"{spec.name} has {total} classes, not {spec.classes}. Use at most {total}.", "classes")
    # Seed 0 chooses the classes, so that `per_seed` changes only their order.
    shuffled = first_classes(total, spec.classes, order_seed(spec, 0), order_seed(spec, seed))
    order = (dataset.order or shuffled)[: spec.classes]
    classes, sizes = tuple(dataset.classes[label] for label in order), _sizes(spec, len(order), tasks)

    def members(split: Split, per_class: int | None) -> list[np.ndarray]:
        by_class = split.by_class(total)
        return [by_class[label][:per_class] for label in order]

    train, test = members(dataset.train, spec.train_per_class), members(dataset.test, spec.test_per_class)
    if spec.shots:
        first = sizes[0] if spec.has_base_task else 0
        _refuse_too_few(classes[first:], train[first:], spec.shots)
        train[first:] = [draw_shots(dataset.train, own, spec.shots, seed) for own in train[first:]]
    return _by_label(classes, sizes, [""] * len(sizes), _numbered(dataset.train, train), _numbered(dataset.test, test))


def _sizes(spec: DatasetSpec, classes: int, tasks: int | None) -> tuple[int, ...]:
    if spec.increment:
        return increments(classes, spec.base, spec.increment)
    if not spec.task_sizes:
        return task_sizes(classes, tasks or spec.tasks[0], spec.base)
    if (listed := sum(spec.task_sizes)) != classes:
        remedy = f"Correct them, or add `classes: {listed}`." if listed < classes else "Correct them."
        raise InputError(f"these add up to {listed} classes, and there are {classes}. {remedy}", "task_sizes")
    return spec.task_sizes


def _refuse_too_few(classes: Sequence[str], members: Sequence[np.ndarray], shots: int) -> None:
    """A class with no image at all is either absent from a domain, or reported when the data is opened."""
    if short := sorted((len(own), name) for name, own in zip(classes, members, strict=True) if 0 < len(own) < shots):
        counted = some([f"{name} ({count})" for count, name in short])
        raise InputError(
            f"these classes have fewer than {shots} training images: {counted}. Use at most {short[0][0]}.", "shots"
        )


def _across_datasets(streams: Sequence[Stream], names: Sequence[str]) -> Stream:
    counts = [len(stream.classes) for stream in streams]
    joined = _by_label(
        tuple(name for stream in streams for name in stream.classes),
        [size for stream in streams for size in stream.sizes],
        [
            f"{name} {number}" if len(stream.sizes) > 1 else name
            for name, stream in zip(names, streams, strict=True)
            for number in range(1, len(stream.sizes) + 1)
        ],
        join([stream.train for stream in streams], counts),
        join([stream.test for stream in streams], counts),
    )
    return replace(joined, parts=tuple(stream.classes for stream in streams))


def _across_domains(streams: Sequence[Stream], names: Sequence[str]) -> Stream:
    domains, sizes = share_labels(
        [Domain(name, stream.classes, stream.train, stream.test) for name, stream in zip(names, streams, strict=True)]
    )
    trains, tests = [domain.train for domain in domains], [domain.test for domain in domains]
    tested = _ranges(map(len, tests))
    if all(np.array_equal(np.sort(test.digests), np.sort(tests[0].digests)) for test in tests):
        tests, tested = tests[:1], tested[:1] * len(domains)
    tasks = tuple(map(TaskData, names, _ranges(sizes), _ranges(map(len, trains)), tested))
    classes = domains[0].classes
    parts = (classes, *[()] * (len(domains) - 1))
    return Stream(classes, tasks, join(trains, [0] * len(trains)), join(tests, [0] * len(tests)), parts=parts)


def _by_label(
    classes: tuple[str, ...], sizes: Sequence[int], names: Sequence[str], train: Split, test: Split
) -> Stream:
    """The stream in which a task has all examples of its new classes, and no others."""
    new = _ranges(sizes)

    def positions(split: Split) -> list[range]:
        return [range(*np.searchsorted(split.labels, [own.start, own.stop]).tolist()) for own in new]

    return Stream(classes, tuple(map(TaskData, names, new, positions(train), positions(test))), train, test)


def _numbered(split: Split, members: Sequence[np.ndarray]) -> Split:
    """These examples of `split`, labelled by the position of their class in `members`."""
    labels = np.repeat(np.arange(len(members)), [len(own) for own in members])
    return replace(split.take(np.concatenate(members)), labels=labels)


def _ranges(sizes: Iterable[int]) -> list[range]:
    return [range(start, stop) for start, stop in pairwise([0, *accumulate(sizes)])]


def _slice(split: Split, positions: range) -> Split:
    return split.take(np.arange(positions.start, positions.stop))
