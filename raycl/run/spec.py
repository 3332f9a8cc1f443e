"""What decides a run's results, and what else a worker needs to carry it out."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel, Field

from raycl.backbone.outputs import Outputs
from raycl.backbone.spec import BackboneInfo, Precision
from raycl.data.classes.prompts import Prompts
from raycl.data.dataset import Split
from raycl.data.spec import DatasetSpec, Metric
from raycl.data.streams.scenario import CLASS, ScenarioName, scenario_of
from raycl.data.streams.stream import Stream
from raycl.errors import InputError, located
from raycl.methods.base import ClassText, Method, Needs
from raycl.methods.loading.plugins import Plugin, plugins_of
from raycl.methods.loading.registry import built_in_methods, find_method, is_built_in
from raycl.methods.loading.versions import inner_versions, source_key
from raycl.methods.settings import MethodSettings
from raycl.store.keys import digest, key_of
from raycl.store.output import Output
from raycl.store.runs import Keep, Step

LOOP_VERSION = 1
"""Raise it when a change outside any one method alters results, so that stored runs are not reused."""
ENCODER_VERSION = 1
"""Raise it when a change to decoding or preprocessing alters features, so that neither they nor runs are reused."""

Protocol = Literal["per_image", "published"]


class RunSpec(BaseModel, frozen=True):
    """Labels, paths, devices and worker counts are absent: they do not decide the results."""

    loop: int = LOOP_VERSION
    method: str
    version: int
    source: str | None
    """A hash of the code of a user's method, since nobody raises its version."""
    settings: dict[str, Any]
    """A path to something that the user supplies is replaced by a hash of its content."""
    stage: str | None
    """The key of the run that is this one's first stage."""
    backbone: str
    precision: Precision
    stream: str
    prompts: str | None
    """A hash of the prompts. None for a backbone without a text tower, which reads none."""
    seed: int
    protocol: Protocol
    scored_on: Literal["validation", "test"]
    validation: str | None = Field(None, exclude_if=lambda key: key is None)
    """For a search trial: which images validate, if keeping copies together changed that."""
    probes: tuple[str, ...] = Field((), exclude_if=lambda probes: not probes)
    scenario: ScenarioName = Field(CLASS.name, exclude_if=lambda name: scenario_of(name) == CLASS)
    few_shot: bool = Field(False, exclude_if=lambda few_shot: not few_shot)
    inner: dict[str, int] = Field({}, exclude_if=lambda versions: not versions)
    """The raised versions of the method's ancestors, and of the methods that it builds as its parts."""
    encoder: int = Field(1, exclude_if=lambda version: version == 1)
    repeats_overflows: bool = Field(False, exclude_if=lambda repeats: not repeats)
    """True for a run that may descend under fp16. Stored runs without it skipped the updates that overflowed."""
    transfer: bool = Field(True, exclude_if=lambda transfer: transfer)
    predictions: bool = Field(False, exclude_if=lambda predictions: not predictions)
    retention: dict[str, str] = Field({}, exclude_if=lambda sets: not sets)
    """The key of each `RetentionSet`, by the name that its figures are stored under."""


@dataclass(frozen=True, eq=False)
class RetentionSet:
    """A dataset that a run never trains on, and whose classes it scores by name after each task."""

    name: str
    test: Split
    concepts: tuple[ClassText, ...]
    by_class: bool
    """Whether its figure is the mean class recall, and not the accuracy."""

    @cached_property
    def key(self) -> str:
        images = [digest(array.tobytes()) for array in (self.test.labels, self.test.digests)]
        return key_of([concept.prompts for concept in self.concepts], images, self.by_class)


@dataclass(frozen=True, eq=False)
class RunInputs:
    """The backbone and the data, which many runs share."""

    weights: BackboneInfo
    precision: Precision
    dataset: DatasetSpec
    stream: Stream
    prompts: Prompts
    plugins: tuple[Plugin, ...] = ()
    unfit_names: str | None = None
    """A clause on why the class names make no prompts, unless descriptions take their place."""
    retention: tuple[RetentionSet, ...] = ()
    _fingerprints: dict[object, str] = field(default_factory=dict)

    def fingerprints(self, method: type[Method], settings: MethodSettings) -> dict[str, str]:
        """For each setting that names a file or folder of the user's, a hash of its content when it was first read."""
        found = {}
        for name, supply in method.supplies(settings).items():
            if (key := (supply.what, path := getattr(settings, name))) not in self._fingerprints:
                with located(f"params.{name}"):
                    self._fingerprints[key] = supply.fingerprint(path, self.stream.classes)
            found[name] = self._fingerprints[key]
        return found

    @cached_property
    def concepts(self) -> list[ClassText]:
        return [ClassText(name, prompts) for name, prompts in zip(self.stream.classes, self.prompts, strict=True)]

    @property
    def concepts_by_task(self) -> list[list[ClassText]]:
        return [self.concepts[task.start : task.stop] for task in self.stream.tasks]

    @cached_property
    def prompts_key(self) -> str | None:
        return key_of(self.prompts) if self.weights.has_text else None


@dataclass(frozen=True)
class EarlyStop:
    """A search trial stops at the first step where its figure is under that step's floor."""

    metric: Metric
    floors: tuple[float | None, ...]

    def stops(self, step: Step) -> bool:
        floor = self.floors[step.step - 1]
        return floor is not None and step.metrics[self.metric] < floor


@dataclass(frozen=True, eq=False)
class Run:
    method_name: str
    values: dict[str, Any]
    """The method's settings, complete and as JSON."""
    inputs: RunInputs
    seed: int
    protocol: Protocol
    scored_on: Literal["validation", "test"]
    output: Output
    keep: Keep = "all"
    probes: tuple[str, ...] = ()
    early_stop: EarlyStop | None = None
    transfer: bool = True
    """Whether each step also scores the images of tasks to come."""
    predictions: bool = False
    """Whether each step stores its prediction for every scored image."""
    micro_batch: int | None = None
    """The most examples that a worker sends through the model at once in training. It is no part of the key."""
    is_stage: bool = False
    """Whether another run builds on this one, and so needs the checkpoint of every step."""
    built_in: bool = False
    """Whether `method_name` means raycl's own method even if the user has one of that name, as for a first stage."""

    @property
    def method(self) -> type[Method]:
        if self.built_in:
            return built_in_methods()[self.method_name]
        return find_method(self.method_name, self.inputs.plugins)

    @property
    def settings(self) -> MethodSettings:
        return self.method.Settings.model_validate(self.values)

    @property
    def needs(self) -> Needs:
        """What this run itself needs, once its first stage is stored."""
        return self.method.needs(self.settings)

    @property
    def outputs(self) -> Outputs:
        return self.needs.outputs(self.inputs.weights)

    @property
    def reads_images(self) -> bool:
        needs = self.needs
        return needs.images or (needs.features and needs.augmented and self.values.get("augment") == "crop")

    @property
    def scores_later_tasks(self) -> bool:
        """A search has no use for figures about tasks to come."""
        return self.transfer and self.scored_on == "test"

    @property
    def retention(self) -> tuple[RetentionSet, ...]:
        """Only a final run with a text tower is scored on these."""
        is_scored = self.scored_on == "test" and self.inputs.weights.has_text and not self.is_stage
        return self.inputs.retention if is_scored else ()

    @property
    def steps(self) -> int:
        return len(self.inputs.stream.sizes)

    @cached_property
    def stage(self) -> "Run | None":
        if (stage := self.method.first_stage(self.settings)) is None:
            return None
        method, settings = stage
        values = settings.model_dump(mode="json")
        return replace(
            self,
            method_name=method.name,
            values=values,
            keep="all",
            probes=(),
            early_stop=None,
            predictions=False,
            is_stage=True,
            built_in=is_built_in(method),
        )

    @property
    def plugins(self) -> list[Plugin]:
        """The plugins that define the method."""
        return plugins_of(self.method, self.inputs.plugins)

    @property
    def supplied(self) -> dict[str, str]:
        """The settings that name a file or folder of the user's."""
        return {name: self.values[name] for name in self.method.supplies(self.settings)}

    def require_unchanged_supplies(self) -> None:
        """Results are stored under the content that planning saw, so they must come from that content."""
        for name, supply in self.method.supplies(settings := self.settings).items():
            if supply.fingerprint(getattr(settings, name), self.inputs.stream.classes) != self.spec.settings[name]:
                raise InputError(
                    f"{self.values[name]} has changed since the sweep was planned, or differs on this node. "
                    "Make it the same on every node, then submit again."
                )

    @cached_property
    def spec(self) -> RunSpec:
        return RunSpec(
            method=self.method_name,
            version=self.method.version,
            source=source_key(self.method, self.inputs.plugins),
            settings=self.values | self.inputs.fingerprints(self.method, self.settings),
            stage=self.stage.key if self.stage else None,
            backbone=self.inputs.weights.identity,
            precision=self.inputs.precision,
            stream=self.inputs.stream.key,
            prompts=self.inputs.prompts_key,
            seed=self.seed,
            protocol=self.protocol,
            scored_on=self.scored_on,
            validation=self.inputs.stream.validation_key if self.scored_on == "validation" else None,
            probes=self.probes,
            scenario=self.inputs.stream.scenario.name,
            few_shot=self.inputs.stream.scenario.few_shot,
            inner=inner_versions(self.method, self.settings),
            encoder=1 if self.inputs.stream.feature_width else ENCODER_VERSION,
            repeats_overflows=self.inputs.precision == "fp16" and ("lr" in self.values or not is_built_in(self.method)),
            transfer=self.transfer or self.scored_on == "validation",
            predictions=self.predictions and self.scored_on == "test",
            retention={each.name: each.key for each in self.retention},
        )

    @cached_property
    def key(self) -> str:
        return key_of(self.spec.model_dump(mode="json"))

    def ends_at(self, steps: list[Step]) -> int | None:
        """The step at which this run ends, if `steps` reach it."""
        stops = (step.step for step in steps if self.early_stop and self.early_stop.stops(step))
        return next(stops, self.steps if len(steps) == self.steps else None)
