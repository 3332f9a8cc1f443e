"""B: batch, C: seen classes, K: old classes."""

import copy

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor

from raycl import Batch, Task
from raycl.methods.shared import Classic, ClassicSettings


class LearningWithoutForgetting(Classic, name="lwf"):
    """LwF: on the new task's images, the old classes' outputs are held to those of the previous model.

    Li and Hoiem, Learning without Forgetting, ECCV 2016, with Mammoth's weights and the optimiser of `finetune`. The
    teacher sees the student's own batch, where Mammoth's sees images that are not normalised, and there is no warm-up
    of the new outputs. The paper knows the task at test time. Without that, expect little more than `finetune`.
    """

    class Settings(ClassicSettings):
        kd_weight: NonNegativeFloat = Field(0.5, description="α: the weight of distillation from the previous model.")
        temperature: PositiveFloat = Field(2.0, description="τ: softens both sides of the distillation.")

    space = {**Classic.space, "kd_weight": {"low": 0.1, "high": 10.0, "log": True}}

    settings: Settings

    def learn(self, task: Task) -> None:
        old, temperature = task.classes.start, self.settings.temperature
        teacher = copy.deepcopy(self) if old else None

        def loss(batch: Batch) -> dict[str, Tensor]:
            logits_BC = self.logits(batch)
            terms = {"cross_entropy": F.cross_entropy(logits_BC, batch.labels)}
            if teacher is None:
                return terms
            with torch.no_grad():
                target_BK = (teacher.logits(batch)[:, :old] / temperature).softmax(-1)
            distillation = F.cross_entropy(logits_BC[:, :old] / temperature, target_BK)
            return terms | {"distillation": self.settings.kd_weight * distillation}

        self.descend(task, loss)
