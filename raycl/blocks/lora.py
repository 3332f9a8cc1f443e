"""Low-rank updates of a tower's attention."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from raycl.backbone.tower import Edit, Tower


class LowRank(nn.Module):
    """What W + UV / rank adds to a projection W. It starts at zero."""

    def __init__(self, width: int, rank: int) -> None:
        super().__init__()
        self.rank = rank
        self.down = nn.Linear(width, rank, bias=False)
        self.up = nn.Parameter(torch.zeros(width, rank))

    def forward(self, tokens: Tensor) -> Tensor:
        return F.linear(self.down(tokens) / self.rank, self.up)


class KeyValueUpdate(nn.Module):
    def __init__(self, width: int, rank: int) -> None:
        super().__init__()
        self.key, self.value = LowRank(width, rank), LowRank(width, rank)

    def forward(self, tokens: Tensor, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        return keys + self.key(tokens), values + self.value(tokens)


class LoRA(nn.Module):
    """A low-rank update of the key and value projections of every block. Give its `edits()` to the backbone."""

    def __init__(self, tower: Tower, rank: int) -> None:
        super().__init__()
        self.updates = nn.ModuleList(KeyValueUpdate(tower.width, rank) for _ in range(tower.depth))

    def edits(self) -> list[Edit]:
        return [Edit("attention", block, update) for block, update in enumerate(self.updates)]
