"""A prompt learner as a method of its own: logits are scaled cosines."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor

from raycl import BackboneInfo, Batch, ClassText, Method, Needs, Predictor, Task
from raycl.methods.shared import Phase, Prompts, Rehearsal, products


class Prompted(Method):
    Learner: ClassVar[type[Prompts]]
    returning_classes = True

    @classmethod
    def needs(cls, settings: Any) -> Needs:
        return cls.Learner.needs(settings)

    @classmethod
    def check(cls, settings: Any, weights: BackboneInfo, task_sizes: Sequence[int]) -> None:
        super().check(settings, weights, task_sizes)
        cls.Learner.check(settings, weights)

    def setup(self) -> None:
        self.prompts = self.Learner(self.settings, self.backbone)

    def grow(self) -> None:
        self.prepared = self.prompts.prepare(self.concepts)

    def logits(self, image_BD: Tensor, prepared: Tensor) -> Tensor:
        return self.backbone.scale * products(image_BD, self.prompts.texts(prepared)(image_BD))

    def predictor(self) -> Predictor:
        return self.by_name(self.concepts)

    def by_name(self, concepts: Sequence[ClassText]) -> Predictor:
        texts = self.prompts.texts(self.prompts.prepare(concepts))
        return lambda batch: torch.cat(
            [self.backbone.scale * products(part, texts(part)) for part in self.prompts.image(batch).split(256)]
        )

    def among_all(self, future: Sequence[ClassText]) -> Predictor:
        return self.by_name([*self.concepts, *future])

    def adapted_texts(self) -> Tensor | None:
        return None if self.prompts.conditional else self.prompts.shared_texts(self.prepared)

    def text_norms(self) -> float:
        return 1.0


class Rehearsed(Prompted, Rehearsal):
    """With exemplars, and cross-entropy over all seen classes."""

    def loss(self, batch: Batch, phase: Phase) -> dict[str, Tensor]:
        return {"cross_entropy": F.cross_entropy(self.logits(self.prompts.image(batch), self.prepared), batch.labels)}

    def update_memory(self, task: Task, features: Callable[[Batch], Tensor] | None = None) -> None:
        super().update_memory(task, features or self.prompts.image)
