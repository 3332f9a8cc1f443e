"""The one way to change a frozen Transformer tower: edits that last for one forward pass."""

from collections.abc import Callable, Iterable, Iterator, Sequence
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
      They are not yet split into heads. Any that it adds go in front, where every token may attend to them.
    """

    place: Literal["embedding", "input", "output", "mlp", "attention"]
    block: int
    """The block's index, from 0. An `embedding` edit ignores it."""
    change: Callable[..., Any]


class Attention(NamedTuple):
    """The parts of a block's self-attention, which an `attention` edit computes again with its change inside."""

    module: nn.Module
    heads: int
    project: Callable[[Tensor], Sequence[Tensor]]
    """Maps tokens to their queries, keys and values."""
    out: nn.Module
    query_norm: nn.Module = nn.Identity()
    key_norm: nn.Module = nn.Identity()
    out_norm: nn.Module = nn.Identity()
    """Applied to the joined heads, before `out`."""
    returns_weights: bool = False
    """Whether the block expects a pair from the module: its output and its attention weights."""


class Tower:
    """The blocks of a Transformer, under one set of names. Each loader builds it from its library's modules."""

    def __init__(
        self,
        blocks: Iterable[Any],
        mlp_norm: Callable[[Any], Any],
        attention: Callable[[Any], Attention],
        *,
        first_norm: nn.Module | None = None,
        embeddings: nn.Module | None = None,
    ) -> None:
        """`mlp_norm` and `attention` find those parts of a block. An `embedding` edit changes the output of
        `embeddings`, or else the input of `first_norm`."""
        self.blocks: list[Any] = list(blocks)
        self._mlp_norms, self._attention = list(map(mlp_norm, self.blocks)), attention
        self._first_norm, self._embeddings = first_norm, embeddings
        self.depth = len(self.blocks)
        self.width: int = self._mlp_norms[0].weight.shape[0]

    def compile(self) -> None:
        """Compile block by block, so that one graph serves them all, and edits between blocks stay outside it."""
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
                parts = self._attention(self.blocks[block])
                parts.module.forward = partial(_attend, parts, changes)
                undo.callback(delattr, parts.module, "forward")
            yield

    def _attach(self, edit: Edit, undo: ExitStack) -> None:
        block, change = self.blocks[edit.block], edit.change

        def before(module: Any, hook: Callable[[Tensor], Tensor | None]) -> None:
            def call(_: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...] | None:
                tokens = hook(inputs[0])
                return None if tokens is None else (tokens, *inputs[1:])

            undo.enter_context(module.register_forward_pre_hook(call))

        def after(module: Any, hook: Callable[[Tensor], Tensor]) -> None:
            undo.enter_context(module.register_forward_hook(lambda _, __, tokens: hook(tokens)))

        match edit.place:
            case "embedding" if self._embeddings:
                after(self._embeddings, change)
            case "embedding":
                before(self._first_norm, change)
            case "input":
                before(block, change)
            case "output":
                after(block, change)
            case "mlp":
                stream: list[Tensor] = []
                before(self._mlp_norms[edit.block], stream.append)
                after(block, lambda tokens: tokens + change(stream.pop()))
            case place:
                raise ValueError(f"an Edit's place is embedding, input, output, mlp or attention, not {place!r}")


def _attend(
    attention: Attention,
    changes: Iterable[Callable[..., Any]],
    tokens_BLW: Tensor,
    *_: Any,
    attn_mask: Tensor | None = None,
    **__: Any,
) -> Any:
    """Self-attention with the module's own weights, and `changes` applied to its keys and values in turn."""
    queries, keys, values = attention.project(tokens_BLW)
    for change in changes:
        keys, values = change(tokens_BLW, keys, values)
    mask = _widened_mask(attn_mask, queries, keys.shape[1])
    queries, keys, values = (
        part.to(queries.dtype).unflatten(-1, (attention.heads, -1)).transpose(1, 2) for part in (queries, keys, values)
    )
    mixed = F.scaled_dot_product_attention(attention.query_norm(queries), attention.key_norm(keys), values, mask)
    output_BLW = attention.out(attention.out_norm(mixed.transpose(1, 2).flatten(2)))
    return (output_BLW, None) if attention.returns_weights else output_BLW


def _widened_mask(mask: Tensor | None, queries_BLW: Tensor, keys: int) -> Tensor | None:
    """The tower's own mask, which also lets every token see the keys that an edit put in front."""
    batch, length, _ = queries_BLW.shape
    if mask is None:
        return None
    if mask.dim() == 3:  # open_clip folds the heads into the batch
        mask = mask.unflatten(0, (batch, -1))
    if mask.dtype == torch.bool:
        return F.pad(mask, (keys - length, 0), value=True)
    return F.pad(mask.to(queries_BLW.dtype), (keys - length, 0))
