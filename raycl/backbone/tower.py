"""The one way to change a frozen Transformer tower: edits that last for one forward pass."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from types import MethodType
from typing import Any, Literal, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Edit(NamedTuple):
    """`change` receives tokens of shape (batch, length, width), at one of these places:

    - `embedding`: after the positions are added, before any norm. Returns the new tokens. Image tower only.
    - `input`, `output`: of the block. Returns the new tokens, whose number may differ.
    - `mlp`: the residual stream after attention. What it returns is added beside the block's MLP.
    - `attention`: receives the attention's input, keys and values, and returns the new keys and values.
      They are not yet split into heads. Image tower only.
    """

    place: Literal["embedding", "input", "output", "mlp", "attention"]
    block: int
    """Counts from 0. An `embedding` edit ignores it."""
    change: Callable[..., Any]


class Tower:
    """The blocks of an open_clip or timm Transformer, under one set of names."""

    def __init__(self, module: Any) -> None:
        timm = hasattr(module, "trunk")
        self.blocks: list[Any] = list(module.trunk.blocks if timm else module.transformer.resblocks)
        self._first_norm = module.trunk.norm_pre if timm else getattr(module, "ln_pre", None)
        self._mlp_norms = [block.norm2 if timm else block.ln_2 for block in self.blocks]
        self.depth = len(self.blocks)
        self.width: int = self._mlp_norms[0].weight.shape[0]

    def compile(self) -> None:
        """Block by block, so that one graph serves them all, and edits between blocks stay outside it."""
        forward = torch.compile(type(self.blocks[0]).forward, dynamic=True)
        for block in self.blocks:
            block.forward = MethodType(forward, block)  # a deep copy of the block binds it to the copy

    @contextmanager
    def edited(self, edits: Iterable[Edit]) -> Iterator[None]:
        with ExitStack() as undo:
            attention: dict[int, list[Callable[..., Any]]] = {}
            for edit in edits:
                edited = self.blocks[edit.block]
                if edit.place in ("mlp", "attention") and (compiled := vars(edited).pop("forward", None)):
                    undo.callback(setattr, edited, "forward", compiled)  # its graph would not notice a change inside
                if edit.place == "attention":
                    attention.setdefault(edit.block, []).append(edit.change)
                else:
                    self._attach(edit, undo)
            for block, changes in attention.items():
                module = self.blocks[block].attn
                module.forward = partial(_attend, module, changes)
                undo.callback(delattr, module, "forward")
            yield

    def _attach(self, edit: Edit, undo: ExitStack) -> None:
        block, change = self.blocks[edit.block], edit.change

        def before(module: Any, hook: Callable[[Tensor], Tensor | None]) -> None:
            def call(_: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...] | None:
                tokens = hook(inputs[0])
                return None if tokens is None else (tokens, *inputs[1:])

            undo.enter_context(module.register_forward_pre_hook(call))

        def after(hook: Callable[[Tensor], Tensor]) -> None:
            undo.enter_context(block.register_forward_hook(lambda _, __, tokens: hook(tokens)))

        match edit.place:
            case "embedding":
                before(self._first_norm, change)
            case "input":
                before(block, change)
            case "output":
                after(change)
            case "mlp":
                stream: list[Tensor] = []
                before(self._mlp_norms[edit.block], stream.append)
                after(lambda tokens: tokens + change(stream.pop()))


def _attend(attention: Any, changes: Iterable[Callable[..., Any]], tokens_BLW: Tensor, **_: Any) -> Tensor:
    """Self-attention with the module's own weights, and `changes` applied to its keys and values in turn."""
    if hasattr(attention, "qkv"):
        qkv, query_norm, key_norm = attention.qkv(tokens_BLW), attention.q_norm, attention.k_norm
        inner_norm, projection = attention.norm, attention.proj
    else:
        qkv = F.linear(tokens_BLW, attention.in_proj_weight, attention.in_proj_bias)
        query_norm, key_norm = attention.ln_q, attention.ln_k
        inner_norm, projection = attention.ln_inner, attention.out_proj
    queries, keys, values = qkv.chunk(3, dim=-1)
    for change in changes:
        keys, values = change(tokens_BLW, keys, values)
    queries, keys, values = (
        part.to(qkv.dtype).unflatten(-1, (attention.num_heads, -1)).transpose(1, 2) for part in (queries, keys, values)
    )
    mixed = F.scaled_dot_product_attention(query_norm(queries), key_norm(keys), values)
    return projection(inner_norm(mixed.transpose(1, 2).flatten(2)))
