from typing import ClassVar

import torch.nn.functional as F
from pydantic import Field, PositiveInt
from torch import Tensor

from raycl import Batch, MemorySettings, MethodSettings, Reservoir, Task
from raycl.methods.shared import Classic, ClassicSettings


class ErSettings(ClassicSettings, MemorySettings):
    batch_size: PositiveInt = Field(32, description="New images in a batch, and as many in each draw from the memory.")


class ExperienceReplay(Classic, name="er"):
    """Experience replay: half of every batch comes from a reservoir of the images that training has met.

    Ratcliff, 1990; with reservoir sampling, Chaudhry et al., arXiv:1902.10486; as Mammoth has it. That code trains a
    ResNet from scratch, with an output for every future class. Here the head grows, and the optimiser is that of
    `finetune`. Images are offered again in every epoch, so the memory holds repeats and is not balanced.
    """

    Settings: ClassVar[type[MethodSettings]] = ErSettings
    draws_like = "er"
    learns_online = "by_descent"

    def setup(self) -> None:
        super().setup()
        self.memory = Reservoir(self.settings.memory, self.settings.memory_per_class)

    def learn(self, task: Task) -> None:
        self.descend(task, self.loss)

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        self.memory.offer(batch)
        new = F.cross_entropy(self.logits(batch), batch.labels)
        return {"new": new / 2, "replay": self.replay(batch) / 2} if self.memory.size else {"new": new}

    def replay(self, batch: Batch) -> Tensor:
        """The cross-entropy of a fresh draw from the memory."""
        old, _ = self.memory.draw(batch)
        return F.cross_entropy(self.logits(old), old.labels)
