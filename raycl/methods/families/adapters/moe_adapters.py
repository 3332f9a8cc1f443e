"""B: batch, L: length, W: a tower's width, E: experts."""

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from raycl import Augment, Crop, Edit, Needs, Task
from raycl.blocks import Adapter, gate_weights
from raycl.methods.shared import WarmingUp, WarmUpSettings

EXPERTS = 2
"""The source routes to the best two of two, which is a plain softmax."""


class Experts(nn.Module):
    """Adapters in parallel, weighted by a router that reads the first token."""

    def __init__(self, width: int, bottleneck: int) -> None:
        super().__init__()
        self.adapters = nn.ModuleList(Adapter(width, bottleneck) for _ in range(EXPERTS))
        self.router, self.noise = nn.Parameter(torch.zeros(width, EXPERTS)), nn.Parameter(torch.zeros(width, EXPERTS))

    def forward(self, tokens_BLW: Tensor) -> Tensor:
        weight_B1E = gate_weights(tokens_BLW[:, :1], self.router, self.noise if self.training else None)
        first, second = (weight_B1E[..., e, None] * adapter(tokens_BLW) for e, adapter in enumerate(self.adapters))
        return first + second


def _edits(blocks: nn.ModuleList) -> list[Edit]:
    return [Edit("mlp", block, experts) for block, experts in enumerate(blocks)]


class MoeAdapters(WarmingUp, name="moe_adapters"):
    """MoE-Adapters: two routed adapters in every block of both towers, which all tasks share.

    Yu et al., Boosting Continual Learning of Vision-Language Models via Mixture-of-Experts Adapters, CVPR 2024: the
    class-incremental release. That code leaves the router's noise and the training crop on at test time; here both
    are off. The training crop also flips.
    """

    class Settings(WarmUpSettings):
        epochs: PositiveInt = 1
        batch_size: PositiveInt = 128
        augment: Augment = "crop"
        bottleneck: PositiveInt = Field(64, description="The hidden width of an adapter.")

    space = {"lr": {"low": 1e-4, "high": 1e-2, "log": True}, "bottleneck": {"choices": [16, 32, 64, 128]}}
    templates = ("a bad photo of a {}.",)
    crop = Crop(scale=(0.9, 1.0))

    settings: Settings

    @classmethod
    def needs(cls, settings: Settings) -> Needs:
        return Needs(features=False, images=True, image_blocks=1, text_blocks=1, text=True, through_text=True)

    def setup(self) -> None:
        self.image_experts, self.text_experts = (
            nn.ModuleList(Experts(tower.width, self.settings.bottleneck) for _ in range(tower.depth))
            for tower in (self.backbone.image_tower, self.backbone.text_tower)
        )

    def encode_images(self, images: Tensor) -> Tensor:
        return self.backbone.encode_images(images, _edits(self.image_experts))

    def encode_text(self, tokens_NL: Tensor) -> Tensor:
        return self.backbone.encode_text(tokens_NL, _edits(self.text_experts))

    def learn(self, task: Task) -> None:
        self.fit(
            task,
            self.task_loss(task),
            torch.optim.AdamW(self.parameters(), self.settings.lr, weight_decay=0, fused=True),
            schedule=self.schedule(task),
        )
