"""What the methods share that adapt both of CLIP's towers, and then predict as zero-shot does. C: classes."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from raycl.learning.examples import Batch
from raycl.learning.schedules import Schedule, cosine
from raycl.learning.task import Task
from raycl.methods.base import ClassText, Method, Predictor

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


class WarmingUp(BothTowers):
    """Its settings have `warmup_steps`."""

    @classmethod
    def cautions(cls, settings: Any, task_sizes: Sequence[int], task_examples: Sequence[int]) -> list[str]:
        cautions = super().cautions(settings, task_sizes, task_examples)
        if (updates := cls.fewest_updates(settings, task_sizes, task_examples)) and updates < settings.warmup_steps:
            cautions.append(
                f"{cls.name} ends its smallest task after {updates} of the {settings.warmup_steps} updates of its "
                "warm-up, too few to learn it. Raise epochs, or lower batch_size or warmup_steps."
            )
        return cautions

    def schedule(self, task: Task) -> Schedule:
        return cosine(self.settings.warmup_steps / math.ceil(len(task.train) / self.settings.batch_size))
