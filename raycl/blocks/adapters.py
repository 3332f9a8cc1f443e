"""Bottleneck adapters for the blocks of a tower."""

from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from raycl.backbone.tower import Edit, Tower

Placement = Literal["output", "mlp"]


class Adapter(nn.Module):
    """0.1 · Up(Dropout(ReLU(Down h))), which starts at zero."""

    def __init__(self, width: int, bottleneck: int = 64, dropout: float = 0.1) -> None:
        super().__init__()
        self.down, self.up = nn.Linear(width, bottleneck), nn.Linear(bottleneck, width)
        self.dropout = nn.Dropout(dropout)
        for tensor in (self.down.bias, self.up.weight, self.up.bias):
            nn.init.zeros_(tensor)

    def forward(self, tokens: Tensor) -> Tensor:
        return 0.1 * self.up(self.dropout(F.relu(self.down(tokens))))


def gate_weights(tokens: Tensor, gate_WE: Tensor, noise_WE: Tensor | None = None) -> Tensor:
    """A softmax over E experts. `noise_WE` learns how much noise to add to each score."""
    scores = tokens @ gate_WE
    if noise_WE is not None:
        scores = scores + torch.randn_like(scores) * (F.softplus(tokens @ noise_WE) + 0.01)
    return scores.softmax(-1)


class Branch(nn.Module):
    """An adapter in every block: on its output, or parallel to its MLP."""

    def __init__(self, tower: Tower, bottleneck: int, placement: Placement, dropout: float = 0.1) -> None:
        super().__init__()
        self.placement = placement
        self.adapters = nn.ModuleList(Adapter(tower.width, bottleneck, dropout) for _ in range(tower.depth))

    def edits(self) -> list[Edit]:
        if self.placement == "mlp":
            return [Edit("mlp", block, adapter) for block, adapter in enumerate(self.adapters)]
        return [Edit("output", block, lambda h, a=adapter: h + a(h)) for block, adapter in enumerate(self.adapters)]
