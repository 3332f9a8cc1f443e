"""The keys of a sweep file. Importing this loads neither torch nor Ray."""

import re
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from raycl.backbone.spec import BackboneSpec, Precision, Preprocess
from raycl.data.spec import DatasetSpec, Seed
from raycl.plan.reporting import ReportOptions
from raycl.settings import LocalPath, Many, Some, StrictModel
from raycl.store.output import RESERVED_NAMES, default_output
from raycl.store.sweeps import Objective

Executor = Literal["auto", "train", "trial"]
Probe = Literal["latency", "batch_latency", "stability_gap", "drift", "updates", "latents"]
MAX_NAME_BYTES = 255
"""The longest folder name that common file systems allow."""


class Range(StrictModel):
    """The values that a search may give one setting: `choices`, or `low` and `high`."""

    choices: Many[Any] | None = None
    low: float | None = None
    high: float | None = None
    log: bool = Field(False, description="Sample evenly in the logarithm.")
    step: PositiveFloat | None = Field(None, description="Use only low, low + step, and so on.")

    @model_validator(mode="before")
    @classmethod
    def _from_list(cls, values: Any) -> Any:
        return {"choices": values} if isinstance(values, list) else values

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if self.choices is not None:
            if self.low is not None or self.high is not None or self.log or self.step:
                raise ValueError("give either `choices`, or `low` and `high`.")
        elif self.low is None or self.high is None:
            raise ValueError("give `low` and `high`, or `choices`.")
        elif self.low > self.high:
            raise ValueError(f"low ({self.low:g}) is above high ({self.high:g}). Swap them.")
        elif self.log and (self.low <= 0 or self.step):
            raise ValueError("a log range needs `low` above 0, and takes no `step`.")
        return self


DEFAULT_SPACE = "default"


def _expand_default(value: Any) -> Any:
    if isinstance(value, dict):  # a key with nothing under it is an empty range, which Range explains
        return {name: {} if allowed is None and name != DEFAULT_SPACE else allowed for name, allowed in value.items()}
    return {DEFAULT_SPACE: None} if isinstance(value, str) and value.lower() == DEFAULT_SPACE else value


class MethodEntry(StrictModel):
    name: str | None = Field(None, description="The method. See `raycl list methods`.")
    like: str | None = Field(
        None, description="In place of `name`: the label of a row whose method, settings and search winner to take."
    )
    label: str | None = Field(None, min_length=1, description="The row's name in tables. By default, the method's.")
    params: dict[str, Any] = Field({}, description="Settings that differ from the method's defaults.")
    search: Annotated[dict[str, Range | None], BeforeValidator(_expand_default)] = Field(
        {}, description="Settings to search, each with its range; or `default`, for the method's own space."
    )
    grid: dict[str, Many[Any]] = Field({}, description="Settings to vary, with a table row for each combination.")
    preprocess: Preprocess | None = Field(None, description="Changes to the backbone's preprocessing, for these rows.")
    descriptions: Path | None = Field(None, description="Sentences by class that replace the prompts of these rows.")

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, values: Any) -> Any:
        return {"name": values} if isinstance(values, str) else values

    @model_validator(mode="after")
    def _has_one_method(self) -> Self:
        if self.name is None and self.like is None:
            raise ValueError("give a method's `name`, or the label of the row that this one is `like`.")
        if self.name is not None and self.like is not None:
            raise ValueError("`like` takes the other row's method. Remove `name`, or `like`.")
        if self.like is not None and self.search:
            raise ValueError("`like` takes the other row's winner, and has no search. Remove `search`, or use `name`.")
        return self


class SearchOptions(StrictModel):
    trials: PositiveInt = Field(30, description="Trials for each cell of the table. The first has the defaults.")
    metric: Objective = Field("last", description="What trials maximise: Last, Avg, or the harmonic mean of the two.")
    tasks: PositiveInt | None = Field(None, description="Trials see only so many first tasks. By default, all.")
    executor: Executor = Field("auto", description="Where trials run.")
    reuse_from: str | None = Field(None, description="Search on this dataset alone, and use the winner on all.")
    tune_on: str | None = Field(None, description="Like `reuse_from`, but this dataset gets no column of results.")
    wave: PositiveInt = Field(4, description="Trials asked for together, and so the most that one study runs at once.")
    seed: Seed = Field(0, description="The seed of the sampler, and of every trial's training.")
    early_stop: bool = Field(False, description="Stop trials that fall under the median of earlier ones.")

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.reuse_from and self.tune_on:
            raise ValueError("give either `reuse_from` or `tune_on`.")
        return self


class Resources(StrictModel):
    executor: Executor = Field("auto", description="Where final runs run.")
    workers: PositiveInt = Field(1, description="Ray Train workers for each run.")
    gpus: NonNegativeFloat | Literal["auto"] = Field("auto", description="GPUs for each worker: 0, a fraction or 1.")
    cpus: PositiveInt | Literal["auto"] = Field("auto", description="CPUs for each worker.")
    max_gpus: PositiveFloat | None = Field(None, description="The most GPUs that the sweep uses at once.")
    compile: bool = Field(False, description="Pass the image tower's Transformer blocks through torch.compile.")
    micro_batch: PositiveInt | None = Field(
        None, description="The most images that a worker trains on at once. Larger batches are summed in parts."
    )
    stall_minutes: PositiveFloat | None = Field(
        60, description="Retry a run that shows no progress for this long, and stop a sweep that gets no worker."
    )

    @model_validator(mode="after")
    def _can_work(self) -> Self:
        if self.workers > 1 and self.executor == "trial":
            raise ValueError("the `trial` executor has one worker. Use `executor: train`, or `workers: 1`.")
        if self.gpus != "auto" and self.gpus > 1:
            raise ValueError(f"a worker uses one GPU at most. For {self.gpus:g} GPUs a run, set `workers` to that.")
        if self.gpus != "auto" and 0 < self.gpus < 1 and self.workers > 1:
            raise ValueError("workers of one run cannot share a GPU. Use `gpus: 1`, or `workers: 1`.")
        return self


OF_TRAINING = (
    *("scenario", "parts", "base", "increment", "task_sizes", "shots", "shot_lists", "train_per_class"),
    *("imbalance", "label_noise", "online", "memory", "memory_per_class"),
)
"""The keys of a dataset entry that say how it is learned."""


def _as_one_task(entry: Any) -> Any:
    entry = {"name": entry} if isinstance(entry, str) else entry
    return {"tasks": 1} | DatasetSpec.fold(entry) if isinstance(entry, dict) else entry


def _is_never_learned(entry: DatasetSpec) -> DatasetSpec:
    given = [key for key in OF_TRAINING if getattr(entry, key) != DatasetSpec.model_fields[key].default]
    if keys := ["tasks"] * (entry.tasks != (1,)) + given:
        raise ValueError(f"a dataset under `retention` is never learned. Remove {', '.join(keys)}.")
    if entry.columns > 1:
        raise ValueError("a dataset under `retention` takes one value for each key. Remove its lists.")
    return entry


RetentionEntry = Annotated[DatasetSpec, BeforeValidator(_as_one_task), AfterValidator(_is_never_learned)]


class SweepFile(StrictModel):
    name: str = Field(description="The name of the sweep's folder and MLflow experiment. By default, the file's.")
    output: str = Field(
        default_factory=default_output,
        min_length=1,
        description="Where results go: a folder, s3://… or gs://…. By default, RAYCL_OUTPUT.",
    )
    tracking: str | None = Field(None, description="An MLflow address; else MLFLOW_TRACKING_URI; else SQLite.")
    backbone: Many[BackboneSpec] = Field(
        (BackboneSpec(model="ViT-B-16-quickgelu", pretrained="openai"),),
        description="A backbone, or a list to compare.",
    )
    datasets: Many[DatasetSpec]
    methods: Many[MethodEntry]
    seeds: Many[Seed] = Field((0,), description="Each cell gets one final run for each of these seeds.")
    protocol: Literal["per_image", "published"] = Field(
        "per_image", description="`published` batches the test set as each method's own code does."
    )
    precision: Precision = Field("fp32", description="The towers' precision. bf16 and fp16 are mixed precision.")
    checkpoints: Literal["all", "last"] = Field("all", description="Which tasks of a final run keep a checkpoint.")
    probes: Some[Probe] = Field((), description="Costly measurements for final runs.")
    retention: Some[RetentionEntry] = Field(
        (),
        exclude_if=lambda entries: not entries,
        description="Datasets, without `tasks`, that are never trained on and are scored by name after each task.",
    )
    transfer: bool = Field(True, description="Also score the test images of tasks to come, after each task.")
    predictions: bool = Field(False, description="Store each test image's prediction, after each task.")
    plugins: Some[LocalPath] = Field((), description="Python files or folders that define further methods.")
    search: SearchOptions = SearchOptions()
    resources: Resources = Resources()
    report: ReportOptions = ReportOptions()

    @field_validator("name")
    @classmethod
    def _names_a_folder(cls, name: str) -> str:
        if not re.fullmatch(r"\w[\w .+()-]{0,99}", name) or name.lower() in RESERVED_NAMES or name[-1] in " .":
            raise ValueError(f"{name!r} cannot name a sweep's folder. Choose another, of letters, digits, - and _.")
        if len(name.encode()) > MAX_NAME_BYTES:
            raise ValueError(f"this name takes over {MAX_NAME_BYTES} bytes, too many for a folder. Shorten it.")
        return name

    @field_validator("seeds")
    @classmethod
    def _differ(cls, seeds: tuple[int, ...]) -> tuple[int, ...]:
        seed, count = Counter(seeds).most_common(1)[0]
        if count > 1:
            raise ValueError(f"seed {seed} is listed {count} times, which would shrink the deviation. List it once.")
        return seeds
