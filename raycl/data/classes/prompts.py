"""The texts that stand for each class."""

from collections.abc import Sequence
from pathlib import Path

from raycl.data.benchmarks import Benchmark
from raycl.data.classes.descriptions import read_descriptions
from raycl.data.classes.templates import fill
from raycl.data.registry import find_benchmark
from raycl.data.spec import DatasetSpec
from raycl.data.streams.stream import Stream
from raycl.errors import located

Prompts = tuple[tuple[str, ...], ...]
"""Each class's prompts, in the classes' order of arrival."""


def class_prompts(
    spec: DatasetSpec,
    benchmark: Benchmark,
    stream: Stream,
    method_templates: tuple[str, ...] | None,
    descriptions: Path | None = None,
) -> Prompts:
    """Prompts from the first that is given of: a row's `descriptions`, the dataset entry's descriptions or
    templates, the method's templates, and the benchmark's."""

    def prompts_of(entry: DatasetSpec, benchmark: Benchmark, classes: Sequence[str]) -> Prompts:
        if file := descriptions or entry.descriptions:
            return read_descriptions(entry.model_copy(update={"descriptions": file}), benchmark, classes)
        return tuple(fill(entry.templates or method_templates or benchmark.templates, name) for name in classes)

    if not spec.parts:
        return prompts_of(spec, benchmark, stream.classes)
    prompts: Prompts = ()
    for index, (part, classes) in enumerate(zip(spec.each_part(), stream.parts, strict=True)):
        with located(f"parts[{index}]"):
            prompts += prompts_of(part, find_benchmark(part), classes) if classes else ()
    return prompts
