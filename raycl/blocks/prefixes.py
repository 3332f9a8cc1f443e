"""Prefix tuning: learned keys and values that every token may attend to. B: batch, N: blocks, L: length, W: width."""

from functools import partial

import torch
from torch import Tensor

from raycl.backbone.tower import Edit


def prefix_edits(prefix_BN2LW: Tensor, first_block: int = 0) -> list[Edit]:
    """The keys, then the values, for N blocks in a row. B is 1 if all images share them."""
    blocks = enumerate(prefix_BN2LW.unbind(1), first_block)
    return [Edit("attention", block, partial(_prepend, prefix_B2LW)) for block, prefix_B2LW in blocks]


def _prepend(prefix_B2LW: Tensor, tokens: Tensor, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    key_BLW, value_BLW = prefix_B2LW.to(keys.dtype).expand(len(tokens), -1, -1, -1).unbind(1)
    return torch.cat([key_BLW, keys], dim=1), torch.cat([value_BLW, values], dim=1)
