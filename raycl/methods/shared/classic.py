"""What the classic methods share: `finetune`'s network and optimiser, or its head alone on stored features."""

from collections.abc import Callable, Mapping, Sequence

from pydantic import Field
from torch import Tensor

from raycl.blocks.head import GrowingHead
from raycl.learning.examples import Batch
from raycl.learning.sgd import momentum_sgd
from raycl.learning.task import Task
from raycl.methods.base import Needs, Predictor
from raycl.methods.shared.whole_tower import WholeTower, WholeTowerSettings, weight_decay


class ClassicSettings(WholeTowerSettings):
    head_only: bool = Field(False, description="Leave the tower frozen and read stored features. `lr` is then unused.")


class Classic(WholeTower):
    @classmethod
    def needs(cls, settings: WholeTowerSettings) -> Needs:
        return Needs() if getattr(settings, "head_only", False) else super().needs(settings)

    @classmethod
    def cautions(cls, settings: ClassicSettings, task_sizes: Sequence[int], task_examples: Sequence[int]) -> list[str]:
        variant = [f"With head_only, {cls.name} is a linear probe and not the published method."]
        return super().cautions(settings, task_sizes, task_examples) + variant * settings.head_only

    def setup(self) -> None:
        if self.settings.head_only:
            self.head = GrowingHead(self.backbone.width)
        else:
            super().setup()

    def logits(self, batch: Batch) -> Tensor:
        return self.head(batch.features if self.settings.head_only else self.encode(batch))

    def descend(self, task: Task, loss: Callable[[Batch], Mapping[str, Tensor]]) -> None:
        settings, head, decay = self.settings, self.head.parameters(), weight_decay(task)
        self.fit(
            task, loss, momentum_sgd(head, settings.head_lr, decay) if settings.head_only else self.sgd(head, decay)
        )

    def predictor(self) -> Predictor:
        return self.logits
