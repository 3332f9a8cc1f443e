"""The two halves of a backbone, as every loader hands them over. N, C: texts, L: length, G: openings, W: width."""

import copy
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import torch
from torch import Tensor, nn

from raycl.backbone.causal import encode_packed, encode_short, is_causal
from raycl.backbone.fast import PlainViT
from raycl.backbone.outputs import BLOCK, FEATURES, UNPROJECTED
from raycl.backbone.preprocessing import Transform, height_width, normaliser, transform
from raycl.backbone.spec import Preprocess
from raycl.backbone.tower import Edit, Tower

FindTower = Callable[[Any], Tower]
"""A loader's function that finds the blocks of its module, or of a copy of that module."""


@dataclass(eq=False)
class ImageEncoder:
    module: nn.Module
    """Maps preprocessed images to their unnormalised features."""
    find_tower: FindTower
    image_size: tuple[int, int]
    preprocess: Transform
    normalise: Transform
    """The end of `preprocess`, for an image that a random crop has already brought to `image_size`."""
    plain_vit: PlainViT | None = None
    """The tower's parts, if it is of the kind that the fast path computes."""
    recorded: list[Tensor] | None = None
    """The results of `encode`, during `recording`."""

    @classmethod
    def of(
        cls, module: nn.Module, find_tower: FindTower, preprocess: Preprocess, plain_vit: PlainViT | None = None
    ) -> Self:
        size = height_width(preprocess.crop)
        return cls(module, find_tower, size, transform(preprocess), normaliser(preprocess), plain_vit)

    @cached_property
    def tower(self) -> Tower:
        return self.find_tower(self.module)

    def encode(self, images: Tensor, edits: Sequence[Edit] = (), module: nn.Module | None = None) -> Tensor:
        """`module` is a trainable copy, which then takes the images and the edits."""
        with (self.tower if module is None else self.find_tower(module)).edited(edits) if edits else nullcontext():
            features_BD = (self.module if module is None else module)(images)
        if self.recorded is not None:
            self.recorded.append(features_BD)
        return features_BD

    @contextmanager
    def recording(self) -> Iterator[list[Tensor]]:
        """Yields a list to which each call of `encode` adds its result."""
        self.recorded = []
        try:
            yield self.recorded
        finally:
            self.recorded = None

    def trainable_copy(self) -> nn.Module:
        return copy.deepcopy(self.module).requires_grad_(True)

    @cached_property
    def projection(self) -> tuple[str, Tensor] | None:
        """The name and value of the matrix in which open_clip's own ViT ends."""
        return next((pair for pair in self.module.named_parameters() if pair[0] in ("proj", "visual.proj")), None)

    @cached_property
    def has_class_token(self) -> bool:
        return any(name.endswith(("class_embedding", "cls_token")) for name, _ in self.module.named_parameters())

    def encode_outputs(self, images: Tensor, names: Collection[str]) -> dict[str, Tensor]:
        """The named outputs, from one pass. A block's is its class token, or the mean token if the tower has none."""
        kept: dict[str, Tensor] = {}

        def keep(name: str, tokens_BLW: Tensor) -> Tensor:
            kept[name] = tokens_BLW[:, 0].clone() if self.has_class_token else tokens_BLW.mean(1)
            return tokens_BLW

        blocks = [name for name in names if name.startswith(BLOCK)]
        edits = [Edit("output", int(name.removeprefix(BLOCK)) - 1, partial(keep, name)) for name in blocks]
        with self.tower.edited(edits) if edits else nullcontext():
            if self.projection is None or UNPROJECTED not in names:
                kept[FEATURES] = kept[UNPROJECTED] = self.module(images)
            else:
                path, matrix = self.projection
                identity = torch.eye(len(matrix), device=matrix.device)
                kept[UNPROJECTED] = torch.func.functional_call(self.module, {path: identity}, images)
                kept[FEATURES] = kept[UNPROJECTED] @ matrix
        return {name: kept[name] for name in names}


class TextEncoder:
    """The text tower of an open_clip model."""

    def __init__(self, model: Any, find_tower: FindTower, load_tokenizer: Callable[[], Any]) -> None:
        self._model, self.find_tower, self._load_tokenizer = model, find_tower, load_tokenizer
        self.module: Any = getattr(model, "text", model)
        self._causal = is_causal(self.module)

    @cached_property
    def tokenizer(self) -> Any:
        return self._load_tokenizer()

    @cached_property
    def tower(self) -> Tower:
        return self.find_tower(self.module)

    def tokenize(self, texts: Sequence[str]) -> Tensor:
        tokens_NL = self.tokenizer(list(texts))
        # A causal tower never reads past a text's end, so the padding after the longest text is cut.
        return tokens_NL[:, : int(tokens_NL.argmax(1).max()) + 1] if self._causal else tokens_NL

    def trainable_copy(self) -> nn.Module:
        """The model without its image tower or captioner."""
        others = {id(part): None for name, part in self._model.named_children() if name in ("visual", "text_decoder")}
        return copy.deepcopy(self._model, others).requires_grad_(True)

    def encode(self, tokens_NL: Tensor, edits: Sequence[Edit] = (), model: nn.Module | None = None) -> Tensor:
        """`model` is a trainable copy, which then takes the tokens and the edits."""
        if model is not None:
            return TextEncoder(model, self.find_tower, self._load_tokenizer).encode(tokens_NL, edits)
        with self._edited(edits):
            if self._causal:
                return encode_short(self.module, tokens_NL)
            return self._model.encode_text(tokens_NL, normalize=False)

    def encode_opened(self, tokens_CL: Tensor, opening_GPW: Tensor, edits: Sequence[Edit] = ()) -> Tensor:
        rest_CL = tokens_CL[:, opening_GPW.shape[1] :]
        if self._causal:
            with self._edited(edits):
                return encode_packed(self.module, opening_GPW, rest_CL)
        openings, texts, embed = len(opening_GPW), len(tokens_CL), self.module.token_embedding
        parts = [opening_GPW.repeat_interleave(texts, dim=0), embed(rest_CL).repeat(openings, 1, 1)]
        with embed.register_forward_hook(lambda *_: torch.cat(parts, dim=1)):
            return self.encode(tokens_CL.repeat(openings, 1), edits).unflatten(0, (openings, texts))

    def _edited(self, edits: Sequence[Edit]) -> AbstractContextManager[None]:
        return self.tower.edited(edits) if edits else nullcontext()


@dataclass(frozen=True)
class Encoders:
    model: nn.Module
    """The library's own object, which holds the weights of both."""
    image: ImageEncoder | None = None
    text: TextEncoder | None = None
    scale: float = 20.0
    """Multiplies cosines to give logits. Without a learned one it is this constant, which changes no argmax."""
