"""Shorter passes through a causal text tower, where a token reads only those before it.

G: openings, P: an opening's length, C: texts, L: length, W: width.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn

PACKED_TOKENS = 256
"""How many tokens of text follow one copy of an opening. Attention's cost grows with the square of this."""


def is_causal(text: Any) -> bool:
    """Whether the tower is one whose pass the functions below repeat."""
    pooling = getattr(text, "text_pool_type", getattr(text, "pool_type", None))
    plain = type(text).__name__ in ("CLIP", "TextTransformer")
    return plain and pooling == "argmax" and text.attn_mask is not None and getattr(text, "cls_emb", None) is None


def encode_short(text: Any, tokens_CL: Tensor) -> Tensor:
    """Features of texts that have fewer positions than the tower."""
    length = tokens_CL.shape[1]
    stream_CLW = text.token_embedding(tokens_CL) + text.positional_embedding[:length]
    return _features(text, text.transformer(stream_CLW, attn_mask=text.attn_mask[:length, :length]), tokens_CL)


def encode_packed(text: Any, opening_GPW: Tensor, rest_CL: Tensor) -> Tensor:
    """Features of every opening followed by every rest, of shape (G, C, D).

    An opening cannot see what follows it, so it passes once for many texts. They stand behind it in one sequence,
    each at its own positions and masked from the others.
    """
    (count, length), opened = rest_CL.shape, opening_GPW.shape[1]
    sequences = math.ceil(count * length / PACKED_TOKENS)
    together = math.ceil(count / sequences)
    filled = rest_CL[torch.arange(sequences * together, device=rest_CL.device) % count]
    place = torch.arange(-opened, together * length, device=rest_CL.device)
    position, owner = opened + torch.where(place < 0, place, place % length), place // length
    mask = text.attn_mask[position][:, position].masked_fill((owner[:, None] != owner) & (place >= 0), -torch.inf)

    rests = text.token_embedding(filled.view(sequences, -1)).repeat(len(opening_GPW), 1, 1)
    stream = torch.cat([opening_GPW.repeat_interleave(sequences, dim=0), rests], dim=1)
    stream = text.transformer(stream + text.positional_embedding[position], attn_mask=mask)
    stream_GCLW = stream[:, opened:].reshape(len(opening_GPW), *filled.shape, -1)[:, :count]
    return _features(text, stream_GCLW, rest_CL)


def _features(text: Any, stream: Tensor, tokens_CL: Tensor) -> Tensor:
    """Each text's feature, read at its end token, which has the largest id."""
    end = text.ln_final(stream[..., torch.arange(len(tokens_CL), device=stream.device), tokens_CL.argmax(1), :])
    projection = text.text_projection
    if projection is None:
        return end
    return projection(end) if isinstance(projection, nn.Linear) else end @ projection
