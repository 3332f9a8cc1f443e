from collections.abc import Callable, Mapping
from typing import Literal

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor

from raycl import Augment, Batch, Crop, Needs, Task
from raycl.methods.shared import WarmingUp, WarmUpSettings


class WholeClipSettings(WarmUpSettings):
    epochs: PositiveInt = 1
    lr: PositiveFloat = 1e-5
    augment: Augment = "crop"
    label_smoothing: float = Field(0.2, ge=0, lt=1, description="The cross-entropy's label smoothing.")


class WholeClip(WarmingUp):
    """Trainable copies of both towers. The logit scale stays as it is."""

    templates = ("a bad photo of a {}.",)
    crop = Crop(scale=(0.9, 1.0))

    @classmethod
    def needs(cls, settings: WholeClipSettings) -> Needs:
        return Needs(features=False, images=True, text=True, through_text=True)

    def setup(self) -> None:
        self.image_tower, self.text_tower = self.backbone.copy_image_tower(), self.backbone.copy_text_tower()

    def encode_images(self, images: Tensor) -> Tensor:
        # In training mode a ResNet's batch norm would make results depend on how workers divide a batch.
        return self.backbone.encode_images(images, tower=self.image_tower.eval())

    def encode_text(self, tokens_NL: Tensor) -> Tensor:
        return self.backbone.encode_text(tokens_NL, tower=self.text_tower.eval())

    def descend(
        self, task: Task, loss: Callable[[Batch], Mapping[str, Tensor]], after_step: Callable[[], None] | None = None
    ) -> None:
        self.fit(
            task,
            loss,
            torch.optim.AdamW(self.parameters(), self.settings.lr, weight_decay=0, fused=True),
            schedule=self.schedule(task),
            after_step=after_step,
        )


class WiseFt(WholeClip, name="wise_ft"):
    """WiSE-FT: both towers learn each task, and then their weights move part of the way back.

    Wortsman et al., Robust Fine-Tuning of Zero-Shot Models, CVPR 2022, in the continual form of ZSCL's code. That
    code knows the task at test time and takes 1,000 steps. This has the class-incremental schedule of `zscl`. The
    training crop also flips.
    """

    class Settings(WholeClipSettings):
        alpha: float = Field(0.8, ge=0, le=1, description="α: the trained weights' share. At 0 it is zero-shot.")
        anchor: Literal["previous", "original"] = Field(
            "previous", description="The weights to move back to: the last task's, or the pretrained ones."
        )

    space = {"lr": {"low": 1e-7, "high": 1e-4, "log": True}, "alpha": {"low": 0.1, "high": 1.0}}

    settings: Settings

    def learn(self, task: Task) -> None:
        anchors: list[Tensor]
        if self.settings.anchor == "original":
            anchors = [*self.backbone.copy_image_tower().parameters(), *self.backbone.copy_text_tower().parameters()]
        else:
            anchors = [parameter.clone() for parameter in self.parameters()]
        self.descend(task, self.task_loss(task, self.settings.label_smoothing))
        for parameter, anchor in zip(self.parameters(), anchors, strict=True):
            parameter.copy_(torch.lerp(anchor, parameter, self.settings.alpha))
