"""Choose prompts by matching an image's frozen feature with their keys. B: batch, M: keys, K: choices."""

import torch
import torch.nn.functional as F
from torch import Tensor

from raycl.learning.examples import Batch


def match(batch: Batch, keys_MD: Tensor) -> Tensor:
    """The cosine of each image's query with each key."""
    return F.normalize(batch.features, dim=-1) @ F.normalize(keys_MD, dim=-1).T


def choose(batch: Batch, match_BM: Tensor, count: int, vote: bool) -> Tensor:
    """Each image's `count` best keys. With `vote`, all get those that the batch chose most, ties going to the first."""
    chosen_BK = match_BM.topk(count).indices
    if not vote:
        return chosen_BK
    votes_M = batch.gather(torch.zeros_like(match_BM).scatter(1, chosen_BK, 1.0)).sum(0)
    return votes_M.argsort(descending=True, stable=True)[:count].expand_as(chosen_BK)
