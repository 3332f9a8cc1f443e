"""What the methods share that adapt both of CLIP's towers, and then predict as zero-shot does. C: classes."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeInt
from torch import Tensor

from raycl.learning.examples import Batch
from raycl.learning.schedules import Schedule, cosine
from raycl.learning.task import Task
from raycl.methods.base import ClassText, Method, Predictor
from raycl.methods.settings import TrainingSettings

CLASSES_AT_ONCE = 16


class BothTowers(Method):
    returning_classes = True
    loss_within_task = True

    def encode_images(self, images: Tensor) -> Tensor:
        raise NotImplementedError

    def encode_text(self, tokens_NL: Tensor) -> Tensor:
        raise NotImplementedError

    def class_encoder(self, concepts: Sequence[ClassText]) -> Callable[[], Tensor]:
        """Gives each class's normalised mean over its prompts, with the text tower as it is at the call."""
        prompts, counts = (
            [text for concept in concepts for text in concept.prompts],
            [len(concept.prompts) for concept in concepts],
        )
        tokens_NL = self.backbone.tokenize(prompts).to(self.backbone.device)

        def encode() -> Tensor:
            unit_ND = F.normalize(self.encode_text(tokens_NL), dim=-1)
            return F.normalize(torch.stack([of_class.mean(0) for of_class in unit_ND.split(counts)]), dim=-1)

        return encode

    def logits(self, batch: Batch, text_CD: Tensor) -> Tensor:
        return self.cosine_logits(self.encode_images(batch.images), text_CD)

    def task_loss(self, task: Task, smoothing: float = 0.0) -> Callable[[Batch], dict[str, Tensor]]:
        """Cross-entropy among the task's own classes."""
        first = task.present[0]
        texts = self.class_encoder(self.concepts[first:])

        def loss(batch: Batch) -> dict[str, Tensor]:
            logits = self.logits(batch, texts())
            return {"cross_entropy": F.cross_entropy(logits, batch.labels - first, label_smoothing=smoothing)}

        return loss

    def predictor(self) -> Predictor:
        return self.by_name(self.concepts)

    def by_name(self, concepts: Sequence[ClassText]) -> Predictor:
        text_CD = self.texts_of(concepts)
        return lambda batch: self.logits(batch, text_CD)

    def among_all(self, future: Sequence[ClassText]) -> Predictor | None:
        return self.by_name([*self.concepts, *future])

    def adapted_texts(self) -> Tensor:
        return self.texts_of(self.concepts)

    def texts_of(self, concepts: Sequence[ClassText]) -> Tensor:
        groups = (concepts[start : start + CLASSES_AT_ONCE] for start in range(0, len(concepts), CLASSES_AT_ONCE))
        return torch.cat([self.class_encoder(group)() for group in groups])

    def text_norms(self) -> float | None:
        return 1.0


class WarmUpSettings(TrainingSettings):
    warmup_steps: NonNegativeInt = Field(30, description="Updates in the rate's linear rise, in each task.")
    warmup_share: float | None = Field(
        None,
        gt=0,
        le=1,
        description="The most that the rise takes of a task's updates. "
        "The default is 0.2 where a task would otherwise end during the rise.",
        exclude_if=lambda share: share is None,
    )


class WarmingUp(BothTowers):
    """Adds a warm-up and a cosine decay, as `schedule(task)`. The settings must be `WarmUpSettings`."""

    @classmethod
    def defaults_for_tasks(
        cls, settings: Any, width: int, task_sizes: Sequence[int], task_examples: Sequence[int]
    ) -> dict[str, float]:
        updates = cls.fewest_updates(settings, task_sizes, task_examples)
        return {"warmup_share": 0.2} if updates and updates < settings.warmup_steps else {}

    def schedule(self, task: Task) -> Schedule:
        settings = self.settings
        epochs = settings.warmup_steps / math.ceil(len(task.train) / settings.batch_size)
        return cosine(epochs if settings.warmup_share is None else min(epochs, settings.warmup_share * settings.epochs))
