"""Expand a sweep file into experiments, finding every error that can be found before any work starts."""

import itertools
from dataclasses import dataclass

from raycl.data.streams.stream import Stream
from raycl.errors import InputError, located, suggest
from raycl.methods.loading.plugins import Plugin
from raycl.methods.loading.registry import load_plugins
from raycl.plan.backbones import backbone_for, resolve_backbones
from raycl.plan.cautions import find_cautions
from raycl.plan.columns import open_columns
from raycl.plan.experiments import Experiment
from raycl.plan.schema import SearchOptions, SweepFile
from raycl.plan.variants import Variant, count_rows, expand_entries
from raycl.settings import match_name
from raycl.store.folder import Folder
from raycl.store.output import Output

MAX_RUNS = 100_000


@dataclass(frozen=True)
class Plan:
    file: SweepFile
    output: Output
    experiments: list[Experiment]
    """The cells of the table."""
    tuned_on: dict[Experiment, Experiment]
    """For each experiment with a search: the experiment whose study chooses its settings, which is usually itself."""
    cautions: dict[Experiment, list[str]]
    """Warnings that bear on each experiment's figures."""

    @property
    def folder(self) -> Folder:
        return self.output.sweep(self.file.name)

    @property
    def all_experiments(self) -> list[Experiment]:
        """The table's cells, and the experiments on the dataset of `search.tune_on`, which have trials only."""
        return list(dict.fromkeys([*self.experiments, *self.tuned_on.values()]))


def make_plan(file: SweepFile) -> Plan:
    """Check the sweep and expand it. The quick checks come first, so that a typo is found before any download."""
    with located("output"):
        output = _output(file.output)
    plugins = load_plugins(file.plugins, output)
    variants = _variants(file, plugins)
    backbones = resolve_backbones(file, variants)
    columns = open_columns(file, has_text=any(forms[None].has_text for forms in backbones))
    stages = {stage[0] for variant in variants if (stage := _stage_of(variant))}
    experiments = []
    for forms, column, variant in itertools.product(backbones, columns, variants):
        backbone = backbone_for(forms, variant, column, file.seeds[0])
        experiment = Experiment(file, variant, backbone, column, plugins, variant.method in stages)
        with located(variant.location):
            settings = experiment.settings(experiment.defaults)
            for seed in file.seeds if variant.method.supplies(settings) else file.seeds[:1]:
                experiment.inputs(seed).fingerprints(variant.method, settings)
        experiments.append(experiment)
    experiments, tuned_on = _assign_searches(file.search, experiments)
    return Plan(file, output, experiments, tuned_on, find_cautions(experiments))


def _output(address: str) -> Output:
    root = Folder.at(address)
    if root.path and {"runtime_resources", "working_dir_files"} <= set(root.path.parts):
        raise InputError(
            f"{address} would lie in Ray's temporary copy of the working directory, which is deleted after the "
            "job. Give an absolute path, s3://… or gs://…."
        )
    if root.path and (file := next((path for path in (root.path, *root.path.parents) if path.is_file()), None)):
        raise InputError(f"{file} is a file. Give a folder.")
    return Output(root)


def _variants(file: SweepFile, plugins: tuple[Plugin, ...]) -> list[Variant]:
    cells = len(file.backbone) * sum(spec.columns for spec in file.datasets)
    runs = cells * sum(
        count_rows(entry) * (len(file.seeds) + (file.search.trials if entry.search else 0)) for entry in file.methods
    )
    if runs > MAX_RUNS:  # counted before any grid is expanded, which could take minutes
        raise InputError(
            f"this sweep has {runs:,} runs, and the limit is {MAX_RUNS:,}. Divide it, use fewer trials, or search "
            "some settings of a grid instead."
        )
    return expand_entries(file.methods, plugins)


def _stage_of(variant: Variant) -> tuple[type, object] | None:
    with located(f"{variant.location}.params"):
        return variant.method.first_stage(variant.method.Settings.parse(variant.params))


def _assign_searches(
    search: SearchOptions, experiments: list[Experiment]
) -> tuple[list[Experiment], dict[Experiment, Experiment]]:
    """The experiments that get final runs, and `Plan.tuned_on`."""
    may_search = experiments
    if wanted := search.tune_on or search.reuse_from:
        with located("search.tune_on" if search.tune_on else "search.reuse_from"):
            may_search = _on_dataset(wanted, experiments)
            if search.tune_on and not (experiments := [each for each in experiments if each not in may_search]):
                raise InputError("this is the only dataset, and it gets no results. Add the one to report on.")
    sources = [each for each in may_search if each.variant.space and each.variant.like is None]
    for source in sources:
        check_validation(source, source.trial_inputs.stream)
    return experiments, {each: _nearest_source(each, sources) for each in experiments if each.variant.space}


def _on_dataset(wanted: str, experiments: list[Experiment]) -> list[Experiment]:
    names = dict.fromkeys(name for each in experiments for name in (each.column.entry, each.column.label))
    if (name := match_name(wanted, names)) is None:
        raise InputError(f"this sweep has no such dataset. {suggest(wanted, names)}")
    return [each for each in experiments if name in (each.column.entry, each.column.label)]


def check_validation(experiment: Experiment, stream: Stream) -> None:
    if not stream.can_validate:
        raise InputError(
            "validation holds out training images, and the first task's classes have one image or one video each. "
            "Give more, remove the search, or search on another dataset with `search.reuse_from`.",
            experiment.column.location,
        )


def _nearest_source(experiment: Experiment, sources: list[Experiment]) -> Experiment:
    """The source whose winner `experiment` takes. It has the same row and backbone, and the most similar column."""
    column, variant = experiment.column, experiment.variant.like or experiment.variant
    return max(
        (s for s in sources if s.variant is variant and s.weights.label == experiment.weights.label),
        key=lambda s: (s.column is column, s.column.tasks == column.tasks, s.column.point == column.point),
    )
