"""A dataset as a sequence of tasks."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from raycl.data.classes.names import folded
from raycl.data.dataset import Dataset, FeatureSource, Split
from raycl.data.spec import DEFAULT_ORDER_SEED, DatasetSpec
from raycl.data.streams.arrivals import blurry_tasks, shuffled_tasks
from raycl.data.streams.domains import Domain, share_labels
from raycl.data.streams.joined import join
from raycl.data.streams.options import Imbalance, Online
from raycl.data.streams.scenario import CLASS, Scenario
from raycl.data.streams.splits import class_order, draw_shots, hold_out, increments, some_classes, task_sizes
from raycl.data.streams.transforms import Members, long_tail, mislabel
from raycl.errors import InputError, located, some
from raycl.store.keys import digest, key_of

VALIDATION_SHARE = 0.1


@dataclass(frozen=True)
class TaskData:
    name: str
    """The name of the part that the task comes from. Empty for a dataset without parts."""
    new: range
    """The labels that it is the first to train. A later domain has none, as a rule."""
    train: range
    test: range
    """Positions in the stream's splits."""


@dataclass(frozen=True, eq=False)
class Stream:
    """Labels count in order of arrival, so old classes come first. Each split is sorted by task, and then by label
    unless the stream is online."""

    classes: tuple[str, ...]
    task_data: tuple[TaskData, ...]
    train: Split
    test: Split
    scenario: Scenario = CLASS
    parts: tuple[tuple[str, ...], ...] = ()
    """The classes that each part brings."""
    online: Online | None = None
    """If it is set, `train` is in the order in which the images arrive."""
    class_images: tuple[int, ...] = ()
    """In a long-tailed stream, each class's number of training images by their true labels."""
    cut_from: tuple[int, int] | None = None
    """If these are only a stream's first tasks: the numbers of tasks and of classes in the whole."""

    @property
    def planned(self) -> tuple[int, int]:
        """The numbers of tasks and of classes that a method is told to expect."""
        return self.cut_from or (len(self.task_data), len(self.classes))

    def first_tasks(self, count: int) -> "Stream":
        """The stream without any image or class name of a later task."""
        if count >= len(self.task_data):
            return self
        last = self.task_data[count - 1]
        classes, parts = last.new.stop, _ranges(map(len, self.parts))
        return replace(
            self,
            classes=self.classes[:classes],
            task_data=self.task_data[:count],
            train=replace(_slice(self.train, range(last.train.stop)), stored_as=self.train.stored_as),
            test=replace(_slice(self.test, range(last.test.stop)), stored_as=self.test.stored_as),
            parts=tuple(self.classes[part.start : min(part.stop, classes)] for part in parts if part.start < classes),
            class_images=self.class_images[:classes],
            cut_from=self.planned,
        )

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
    def outline(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """`sizes` and `task_examples`, for planning to judge a method by. A blurry stream counts as one task, because
        each seed draws other tasks, and a task's images are not only those of its new classes."""
        return ((len(self.classes),), (len(self.train),)) if self.scenario.blurs else (self.sizes, self.task_examples)

    @property
    def shares_test(self) -> bool:
        """Whether all domains have one test set, as in CORe50, so that no test image belongs to a task."""
        return self.scenario.by_domain and len(self.task_data) > 1 and len(self.task_data[0].test) == len(self.test)

    @property
    def feature_width(self) -> int | None:
        """The width of a dataset of features. None for a dataset of images."""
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
        learned, held = hold_out(self.train, strata, VALIDATION_SHARE, "validation", groups)
        if self.online:  # a class or a task arrives with its first image, so that one is learned
            first = [
                *np.unique(self.train.labels, return_index=True)[1],
                *(task.train.start for task in self.task_data),
            ]
            stays = np.isin(groups[held], groups[first])
            return np.union1d(learned, held[stays]), held[~stays]
        return learned, held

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
        """A hash of all that a run can learn from this stream: names, tasks, and the examples in their order."""
        arrays = [array for split in (self.train, self.test) for array in (split.labels, split.digests)]
        # Unless classes return, an example's label says which task it belongs to.
        ends = [(task.train.stop, task.test.stop) for task in self.task_data if self.scenario.returning_classes]
        protocol = {"online": self.online and self.online.model_dump(), "class_images": self.class_images}
        protocol["cut_from"] = self.cut_from
        given = [{name: value} for name, value in protocol.items() if value]
        return key_of(self.classes, self.sizes, [digest(array.tobytes()) for array in arrays], *ends, *given)


def order_seed(spec: DatasetSpec, seed: int) -> int:
    return DEFAULT_ORDER_SEED + seed if spec.order_seed == "per_seed" else spec.order_seed


def stream_seeds(spec: DatasetSpec, seed: int) -> tuple[tuple[int, int | None], ...]:
    """The seeds of each part's class order and of its other draws. Runs with the same ones have the same stream."""
    return tuple(
        (order_seed(part, seed), seed if part.shots or part.label_noise or spec.pace else None)
        for part in spec.each_part() or [spec]
    )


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
        stream = _with_transforms_of(streams, stream, spec.rules.by_domain)
    elif spec.rules.blurs:
        stream = _blurred(_of_one(dataset, spec, 1, seed), spec, tasks or spec.tasks[0], seed)
    else:
        stream = _of_one(dataset, spec, tasks, seed)
    if tasks not in (None, len(stream.sizes)):
        cause = f"an increment of {spec.increment} makes" if spec.increment else "`task_sizes` lists"
        raise InputError(
            f"{'the parts have' if parts else cause} {len(stream.sizes)} tasks, not {tasks}. Remove this key.", "tasks"
        )
    if spec.online and not spec.rules.blurs:
        stream = _arriving(stream, shuffled_tasks(stream.train, [task.train for task in stream.task_data], seed))
    return replace(stream, scenario=spec.rules, online=spec.pace)


def _of_one(dataset: Dataset, spec: DatasetSpec, tasks: int | None, seed: int) -> Stream:
    total = len(dataset.classes)
    if (left := total - spec.skip_classes) < 1:
        raise InputError(f"{spec.name} has only {total} classes. Skip fewer.", "skip_classes")
    if spec.classes and spec.classes > left:
        after = f" after the {spec.skip_classes} skipped" if spec.skip_classes else ""
        raise InputError(f"{spec.name} has {left} classes{after}, not {spec.classes}. Use at most {left}.", "classes")
    kept_classes = slice(spec.skip_classes, spec.skip_classes + (spec.classes or left))
    # Seed 0 chooses the classes, so that `per_seed` changes only their order.
    shuffled = some_classes(total, kept_classes, order_seed(spec, 0), order_seed(spec, seed))
    order = list(dataset.order[kept_classes] if dataset.order else shuffled)
    if spec.imbalance and spec.imbalance.order == "ordered" and not (spec.chooses_order or dataset.order):
        order.sort()
    classes, sizes = tuple(dataset.classes[label] for label in order), _sizes(spec, len(order), tasks)

    def members(split: Split, per_class: int | None) -> list[np.ndarray]:
        by_class = split.by_class(total)
        return [by_class[label][:per_class] for label in order]

    train, test = members(dataset.train, spec.train_per_class), members(dataset.test, spec.test_per_class)
    if spec.shots:
        first = sizes[0] if spec.has_base_task else 0
        _refuse_too_few(classes[first:], train[first:], spec.shots)
        train[first:] = [draw_shots(dataset.train, rows, spec.shots, seed) for rows in train[first:]]
    learned, class_images = _numbered(dataset.train, train), tuple[int, ...]()
    if spec.imbalance or spec.label_noise:
        kept: Members = dict(zip(order, train, strict=True))
        if spec.imbalance:
            kept = long_tail(kept, _largest_first(order, spec.imbalance), spec.imbalance.ratio)
            class_images = tuple(len(kept[label]) for label in order)
        if spec.label_noise:
            kept = mislabel(kept, dataset, spec.label_noise, seed)
        learned = replace(_numbered(dataset.train, [kept[label] for label in order]), stored_as=learned)
    stream = _by_label(classes, sizes, [""] * len(sizes), learned, _numbered(dataset.test, test))
    return replace(stream, class_images=class_images)


def _largest_first(order: list[int], imbalance: Imbalance) -> list[int]:
    """A long tail's labels. Sizes fall with the label, unless `shuffled` classes would then arrive by size."""
    if imbalance.order == "ordered":
        return order
    if order != sorted(order):
        return sorted(order)
    return [order[place] for place in np.argsort(class_order(len(order), DEFAULT_ORDER_SEED))]


def _with_transforms_of(parts: Sequence[Stream], joined: Stream, share_classes: bool) -> Stream:
    """Carry over what long tails and wrong labels left on the parts."""
    if any(part.train.stored_as for part in parts):
        stored = join([part.train.stored_as or part.train for part in parts], [len(part.classes) for part in parts])
        joined = replace(joined, train=replace(joined.train, stored_as=stored))
    if not any(part.class_images for part in parts):
        return joined
    counts = [
        (folded(name), int(count))
        for part in parts
        for name, count in zip(
            part.classes, part.class_images or np.bincount(part.train.labels, minlength=len(part.classes)), strict=True
        )
    ]
    if not share_classes:
        return replace(joined, class_images=tuple(count for _, count in counts))
    totals = Counter[str]()
    for name, count in counts:
        totals[name] += count
    return replace(joined, class_images=tuple(totals[folded(name)] for name in joined.classes))


def _blurred(stream: Stream, spec: DatasetSpec, tasks: int, seed: int) -> Stream:
    """Spread a stream of one task over blurry ones. A test image belongs to the task in which its class arrives."""
    arrivals = blurry_tasks(stream.train, len(stream.classes), tasks, spec, seed)
    stream, trained = _arriving(stream, arrivals), _ranges(map(len, arrivals))
    seen = np.maximum.accumulate(stream.train.labels)[[rows.stop - 1 for rows in trained]] + 1
    test = stream.test.take(np.argsort(stream.test.labels, kind="stable"))
    new = _ranges(np.diff(seen, prepend=0).tolist())
    return replace(stream, task_data=tuple(map(TaskData, [""] * tasks, new, trained, _rows_of(test, new))), test=test)


def _arriving(stream: Stream, arrivals: Sequence[np.ndarray]) -> Stream:
    """The training images in this order, and the classes numbered by their first image."""
    train = stream.train.take(np.concatenate(arrivals))
    order = np.argsort(np.unique(train.labels, return_index=True)[1])
    label_of, classes = np.argsort(order), tuple(stream.classes[label] for label in order)
    return replace(
        stream,
        classes=classes,
        train=replace(train, labels=label_of[train.labels], stored_as=stream.train.stored_as or stream.train),
        test=replace(stream.test, labels=label_of[stream.test.labels]),
        parts=tuple(classes[labels.start : labels.stop] for labels in _ranges(map(len, stream.parts))),
        class_images=stream.class_images and tuple(stream.class_images[label] for label in order),
    )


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
    """Refuse classes with too few images. One with none is absent from a domain, or was refused on opening."""
    counts = zip(map(len, members), classes, strict=True)
    if short := sorted((count, name) for count, name in counts if 0 < count < shots):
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
    return Stream(classes, tuple(map(TaskData, names, new, _rows_of(train, new), _rows_of(test, new))), train, test)


def _rows_of(split: Split, tasks: Sequence[range]) -> list[range]:
    """The positions of each task's labels in a split that is sorted by label."""
    return [range(*np.searchsorted(split.labels, [labels.start, labels.stop]).tolist()) for labels in tasks]


def _numbered(split: Split, members: Sequence[np.ndarray]) -> Split:
    """These examples of `split`, labelled by the position of their class in `members`."""
    labels = np.repeat(np.arange(len(members)), [len(rows) for rows in members])
    return replace(split.take(np.concatenate(members)), labels=labels)


def _ranges(sizes: Iterable[int]) -> list[range]:
    return [range(start, stop) for start, stop in pairwise([0, *accumulate(sizes)])]


def _slice(split: Split, positions: range) -> Split:
    return split.take(np.arange(positions.start, positions.stop))
