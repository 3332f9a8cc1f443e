"""Replay of images, with the whole image tower learning. Test it with `raycl test-method examples/derpp.py`."""

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor

import raycl


class DerPlusPlus(raycl.Method, name="derpp"):
    """DER++: replay of a reservoir, against both its labels and the logits that its images had when they entered.

    Buzzega et al., Dark Experience for General Continual Learning, NeurIPS 2020. The paper's head has all outputs
    from the start. This one grows, so each image is compared only on the outputs that existed then.
    """

    class Settings(raycl.MemorySettings):
        head_lr: PositiveFloat = Field(0.01, description="The head's learning rate. `lr` is the tower's.")
        alpha: NonNegativeFloat = Field(0.1, description="α: the weight of matching the stored logits.")
        beta: NonNegativeFloat = Field(0.5, description="β: the weight of the stored labels.")

    space = {"lr": {"low": 1e-6, "high": 1e-2, "log": True}, "alpha": {"low": 0.03, "high": 1, "log": True}}
    returning_classes = True

    @classmethod
    def needs(cls, settings: Settings) -> raycl.Needs:
        return raycl.Needs(features=False, images=True)

    def setup(self) -> None:
        self.tower = self.backbone.copy_image_tower()
        self.head = raycl.GrowingHead(self.backbone.width)
        self.memory = raycl.Reservoir(self.settings.memory, self.settings.memory_per_class)

    def grow(self) -> None:
        self.head.grow(len(self.tasks[-1]))

    def logits(self, batch: raycl.Batch) -> Tensor:
        # In evaluation mode, because a ResNet's batch norm would couple the examples of a batch.
        return self.head(self.backbone.encode_images(batch.images, tower=self.tower.eval()))

    def loss(self, batch: raycl.Batch) -> dict[str, Tensor]:
        logits = self.logits(batch)
        self.memory.offer(batch, logits=logits, known=torch.ones_like(logits))
        terms = {"new": F.cross_entropy(logits, batch.labels)}
        if self.memory.size:
            old, stored = self.memory.draw(batch)
            errors = (self.logits(old)[:, : stored["logits"].shape[1]] - stored["logits"]).square() * stored["known"]
            terms["old_logits"] = self.settings.alpha * (errors.sum(1) / stored["known"].sum(1)).mean()
            old, _ = self.memory.draw(batch)
            terms["old_labels"] = self.settings.beta * F.cross_entropy(self.logits(old), old.labels)
        return terms

    def learn(self, task: raycl.Task) -> None:
        groups = [{"params": self.tower.parameters()}, {"params": self.head.parameters(), "lr": self.settings.head_lr}]
        optimizer = torch.optim.SGD(groups, self.settings.lr, fused=True)
        epochs, batch_size = self.settings.epochs, self.settings.batch_size
        task.fit(task.train, self.loss, optimizer, epochs=epochs, batch_size=batch_size, augment=self.augmentation)

    def predictor(self) -> raycl.Predictor:
        return self.logits
