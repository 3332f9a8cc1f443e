"""All branches in one pass of the tower: the batch holds a copy of each image for each branch."""

from collections.abc import Sequence
from functools import partial
from typing import cast

import torch
from torch import Tensor

from raycl import Batch, Edit
from raycl.blocks import Adapter, Branch, Branches

PASSES_AT_ONCE = 128
"""Images times branches in one call of the tower."""


def encode_in_parallel(branches: Branches, batch: Batch) -> Tensor:
    """Features of shape (B, T, D), equal to each branch's own in evaluation mode."""
    members = [cast(Branch, branch) for branch in branches]
    place = members[0].placement
    edits = [
        Edit(place, block, partial(_adapt, adapters, place == "output"))
        for block, adapters in enumerate(zip(*(branch.adapters for branch in members), strict=True))
    ]
    parts = [
        branches.backbone.encode_images(images.repeat(len(members), 1, 1, 1), edits).unflatten(0, (len(members), -1))
        for images in batch.images.split(max(PASSES_AT_ONCE // len(members), 1))
    ]
    return torch.cat(parts, dim=1).transpose(0, 1)


def _adapt(adapters: Sequence[Adapter], residual: bool, tokens: Tensor) -> Tensor:
    """Each adapter on its own branch's copies, as two batched matrix products."""
    down, down_bias, up, up_bias = map(torch.stack, zip(*(list(a.parameters()) for a in adapters), strict=True))
    hidden = torch.baddbmm(down_bias[:, None], tokens.reshape(len(adapters), -1, tokens.shape[-1]), down.mT).relu()
    change = 0.1 * torch.baddbmm(up_bias[:, None], hidden, up.mT).view_as(tokens)
    return tokens + change if residual else change
