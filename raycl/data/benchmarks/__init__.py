"""Datasets that are known by name. `catalogue` describes many, and each other module defines one, as `BENCHMARK`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from raycl.data.benchmarks.published import Descriptions
from raycl.data.classes.templates import GENERIC
from raycl.data.dataset import Dataset
from raycl.data.listing import Listing
from raycl.data.spec import DatasetSpec, Metric
from raycl.errors import InputError, some
from raycl.settings import match_name


def shipped_list(name: str) -> tuple[str, ...]:
    """The lines of a file in `lists/`."""
    return tuple((Path(__file__).parent / "lists" / f"{name}.txt").read_text(encoding="utf-8").splitlines())


def shipped_names(name: str) -> dict[str, str]:
    """Names by id, from a file in `lists/` whose lines are an id, a tab and a name."""
    return {word: title for word, _, title in (line.partition("\t") for line in shipped_list(name))}


@dataclass(frozen=True)
class Benchmark:
    name: str
    summary: str
    open: Callable[[DatasetSpec], Listing]
    """Lists the examples. For any layout that own data may have, this is `raycl.data.layouts.open_layout`."""
    templates: tuple[str, ...] = GENERIC
    metric: Metric = "accuracy"
    defaults: Mapping[str, object] = field(default_factory=dict)
    """Values for any method that has a setting of that name, such as `memory`."""
    classes: int | None = None
    images: int | None = None
    """The number of images in both splits, where that is fixed. The report notes a copy of another size."""
    shuffled: bool = True
    """Whether its classes arrive in a shuffled order."""
    method_defaults: Mapping[str, Mapping[str, object]] = field(default_factory=dict)
    """Settings that one method's paper chose for this dataset, by the method's name."""
    folders: tuple[str, ...] = ()
    """The usual names of its folder, in a root that holds several benchmarks."""
    lists: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """For each value of the key `lists`, the fields above that it replaces."""
    descriptions: Mapping[str, Descriptions] = field(default_factory=dict)
    """Published sentences about its classes, by the name that the key `descriptions` gives."""
    synonyms: Mapping[str, str] = field(default_factory=dict)
    """The names that well-known files of descriptions have for some of its classes."""
    domains: tuple[str, ...] = ()
    has_numeric_names: bool = False
    """Whether names such as 737-300 are its real ones, so that text methods may read them."""
    by_name: bool = True
    """Whether `name` chooses it even with `root` or `hub`. If not, such an entry is the user's own data."""
    bibtex: str = ""
    """Its entries for a report's `references.bib`. Those of the built-in benchmarks are in `raycl/references`."""

    def with_lists(self, name: str | None) -> "Benchmark":
        if name is None:
            return self
        if found := match_name(name, self.lists):
            return replace(self, **self.lists[found])
        remedy = f"Choose from: {some(list(self.lists))}." if self.lists else "Remove this key."
        raise InputError(f"{self.name} has no lists called {name}. {remedy}", "lists")

    def defaults_for(self, method: str) -> dict[str, object]:
        return {**self.defaults, **self.method_defaults.get(method, {})}

    def difference(self, dataset: Dataset, *, counting_images: bool = True) -> str | None:
        """How `dataset` falls short of being this benchmark whole."""
        found = {"classes": len(dataset.classes)}
        if counting_images:
            found["images"] = len(dataset.train) + len(dataset.test)
        for what, count in found.items():
            if (expected := getattr(self, what)) not in (None, count):
                return f"{self.name} has {expected:,} {what}, and this copy has {count:,}"
        return None
