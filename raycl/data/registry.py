"""From a `datasets` entry to its benchmark and its data."""

import importlib
import logging
import pkgutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path

import numpy as np

import raycl.data.benchmarks as package
from raycl.data.benchmarks import Benchmark, catalogue
from raycl.data.cautions import caution, collecting
from raycl.data.classes.names import WNID, folded, makes_no_prompt, may_be_numbered
from raycl.data.classes.templates import GENERIC
from raycl.data.dataset import Dataset, readable
from raycl.data.layouts import open_layout
from raycl.data.listing import read_listing
from raycl.data.spec import DatasetSpec
from raycl.data.streams.joined import join
from raycl.data.streams.overlap import without_test_copies
from raycl.errors import InputError, located, some, suggest
from raycl.references import shipped_entries
from raycl.settings import match_name

log = logging.getLogger(__name__)


@cache
def benchmarks() -> dict[str, Benchmark]:
    """The benchmarks that ship with raycl, and those of the entry-point group `raycl.datasets`."""
    modules = [
        importlib.import_module(f"{package.__name__}.{info.name}") for info in pkgutil.iter_modules(package.__path__)
    ]
    shipped = [*(module.BENCHMARK for module in modules if hasattr(module, "BENCHMARK")), *catalogue.BENCHMARKS]
    shipped = [replace(each, bibtex="\n".join(shipped_entries("datasets").get(each.name, ()))) for each in shipped]
    added = {
        benchmark.name: benchmark for benchmark in (point.load() for point in entry_points(group="raycl.datasets"))
    }
    return {each.name: each for each in shipped if each.by_name or not match_name(each.name, added)} | added


def find_benchmark(spec: DatasetSpec) -> Benchmark:
    """The entry's benchmark, with its memory size as a default. Own data gets one with generic templates."""
    if spec.parts:
        benchmark = _shared_by_parts(spec)
    elif known := _known(spec):
        benchmark = known
    elif spec.benchmark:
        raise InputError(f"unknown benchmark {spec.benchmark}. {suggest(spec.benchmark, benchmarks())}", "benchmark")
    elif spec.hub or (spec.root and (spec.format or spec.root.exists())):
        benchmark = Benchmark(spec.name, "Your own data.", open_layout).with_lists(spec.lists)
    elif name := match_name(spec.name, benchmarks()):
        raise InputError(f"there is no folder {spec.root}. For the benchmark, write `benchmark: {name}`.", "root")
    else:
        remedy = (
            f"For your own data, give an existing folder as `root`{f': there is no {spec.root}' * bool(spec.root)}."
        )
        raise InputError(f"unknown dataset {spec.name}. {suggest(spec.name, benchmarks())} {remedy}", "name")
    memory = spec.model_dump(include={"memory", "memory_per_class"}, exclude_none=True)
    return replace(benchmark, defaults={**benchmark.defaults, **memory})


def _known(spec: DatasetSpec) -> Benchmark | None:
    """The benchmark that an entry chooses, if it is not the user's own data."""
    name = match_name(spec.benchmark or spec.name, benchmarks())
    if name and (spec.benchmark or benchmarks()[name].by_name or not (spec.root or spec.hub)):
        return benchmarks()[name].with_lists(spec.lists)
    return None


def known_benchmarks(spec: DatasetSpec) -> list[Benchmark]:
    """The benchmarks that an entry or its parts choose."""
    return [benchmark for part in spec.each_part() or [spec] if (benchmark := _known(part))]


def templates_of(spec: DatasetSpec) -> tuple[str, ...]:
    """The templates of the entry's benchmark, whether or not its data is still there."""
    benchmark = None if spec.parts else _known(spec)
    return benchmark.templates if benchmark else GENERIC


def _shared_by_parts(spec: DatasetSpec) -> Benchmark:
    """The metric and the defaults on which all parts agree."""
    parts = []
    for index, part in enumerate(spec.each_part()):
        with located(f"parts[{index}]"):
            parts.append(find_benchmark(part))
    first = parts[0]
    defaults = {key: value for key, value in first.defaults.items() if all(p.defaults.get(key) == value for p in parts)}
    metric = first.metric if all(part.metric == first.metric for part in parts) else "accuracy"
    return Benchmark(spec.name, "Several datasets.", open_layout, metric=metric, defaults=defaults)


def open_dataset(spec: DatasetSpec) -> Dataset:
    """Raises an InputError that names all that is wrong with the examples."""
    dataset = inspect_dataset(spec)
    refuse_faults(dataset.faults)
    return dataset


def refuse_faults(faults: Sequence[InputError]) -> None:
    if faults:
        first, *others = faults
        lines = [first.message, *(other.message if other.key == first.key else str(other) for other in others)]
        raise InputError("\nAlso, ".join(lines), first.key)


def inspect_dataset(spec: DatasetSpec) -> Dataset:
    """Like `open_dataset`, but faults in the examples are returned with the rest of the data."""
    with collecting() as notes:
        if spec.parts:
            dataset = _join_parts(spec)
        else:
            dataset = _read(spec)
            dataset = without_test_copies(dataset, dataset.test.digests, spec.name)
        _caution_of_twins(spec, dataset)
    return replace(dataset, cautions=tuple(notes.cautions), readings=tuple(dict.fromkeys(notes.readings)))


def _caution_of_twins(spec: DatasetSpec, dataset: Dataset) -> None:
    # Domains share their classes, and with a task id a class competes only with those of its own part.
    rivals = dataset.parts if spec.parts and (spec.rules.by_domain or spec.rules.tells_task) else [dataset]
    for data in rivals:
        if twins := _twins(data.classes):
            caution(f"{spec.name}: several classes are called {some(twins)}. They stay separate classes.")


def _twins(names: Sequence[str]) -> list[str]:
    counts = Counter(map(folded, names))
    return sorted({name for name in names if counts[folded(name)] > 1})


def _unfit_names(spec: DatasetSpec, known: Benchmark | None, names: Sequence[str]) -> str | None:
    """Why text cannot tell these classes apart. A benchmark's names stay as published, as ImageNet's twins do."""
    if not (known and spec.class_names is None) and (twins := _twins(names)):
        return f"several classes of {spec.name} are called {some(twins)}"
    typed = spec.class_names.values() if isinstance(spec.class_names, dict) else spec.class_names
    meant = set() if typed is None or isinstance(typed, Path) else {readable(n) for n in typed if not WNID.match(n)}
    if spec.descriptions or (known and known.has_numeric_names):
        return None
    if mute := [name for name in names if makes_no_prompt(name) and name not in meant]:
        return f"these class names of {spec.name} make no prompt: {some(mute)}"
    if spec.class_names is None and may_be_numbered(names):
        return (
            f"the class names of {spec.name} start with numbers, which may only be there to sort them: {some(names, 3)}"
        )
    return None


def _read(spec: DatasetSpec, *, is_domain: bool = False, shares_root: bool = False) -> Dataset:
    benchmark, known = find_benchmark(spec), _known(spec)
    if known is None and (name := match_name(spec.name, benchmarks())):
        log.warning("%s is read as your own data. For the benchmark, write `benchmark: %s`.", spec.name, name)
    opened = spec.model_copy(update={"domain": _domain(spec, benchmark)}) if known else spec
    if known and shares_root and spec.root:
        usual = (spec.root / name for name in benchmark.folders)
        opened = opened.at(next(filter(Path.is_dir, usual), spec.root / benchmark.name))
    listing = benchmark.open(opened)
    dataset = read_listing(listing, spec, benchmark.shuffled, is_domain=is_domain)
    if difference := benchmark.difference(dataset, counting_images=not spec.shot_lists):
        caution(f"{difference}, so its figures do not compare with published ones.")
    return replace(
        dataset,
        has_published_split=bool(known and listing.test and not (spec.train or spec.test)),
        unfit_names=_unfit_names(spec, known, dataset.classes),
    )


def _domain(spec: DatasetSpec, benchmark: Benchmark) -> str | None:
    """The entry's domain, as the benchmark spells it."""
    found = match_name(spec.domain or "", benchmark.domains)
    if benchmark.domains and not found:
        raise InputError(f"{benchmark.name} needs one of its domains: {some(benchmark.domains)}.", "domain")
    if spec.domain and not found:
        raise InputError(f"{benchmark.name} has no domains. Remove this key.", "domain")
    return found


def _join_parts(spec: DatasetSpec) -> Dataset:
    parts = []
    for index, part in enumerate(spec.each_part()):
        with located(f"parts[{index}]"):
            is_domain = spec.rules.by_domain
            parts.append(_read(part, is_domain=is_domain, shares_root=part.root == spec.root and not is_domain))
    tested = np.concatenate([part.test.digests for part in parts])
    parts = [without_test_copies(part, tested, entry.name) for part, entry in zip(parts, spec.parts or (), strict=True)]
    faults = [
        InputError(fault.message, f"parts[{index}].{fault.key}")
        for index, part in enumerate(parts)
        for fault in part.faults
    ]
    counts = [len(part.classes) for part in parts]
    return Dataset(
        tuple(name for part in parts for name in part.classes),
        join([part.train for part in parts], counts),
        join([part.test for part in parts], counts),
        parts=tuple(parts),
        faults=tuple(faults),
        unfit_names=next(filter(None, (part.unfit_names for part in parts)), None),
    )
