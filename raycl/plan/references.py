"""The BibTeX entries of a table cell's method and data."""

from raycl.data.registry import known_benchmarks
from raycl.methods.base import Method
from raycl.methods.loading.registry import is_built_in
from raycl.plan.experiments import Experiment
from raycl.references import entries_in, shipped_entries


def references(experiment: Experiment) -> dict[str, list[str]]:
    """By the name of each method and benchmark, those under `retention` included. A user's own data has none."""
    method, datasets = experiment.variant.method, [experiment.column.spec, *experiment.file.retention]
    cited = {method.name: method_entries(method)}
    for benchmark in (each for spec in datasets for each in known_benchmarks(spec)):
        cited[benchmark.name] = cited.get(benchmark.name, []) + entries_in(benchmark.bibtex)
    return cited


def method_entries(method: type[Method]) -> list[str]:
    """A user's method cites what its docstring holds, and what the methods that it inherits from cite.

    A docstring is no part of a run's key, so adding a citation redoes no run.
    """
    if is_built_in(method):
        return shipped_entries("methods").get(getattr(method, "name", ""), [])
    parents = [parent for parent in method.__bases__ if issubclass(parent, Method)]
    inherited = [entry for parent in parents for entry in method_entries(parent)]
    return entries_in(method.__doc__ or "") + inherited
