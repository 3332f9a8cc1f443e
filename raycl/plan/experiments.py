"""A cell of the comparison table, and the runs that fill it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from raycl.backbone.outputs import Outputs
from raycl.backbone.spec import BackboneInfo
from raycl.errors import InputError, located
from raycl.methods.loading.plugins import Plugin
from raycl.methods.settings import MethodSettings
from raycl.plan.columns import Column
from raycl.plan.schema import SweepFile
from raycl.plan.variants import Variant
from raycl.run.spec import Protocol, Run, RunInputs
from raycl.store.folder import Folder
from raycl.store.output import Output
from raycl.store.runs import Keep


@dataclass(frozen=True, eq=False)
class Experiment:
    """One variant of a method, on one backbone and one column's data. Its final runs differ only in their seed."""

    file: SweepFile
    variant: Variant
    weights: BackboneInfo
    column: Column
    plugins: tuple[Plugin, ...]
    is_stage: bool
    """Whether another experiment builds on this method's runs, which then keep every checkpoint."""

    @property
    def title(self) -> str:
        backbone = f" · {self.weights.label}" if len(self.file.backbone) > 1 else ""
        return f"{self.variant.label}{backbone} · {self.column.label} · {self.column.heading}"

    @property
    def protocol(self) -> Protocol:
        """The sweep file's protocol. A method without a published protocol always scores each image alone."""
        return self.file.protocol if self.variant.method.published else "per_image"

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """Each searched setting's value before any search, or the nearest that its range allows."""
        fields = self.variant.method.Settings.model_fields
        return {
            name: allowed.nearest(self._local_defaults.get(name, fields[name].default))
            for name, allowed in self.variant.space.items()
        }

    @cached_property
    def _local_defaults(self) -> dict[str, Any]:
        """The defaults that this backbone and this benchmark change."""
        method = self.variant.method
        blocks = 0 if self.column.stream(self.file.seeds[0]).feature_width else self.weights.image_blocks
        given = {**method.defaults_for_tower(blocks), **self.column.benchmark.defaults_for(method.name)}
        return {name: value for name, value in given.items() if name in method.Settings.model_fields}

    def settings(self, chosen: Mapping[str, Any]) -> MethodSettings:
        """The method's whole settings, given the searched values. Raises an InputError if it cannot run with them."""
        method, stream = self.variant.method, self.column.stream(self.file.seeds[0])
        self.column.admit(method)
        values = {**self._local_defaults, **self.variant.params, **chosen}
        if stream.feature_width and "augment" in method.Settings.model_fields:
            values["augment"] = "none"
        if stream.online:
            pace = {"epochs": stream.online.updates, "batch_size": stream.online.batch}
            values |= {name: value for name, value in pace.items() if name in method.Settings.model_fields}
        with located("params"):
            settings = method.Settings.parse(values)
            if small := method.defaults_for_tasks(settings, self.weights.width, *stream.outline):
                settings = method.Settings.parse({**small, **values})
        stage = method.first_stage(settings)
        if stage and stream.online:
            raise InputError(
                f"{method.name} learns each task in two stages, and {self.column.label} is online: each image passes "
                "once. Remove this method, or give that dataset a sweep of its own."
            )
        if stream.feature_width and (method.needs(settings).images or (stage and stage[0].needs(stage[1]).images)):
            raise InputError(
                f"{method.name} runs the image tower, and {self.column.label} holds only features. "
                "Give the dataset's images, or remove this method."
            )
        if stream.feature_width and method.needs(settings).outputs(self.weights) != Outputs():
            raise InputError(
                f"{method.name} reads the image tower's inner outputs, from before its projection, and "
                f"{self.column.label} holds only the final features. Give the dataset's images, or remove this method."
            )
        method.check(settings, self.weights, stream.outline[0])
        if stage:
            stage[0].check(stage[1], self.weights, stream.outline[0])
        return settings

    def inputs(self, seed: int) -> RunInputs:
        variant = self.variant
        return self.column.inputs(
            self.weights, self.file.precision, seed, variant.method.templates, self.plugins, variant.descriptions
        )

    @cached_property
    def trial_inputs(self) -> RunInputs:
        """What a search sees: the stream of the search's seed, cut after `search.tasks`."""
        inputs = self.inputs(self.file.search.seed)
        stream = inputs.stream.first_tasks(self.file.search.tasks or self.column.tasks)
        if stream is inputs.stream:
            return inputs
        return replace(inputs, stream=stream, prompts=inputs.prompts[: len(stream.classes)], _fingerprints={})

    def trial(self, chosen: Mapping[str, Any]) -> Run:
        return replace(self.run(chosen, self.file.search.seed, "validation"), inputs=self.trial_inputs)

    def run(self, chosen: Mapping[str, Any], seed: int, scored_on: Literal["validation", "test"]) -> Run:
        file, final = self.file, scored_on == "test"
        keep: Keep = "all" if self.is_stage else file.checkpoints if final else "none"
        return Run(
            self.variant.method.name,
            self.settings(chosen).model_dump(mode="json"),
            self.inputs(seed),
            seed,
            self.protocol,
            scored_on,
            Output(Folder.at(file.output)),
            keep,
            probes=tuple(sorted(set(file.probes))) if final else (),
            transfer=file.transfer,
            predictions=file.predictions,
            micro_batch=file.resources.micro_batch,
        )
