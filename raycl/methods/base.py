"""What a method is. B: batch, C: seen classes, D: joint width."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.optim import Optimizer

from raycl.backbone.model import Backbone
from raycl.backbone.outputs import Layout, Outputs
from raycl.backbone.spec import BackboneInfo
from raycl.blocks.memory import KeptExamples
from raycl.data.files.supplied import Supply
from raycl.data.streams.scenario import SCENARIOS, WITHOUT_RETURNS
from raycl.errors import InputError, located
from raycl.learning.examples import Batch, Examples
from raycl.learning.loading import Augmentation, Crop
from raycl.learning.task import Loss, Task
from raycl.methods.loading.plugins import PREFIX
from raycl.methods.settings import MethodSettings, ReplaySettings, TrainingSettings
from raycl.methods.tower_passes import tower_passes

Predictor = Callable[[Batch], Tensor]
"""Logits of shape (B, C)."""

DEFINED: dict[tuple[str, str], type["Method"]] = {}
"""Each named method, by its module and its name."""

FEW_UPDATES = 20
"""With fewer updates in a task, planning and the report say how many there are."""


@dataclass(frozen=True)
class ClassText:
    """A class as the text tower meets it."""

    name: str
    prompts: tuple[str, ...]


@dataclass(frozen=True)
class Needs:
    features: bool = True
    """Whether the method reads the frozen tower's features, which are then stored before it runs."""
    augmented: bool = True
    """Whether it also reads them for training batches, which `augment` changes."""
    images: bool = False
    """Whether it runs an image tower itself."""
    image_blocks: int = 0
    """The Transformer blocks that it attaches to, at least."""
    text_blocks: int = 0
    text: bool = False
    """Whether it reads the text tower. Planning then refuses a backbone that has none."""
    through_text: bool = False
    """Whether gradients pass through the text tower, for which `gpus: auto` gives it a whole GPU."""
    unprojected: bool = False
    """Whether it reads `batch.unprojected`, the features before `backbone.projection`."""
    blocks: tuple[int, ...] = ()
    """The blocks whose class tokens it reads as `batch.blocks`. They count from 1, or back from -1, the last."""

    def outputs(self, weights: BackboneInfo) -> Outputs:
        blocks = tuple(number if number > 0 else weights.image_blocks + 1 + number for number in self.blocks)
        if not all(1 <= number <= weights.image_blocks for number in blocks):
            raise InputError(
                f"the method reads blocks {', '.join(map(str, self.blocks))} of the image tower, counted from 1, and "
                f"{weights.label} offers {weights.image_blocks}. Choose other blocks, or another backbone."
            )
        return Outputs(self.unprojected, blocks)


@dataclass(frozen=True)
class Published:
    """How the method's own code batches the test set, where that changes predictions."""

    order: Literal["by_task", "by_class", "mixed"]
    why: str


@dataclass(frozen=True, eq=False)
class Tested:
    """What `Method.test_metrics` is given. Each tensor is on the CPU, with a row for each test image so far."""

    logits: Tensor
    """The predictor's logits, over the seen classes."""
    labels: Tensor
    tasks: Tensor
    """The task that each image belongs to, counted from 0."""
    task_classes: tuple[range, ...]
    """The labels that each learned task brought."""
    values: Mapping[str, Tensor]
    """What `test_values` returned."""


class Method(nn.Module):
    """Subclass it as `class Mine(Method, name="mine")`. The docstring gives the source and any departures.

    For each task the loop calls `grow`, `learn` and `predictor`. To resume, it calls `grow` for each stored task
    and loads the state, so all that `learn` finds must be in parameters or buffers. A buffer may change shape.
    """

    name: ClassVar[str]
    version: ClassVar[int] = 1
    """Raise it when a change alters the results, so that stored runs are not reused."""
    draws_like: ClassVar[str | None] = None
    """The name from which its random numbers are seeded, by default `name`. A subclass does not inherit it.
    A renamed copy that keeps it draws what the original draws, so the two can be compared seed by seed."""
    Settings: ClassVar[type[MethodSettings]] = MethodSettings
    space: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """What `search: default` varies, written as in a sweep file."""
    templates: ClassVar[tuple[str, ...] | None] = None
    """The source's own prompts. They replace a benchmark's, but not those that a sweep file names."""
    published: ClassVar[Published | None] = None
    returning_classes: ClassVar[bool] = False
    """True if `learn` copes with more images of old classes, and with a task that brings no new one."""
    learns_online: ClassVar[Literal["by_sums", "by_descent"] | None] = None
    """How it learns from a stream that passes once. `by_sums`: `grow` and `learn` are called for the images between
    each two tests, so `grow` may only resize buffers. `by_descent`: `learn` calls `fit` once, on `task.train`."""
    scenarios: ClassVar[tuple[str, ...]] = WITHOUT_RETURNS
    """Leave one out to be refused there. Adding `domain` is another way to declare `returning_classes`."""
    why_not: ClassVar[Mapping[str, str]] = {}
    """Why the method lacks an ability, such as `returning_classes`. Planning prints the sentence when it refuses."""
    loss_within_task: ClassVar[bool] = False
    """True if its loss compares only a task's own classes. Planning then refuses a task of one class."""
    descends_on_first_task_only: ClassVar[bool] = False
    """True if later tasks are learned without gradients, so that their sizes do not matter to the loss."""
    epochs_for_one_batch: ClassVar[int | None] = None
    """The default of `epochs` where a task fits in one batch. For a method whose new layers start at random, and
    that scores near 0 on a task if it stops after the usual few updates."""
    names_with_frozen_model: ClassVar[bool] = False
    """True if `by_name` is the frozen backbone's zero-shot classifier, whose `retention` is then computed once.
    A subclass does not inherit it."""
    keeps_all_data: ClassVar[bool] = False
    """Whether the method is an upper bound. Tables then show it as keeping every example."""
    predicts_while_learning: ClassVar[bool] = True
    """False if `predictor` needs what `learn` computes at its end. The stability gap is then not measured."""
    crop: ClassVar[Crop] = Crop()
    """The random crop that `augment: crop` applies."""
    prediction_settings: ClassVar[tuple[str, ...]] = ()
    """Settings that `learn` never reads. Search trials that differ only in these learn once in each process.
    A subclass does not inherit them."""

    prompt_fault: str | None = None
    """Set by the loop for a user's method, if the prompts cannot tell the classes apart. Planning cannot know whether
    a method reads them without declaring `Needs(text=True)`, so `text_features` refuses."""

    def __init_subclass__(cls, name: str | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "scenarios" in vars(cls) and "returning_classes" not in vars(cls):
            cls.returning_classes = any(SCENARIOS[name].returning_classes for name in SCENARIOS.keys() & cls.scenarios)
        if name:
            for module, taken in DEFINED:
                if taken == name and _are_rivals(module, cls.__module__):
                    raise InputError(f"{cls.__module__} and {module} both define {name}. Rename one.")
            cls.name = name
            DEFINED[cls.__module__, name] = cls

    def __init__(
        self, settings: Any, backbone: Backbone, planned_tasks: int, per_image: bool = True, planned_classes: int = 0
    ) -> None:
        super().__init__()
        self.settings, self.backbone = settings, backbone
        self.planned_tasks = planned_tasks
        """The stream's number of tasks, for dividing a fixed budget. An exported model may be taught more."""
        self.planned_classes = planned_classes
        """The classes of all planned tasks together."""
        self.per_image = per_image
        """Whether a prediction must depend on its image alone. False under `protocol: published`."""
        self.concepts: list[ClassText] = []
        self.tasks: list[range] = []
        stage = self.first_stage(settings)
        self.stage = stage[0](stage[1], backbone, planned_tasks, per_image, planned_classes) if stage else None
        self.setup()

    # What planning asks, before any backbone is loaded.

    @classmethod
    def needs(cls, settings: Any) -> Needs:
        return Needs()

    @classmethod
    def defaults_for_tower(cls, image_blocks: int) -> Mapping[str, Any]:
        """Defaults of settings that depend on how many blocks' class tokens there are to read. A tower that is no
        ViT has 0, and so has a dataset of stored features."""
        return {}

    @classmethod
    def defaults_for_tasks(
        cls, settings: Any, width: int, task_sizes: Sequence[int], task_examples: Sequence[int]
    ) -> Mapping[str, Any]:
        """Defaults that change because the tasks are small: they have this many new classes and training examples.

        `width` is that of the features. A setting that the sweep gives or searches keeps its value.
        """
        if cls.epochs_for_one_batch and min(task_examples) <= settings.batch_size:
            return {"epochs": max(cls.epochs_for_one_batch, settings.epochs)}
        return {}

    @classmethod
    def first_stage(cls, settings: Any) -> tuple[type["Method"], MethodSettings] | None:
        """A method that learns each task first, as `self.stage`, and that this one only reads.

        It is stored as a run of its own, so runs that differ only in later settings share it.
        """
        return None

    @classmethod
    def inner_methods(cls, settings: Any) -> Sequence[type["Method"]]:
        """The methods that `setup` builds as parts of this one. Their versions are part of its runs' keys."""
        return ()

    @classmethod
    def check(cls, settings: Any, weights: BackboneInfo, task_sizes: Sequence[int]) -> None:
        """Raise an InputError if these settings cannot work on this backbone or split."""
        needs = cls.needs(settings)
        if needs.text and not weights.has_text:
            raise InputError(
                f"{cls.name} reads class names with a text tower, and {weights.label} has none. "
                "Choose an open_clip backbone, or remove this method."
            )
        for tower, needed, present in (
            ("image", needs.image_blocks, weights.image_blocks),
            ("text", needs.text_blocks, weights.text_blocks),
        ):
            if needed > present:
                raise InputError(
                    f"{cls.name} attaches to {needed} or more Transformer blocks of the {tower} tower, and "
                    f"{weights.label} offers {present}. Choose another backbone."
                )
        needs.outputs(weights)
        for name, supply in cls.supplies(settings).items():
            if getattr(settings, name) is None:
                raise InputError(f"{cls.name} needs {supply.what}. Give its path here.", f"params.{name}")
        classes = sum(task_sizes)
        if isinstance(settings, ReplaySettings) and not settings.memory_per_class and settings.memory < classes:
            raise InputError(
                f"{settings.memory} exemplars are too few for {classes} classes. Use {classes} or more.", "memory"
            )

    @classmethod
    def cautions(cls, settings: Any, task_sizes: Sequence[int], task_examples: Sequence[int]) -> list[str]:
        """What a reader of the figures should know, for tasks of this many new classes and training examples.

        Planning prints it, and the report repeats it. What would make a figure wrong belongs in `check`.
        """
        if (updates := cls.fewest_updates(settings, task_sizes, task_examples)) and updates < FEW_UPDATES:
            return [f"{cls.name} makes only {updates} update{'s' * (updates > 1)} on its smallest task's own examples."]
        return []

    @classmethod
    def fewest_updates(cls, settings: Any, task_sizes: Sequence[int], task_examples: Sequence[int]) -> int | None:
        """How many updates the smallest task's own examples make. None for a method that does not descend."""
        if not isinstance(settings, TrainingSettings):
            return None
        fewest = task_examples[0] if cls.descends_on_first_task_only else min(task_examples)
        return settings.epochs * math.ceil(fewest / settings.batch_size)

    @classmethod
    def supplies(cls, settings: Any) -> Mapping[str, Supply]:
        """The settings that name a file or folder of the user's. A run's key has its content, and not its path."""
        return {}

    # What a method defines.

    def setup(self) -> None:
        """Create what all tasks share."""

    def grow(self) -> None:
        """Create what the newest of `self.tasks` owns."""

    def learn(self, task: Task) -> None:
        """Learn the task. It is called in training mode, and gradients are on only inside `task.fit`."""

    def predictor(self) -> Predictor:
        """Return the function that scores a batch. Do here, in evaluation mode, the work that all images share."""
        raise NotImplementedError

    def by_name(self, concepts: Sequence[ClassText]) -> Predictor | None:
        """Logits over classes that were never learned, for `transfer` and `retention`. None if a name is not enough."""
        return None

    def among_all(self, future: Sequence[ClassText]) -> Predictor | None:
        """For `scenario: open`: logits over the seen classes, then `future`. None if a name is not enough.

        By default `predictor` and `by_name` side by side, so override it unless their logits share a scale.
        """
        if (namer := self.by_name(future)) is None:
            return None
        predictor = self.predictor()
        return lambda batch: torch.cat([predictor(batch), namer(batch)], dim=1)

    def embedder(self) -> Callable[[Batch], Tensor]:
        """What `model.features` returns for a batch, with a row for each image. Called in evaluation mode.

        By default the image tower's output as `predictor` runs it, with several passes side by side; or the frozen
        features, if it runs no tower. Override it to show another layer.
        """
        if not (self.needs(self.settings).images or self.stage):
            return lambda batch: batch.features
        predictor = self.predictor()

        def embed(batch: Batch) -> Tensor:
            passes_BPD = tower_passes(predictor, batch, self.backbone)
            return batch.features if passes_BPD is None else passes_BPD.flatten(1)

        return embed

    def test_values(self, batch: Batch) -> Mapping[str, Tensor]:
        """What `test_metrics` needs beside the logits, with a row for each test image. The batch has no labels."""
        return {}

    @staticmethod
    def test_metrics(test: Tested) -> Mapping[str, float | Tensor | None]:
        """Further figures after each task, which results.csv and MLflow show as `metric.NAME`, and a table too.

        It sees the test labels, so it is static: it has no method in which to keep them.
        """
        return {}

    def count_exemplars(self) -> int:
        """The training examples that it holds now. Override it if they are not in a `Memory` or a `Reservoir`."""
        return sum(module.size for module in self.modules() if isinstance(module, KeptExamples))

    def adapted_texts(self) -> Tensor | None:
        """The (C, D) text features that all images are scored against, where there are such. For `text_drift`."""
        return None

    def latent_means(self) -> Tensor | None:
        """For a probabilistic method, each class's mean draw, of shape (C, D). For the `latents` probe."""
        return None

    def watched(self) -> Mapping[str, Tensor]:
        """Scalars that the `updates` probe records after each of a task's first updates. Called in evaluation mode."""
        return {}

    def text_norms(self) -> Tensor | float | None:
        """Where a logit is the scale times ⟨unit image feature, adapted text feature⟩: each text feature's length,
        for `rotation_angle`. None otherwise."""
        return None

    # What a method may use.

    @property
    def augmentation(self) -> Augmentation:
        augment = getattr(self.settings, "augment", "none")
        return Augmentation(flip=augment != "none", crop=self.crop if augment == "crop" else None)

    def fit(
        self,
        task: Task,
        loss: Loss,
        optimizer: Optimizer,
        *,
        data: Examples | Callable[[torch.Generator], Examples] | None = None,
        **options: Any,
    ) -> None:
        """`task.fit` on `task.train`, with the settings for `epochs`, `batch_size` and `augment` unless given."""
        from_settings = {name: getattr(self.settings, name) for name in ("epochs", "batch_size") if name not in options}
        options = {"augment": self.augmentation} | from_settings | options
        task.fit(task.train if data is None else data, loss, optimizer, **options)

    def text_features(self, concepts: Sequence[ClassText] | None = None) -> Tensor:
        """Each class's normalised mean over its prompts; by default, of the seen classes."""
        if self.prompt_fault:
            raise InputError(f"{self.name} reads the classes' prompts, but {self.prompt_fault}")
        means = [self.backbone.embed_prompts(concept.prompts).mean(0) for concept in concepts or self.concepts]
        return F.normalize(torch.stack(means), dim=-1)

    def read_supplied(self, name: str, concepts: Sequence[ClassText] | None = None) -> Any:
        """What the path in this setting holds for these classes; by default, the seen ones."""
        supply, names = self.supplies(self.settings)[name], [concept.name for concept in concepts or self.concepts]
        with located(name):
            return supply.read(getattr(self.settings, name), names)

    def cosine_logits(self, features: Tensor, unit_CD: Tensor) -> Tensor:
        return self.backbone.scale * F.normalize(features, dim=-1) @ unit_CD.T

    # What the loop calls.

    def add_task(self, concepts: Sequence[ClassText]) -> None:
        self.tasks.append(range(len(self.concepts), len(self.concepts) + len(concepts)))
        self.concepts += concepts
        with torch.no_grad():
            self.grow()
        self.to(self.backbone.device)
        _keep_rows_on_host(self)

    def restore(self, state: Mapping[str, Tensor]) -> None:
        """Load a stored state. Its buffers may have other shapes than these, or not exist here yet."""
        parameters, owners = dict(self.named_parameters(remove_duplicate=False)), dict(self.named_modules())
        for path, values in state.items():
            owner, _, name = path.rpartition(".")
            if path not in parameters and owner in owners and name != "_extra_state":
                owners[owner].register_buffer(name, values.to(self.backbone.device, copy=True))
        self.load_state_dict(state)
        _keep_rows_on_host(self)


def layout_of(method: Method) -> Layout:
    """Where the frozen tower's outputs lie in the pools that `method` reads."""
    return method.backbone.layout(method.needs(method.settings).outputs(method.backbone.weights))


def _are_rivals(first: str, second: str) -> bool:
    """Whether neither of two modules wins a name. A plugin wins over an installed package, and that over raycl."""
    plugin = first.startswith(PREFIX) or second.startswith(PREFIX)
    return first != second and not plugin and first.startswith("raycl.") == second.startswith("raycl.")


def _keep_rows_on_host(method: Method) -> None:
    for module in method.modules():
        if isinstance(module, KeptExamples):
            module.keep_on_host()
