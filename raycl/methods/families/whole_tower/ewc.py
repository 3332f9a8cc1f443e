"""P: the scalar parameters, those of the tower first and then each task's outputs."""

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat
from torch import Tensor

from raycl import Batch, Task
from raycl.methods.shared import Classic, ClassicSettings


class ElasticWeightConsolidation(Classic, name="ewc"):
    """Online EWC: each weight is held to its value after the last task, as firmly as earlier tasks depend on it.

    Kirkpatrick et al., PNAS 2017, in the online form of Schwarz et al., ICML 2018, as Mammoth has it: an image's
    squared gradient is weighted by its label's probability, so λ does not carry over from other code. It is measured
    on plain images, one at a time. The head grows, and the optimiser is that of `finetune`. Without task labels,
    expect about `finetune`'s accuracy.
    """

    class Settings(ClassicSettings):
        penalty: NonNegativeFloat = Field(10.0, description="λ. The penalty has no factor ½.")
        decay: float = Field(1.0, ge=0, le=1, description="γ: multiplies the earlier importance after each task.")

    space = {**Classic.space, "penalty": {"low": 0.1, "high": 1e4, "log": True}}

    settings: Settings
    importance_P: Tensor

    def setup(self) -> None:
        super().setup()
        self.register_buffer("importance_P", torch.zeros(0))

    def flat(self) -> Tensor:
        """All parameters as one vector."""
        return torch.cat([parameter.flatten() for parameter in self.parameters()])

    def fisher(self, batch: Batch) -> Tensor:
        """The sum over the batch's images of p(y|x)·(∇ log p(y|x))²."""
        parameters, total_P = list(self.parameters()), torch.zeros_like(self.importance_P)
        for image in map(batch.__getitem__, torch.arange(len(batch)).split(1)):
            with torch.enable_grad():
                surprise = F.cross_entropy(self.logits(image), image.labels)
                gradients = torch.autograd.grad(surprise, parameters, materialize_grads=True)
            total_P += (-surprise).exp() * torch.cat([gradient.flatten() for gradient in gradients]).square()
        return total_P

    def learn(self, task: Task) -> None:
        settings, anchor_P = self.settings, self.flat()
        self.importance_P = F.pad(self.importance_P, (0, len(anchor_P) - len(self.importance_P)))

        def loss(batch: Batch) -> dict[str, Tensor]:
            terms = {"cross_entropy": F.cross_entropy(self.logits(batch), batch.labels)}
            if task.index:
                terms["penalty"] = settings.penalty * (self.importance_P * (self.flat() - anchor_P).square()).sum()
            return terms

        self.descend(task, loss)
        earlier_P = settings.decay * self.importance_P
        self.importance_P = task.train.add_up(earlier_P, lambda batch: self.fisher(batch) / len(task.train))
