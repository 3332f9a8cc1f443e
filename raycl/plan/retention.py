"""Open the datasets under `retention`, which runs are scored on and never learn from."""

from collections.abc import Sequence

import numpy as np

from raycl.data.classes.prompts import class_prompts
from raycl.data.registry import find_benchmark, open_dataset
from raycl.data.spec import DatasetSpec
from raycl.data.streams.stream import Stream, make_stream
from raycl.errors import InputError, located, refuse_twins
from raycl.methods.base import ClassText
from raycl.metrics.step import require_figure_name
from raycl.run.spec import RetentionSet


def open_retention(entries: Sequence[DatasetSpec], has_text: bool) -> tuple[RetentionSet, ...]:
    """`has_text` says whether any of the sweep's backbones has a text tower."""
    if entries and not has_text:
        raise InputError(
            "its classes are scored by name, and no backbone of this sweep has a text tower. Choose an open_clip "
            "backbone, or remove this key.",
            "retention",
        )
    sets = []
    for index, entry in enumerate(entries):
        with located(f"retention[{index}]"):
            sets.append(_open(entry))
    refuse_twins(((f"retention[{index}]", each.name) for index, each in enumerate(sets)), "Give one a `label`.")
    return tuple(sets)


def _open(entry: DatasetSpec) -> RetentionSet:
    benchmark = find_benchmark(entry)
    name = entry.label or (entry.name if entry.benchmark else benchmark.name)
    require_figure_name(name, "Give the entry such a `label`.")
    stream = make_stream(dataset := open_dataset(entry), entry, 1, seed=0)
    if dataset.unfit_names:
        raise InputError(f"its classes are scored by name, and {dataset.unfit_names}. Give `class_names`.")
    if stream.feature_width:
        raise InputError(f"{name} holds only features, which no tuned image tower can read. Give its images.")
    concepts = tuple(map(ClassText, stream.classes, class_prompts(entry, benchmark, stream, None)))
    return RetentionSet(name, stream.test, concepts, (entry.metric or benchmark.metric) == "mean_class_recall")


def refuse_trained_images(sets: Sequence[RetentionSet], stream: Stream, label: str) -> None:
    for index, each in enumerate(sets):
        if shared := int(np.isin(each.test.digests, stream.train.digests).sum()):
            raise InputError(
                f"{shared:,} test images of {each.name} are training images of {label}. Choose a dataset that the "
                "runs do not train on.",
                f"retention[{index}]",
            )
