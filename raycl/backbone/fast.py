"""A faster pass through a frozen ViT of the plain kind, on a CPU. B: batch, L: tokens, W: width.

Weights are cast once instead of at each call, the activation works in place, the residual stream stays in single
precision, and the last block computes only the class token, which is all that the tower's pooling reads.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

QUICK_GELU = 1.702
"""QuickGELU is x·σ(1.702x), which equals SiLU(1.702x) / 1.702. Both factors are folded into the MLP's weights."""
TOKENS_AT_ONCE = 1600
"""More make the activations outgrow the processor's cache."""

Affine = tuple[Tensor, Tensor]
"""A linear layer's weight and bias."""


@dataclass(frozen=True)
class PlainBlock:
    """The parts of a pre-norm Transformer block with ordinary attention and a GELU, as a loader finds them."""

    module: nn.Module
    heads: int
    attention_norm: nn.Module
    qkv: Affine
    attention_out: Affine
    mlp_norm: nn.Module
    mlp_in: Affine
    quick_gelu: bool
    mlp_out: Affine


@dataclass(frozen=True)
class PlainViT:
    blocks: Sequence[PlainBlock]
    tokens: int
    """The tokens of one image."""


def attend(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """In bfloat16, two matrix products take half the time of torch's fused attention on a CPU."""
    if queries.dtype != torch.bfloat16:
        return F.scaled_dot_product_attention(queries, keys, values)
    return ((queries * queries.shape[-1] ** -0.5) @ keys.mT).softmax(-1) @ values


class FastBlock:
    def __init__(self, block: PlainBlock, dtype: torch.dtype, is_last: bool) -> None:
        def cast(layer: Affine, weight_factor: float = 1.0, bias_factor: float = 1.0) -> Affine:
            weight, bias = layer[0].detach(), layer[1].detach()
            return (weight if weight_factor == 1 else weight * weight_factor).to(dtype), (bias * bias_factor).to(dtype)

        factor = QUICK_GELU if block.quick_gelu else 1.0
        self.block, self.dtype, self.is_last = block, dtype, is_last
        self.qkv, self.attention_out = cast(block.qkv), cast(block.attention_out)
        self.mlp_in, self.mlp_out = cast(block.mlp_in, factor, factor), cast(block.mlp_out, 1 / factor)

    def __call__(self, tokens_BLW: Tensor, *_: Any, **__: Any) -> Tensor:
        block, tokens_BLW = self.block, tokens_BLW.float()
        normed_BLW = block.attention_norm(tokens_BLW).to(self.dtype)
        if self.is_last:
            tokens_BLW, mixed_BLW = tokens_BLW[:, :1], self._attend_from_class_token(normed_BLW)
        else:
            queries, keys, values = F.linear(normed_BLW, *self.qkv).unflatten(-1, (3, block.heads, -1)).unbind(2)
            mixed = attend(*(part.transpose(1, 2) for part in (queries, keys, values)))
            mixed_BLW = mixed.transpose(1, 2).flatten(2)
        tokens_BLW = tokens_BLW + F.linear(mixed_BLW, *self.attention_out)
        hidden = F.linear(block.mlp_norm(tokens_BLW).to(self.dtype), *self.mlp_in)
        hidden = F.silu(hidden, inplace=True) if block.quick_gelu else F.gelu(hidden)
        return tokens_BLW.add_(F.linear(hidden, *self.mlp_out))

    def _attend_from_class_token(self, normed_BLW: Tensor) -> Tensor:
        """With one query, the key and value matrices are applied to that query and to the mixed token, and not to
        every token. The keys' bias adds the same to all scores, so the softmax ignores it. H: heads, E: head width."""
        weights, biases = (part.unflatten(0, (3, self.block.heads, -1)) for part in self.qkv)
        query_BHE = torch.einsum("bw,hew->bhe", normed_BLW[:, 0], weights[0]) + biases[0]
        probe_BHW = torch.einsum("bhe,hew->bhw", query_BHE, weights[1])
        scale = query_BHE.shape[-1] ** -0.5
        mixed_BHW = F.scaled_dot_product_attention(probe_BHW, normed_BLW, normed_BLW, scale=scale)
        return (torch.einsum("bhw,hew->bhe", mixed_BHW, weights[2]) + biases[2]).flatten(1)[:, None]


class FastTower:
    def __init__(self, vit: PlainViT, dtype: torch.dtype) -> None:
        self.blocks = [FastBlock(block, dtype, is_last=block is vit.blocks[-1]) for block in vit.blocks]
        self.batch_size = max(1, TOKENS_AT_ONCE // vit.tokens)

    @contextmanager
    def installed(self) -> Iterator[None]:
        """The library's own model calls these blocks instead of its own, and still embeds and pools."""
        with ExitStack() as undo:
            for fast in self.blocks:
                fast.block.module.forward = fast
                undo.callback(delattr, fast.block.module, "forward")
            yield
