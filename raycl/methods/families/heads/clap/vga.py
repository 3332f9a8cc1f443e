"""Visual-guided attention: Transformer decoder layers, in which class texts attend to image features. H: heads."""

import copy
import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from raycl.blocks import Linear

FEED_FORWARD_WIDTH = 2048


class Attention(nn.Module):
    """Multi-head attention, with the results and the initial distribution of nn.MultiheadAttention."""

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads, self.scale = heads, (width // heads) ** -0.5
        self.query, self.key, self.value, self.out = (Linear(width, width) for _ in range(4))
        self.dropout = nn.Dropout(dropout)
        for layer in (self.query, self.key, self.value):
            nn.init.xavier_uniform_(layer.weight, gain=math.sqrt(0.5))  # as one matrix of three times the height
        for layer in (self.query, self.key, self.value, self.out):
            nn.init.zeros_(layer.bias)

    def forward(self, text_GCD: Tensor, context_GND: Tensor, apart_CN: Tensor | None = None) -> Tensor:
        """`apart_CN` is true where attention is forbidden."""
        keys_GND, values_GND = self.key(context_GND), self.value(context_GND)
        if apart_CN is None and self.heads * context_GND.shape[1] < text_GCD.shape[1]:
            return self._folded(text_GCD, self.scale * keys_GND, values_GND)
        queries, keys, values = (
            part.unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for part in (self.query(text_GCD), keys_GND, values_GND)
        )
        allowed_CN, dropout = None if apart_CN is None else ~apart_CN, self.dropout.p if self.training else 0.0
        mixed = F.scaled_dot_product_attention(queries, keys, values, allowed_CN, dropout)
        return self.out(mixed.transpose(1, 2).flatten(2))

    def _folded(self, text_GCD: Tensor, keys_GND: Tensor, values_GND: Tensor) -> Tensor:
        """The same products in another order, for a context with fewer vectors than there are classes:
        (x Wq) Kᵀ = x (Wq Kᵀ) and (A V) Wo = A (V Wo), so that no class passes through a D × D matrix."""
        head_mask_HD = torch.eye(self.heads, device=keys_GND.device).repeat_interleave(
            keys_GND.shape[2] // self.heads, 1
        )
        keys, values = ((part[:, None] * head_mask_HD[:, None]).flatten(1, 2) for part in (keys_GND, values_GND))
        scores = text_GCD @ self.query.multiply(keys, transposed=True).mT + (keys @ self.query.bias)[:, None]
        weights_GCHN = self.dropout(scores.unflatten(-1, (self.heads, -1)).softmax(-1))
        return weights_GCHN.flatten(2) @ self.out.multiply(values) + self.out.bias


class DecoderLayer(nn.Module):
    """A post-norm nn.TransformerDecoderLayer, whose self-attention runs once for contexts with the same text."""

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.among_classes, self.to_context = Attention(width, heads, dropout), Attention(width, heads, dropout)
        self.feed_forward = nn.Sequential(
            Linear(width, FEED_FORWARD_WIDTH), nn.GELU(), nn.Dropout(dropout), Linear(FEED_FORWARD_WIDTH, width)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))
        self.dropout = nn.Dropout(dropout)

    def forward(self, text: Tensor, context_GND: Tensor, apart_CC: Tensor | None) -> Tensor:
        text = self.norms[0](text + self.dropout(self.among_classes(text, text, apart_CC)))
        text = self.norms[1](text + self.dropout(self.to_context(text, context_GND)))
        return self.norms[2](text + self.dropout(self.feed_forward(text)))


class VisualGuidedAttention(nn.Module):
    def __init__(self, width: int, layers: int = 1, heads: int = 1, dropout: float = 0.1) -> None:
        """Layers start as copies of one, as in nn.TransformerDecoder."""
        super().__init__()
        layer = DecoderLayer(width, heads, dropout)
        self.layers = nn.ModuleList(copy.deepcopy(layer) for _ in range(layers))

    def forward(self, text_GCD: Tensor, context_GND: Tensor, apart_CC: Tensor | None = None) -> Tensor:
        """VGA(E, context). `apart_CC` is true where two classes may not attend to each other."""
        for layer in self.layers:
            text_GCD = layer(text_GCD, context_GND, apart_CC)
        return text_GCD
