"""B: batch, C: seen classes, K: old classes, D: feature width."""

import copy
from collections.abc import Callable

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor

from raycl import Batch, Predictor, ReplayMethod, ReplaySettings, Task
from raycl.methods.shared import WholeTower, WholeTowerSettings, weight_decay


class ICarl(WholeTower, ReplayMethod, name="icarl"):
    """iCaRL: the whole image tower learns with exemplars and distillation; the nearest mean of exemplars predicts.

    Rebuffi et al., Incremental Classifier and Representation Learning, CVPR 2017, in LAMDA-PILOT's form: softmax
    cross-entropy and softmax distillation, where the paper has a sigmoid for each class. PILOT's learning rate was
    not chosen for CLIP, so search it. Selectors that score logits read the linear head's.
    """

    class Settings(WholeTowerSettings, ReplaySettings):
        kd_weight: NonNegativeFloat = Field(1.0, description="The weight of distillation from the previous model.")
        temperature: PositiveFloat = Field(2.0, description="Softens both sides of the distillation.")

    space = {**WholeTower.space, "kd_weight": {"low": 0.25, "high": 4.0, "log": True}}
    predicts_while_learning = False

    settings: Settings
    mean_CD: Tensor

    def setup(self) -> None:
        super().setup()
        self.register_buffer("mean_CD", torch.zeros(0, self.backbone.width))

    def learn(self, task: Task) -> None:
        # The teacher is the model as the last task left it, so it lives only here and enters no checkpoint.
        teacher = copy.deepcopy(self) if task.index and self.settings.kd_weight else None
        self.fit(
            task,
            lambda batch: self.loss(batch, teacher),
            self.sgd(self.head.parameters(), weight_decay(task)),
            data=task.train + self.memory.examples(task),
        )
        self.update_memory(task, self.encode)
        exemplars = self.memory.examples(task)
        by_class = exemplars.per_class(F.normalize(exemplars.map(self.encode), dim=-1), range(task.classes.stop))
        self.mean_CD = F.normalize(torch.stack([unit.mean(0) for unit in by_class]), dim=-1)

    def loss(self, batch: Batch, teacher: "ICarl | None") -> dict[str, Tensor]:
        logits_BC = self.head(self.encode(batch))
        terms = {"cross_entropy": F.cross_entropy(logits_BC, batch.labels)}
        if teacher is None:
            return terms
        old, temperature = self.tasks[-1].start, self.settings.temperature
        with torch.no_grad():
            target_BK = (teacher.head(teacher.encode(batch))[:, :old] / temperature).softmax(-1)
        distillation = F.cross_entropy(logits_BC[:, :old] / temperature, target_BK)
        return terms | {"distillation": self.settings.kd_weight * distillation}

    def logit_draws(self) -> Callable[[Batch], Tensor]:
        return lambda batch: self.head(self.encode(batch))[:, None]

    def predictor(self) -> Predictor:
        # Among unit vectors, the nearest has the largest cosine.
        return lambda batch: self.cosine_logits(self.encode(batch), self.mean_CD)
