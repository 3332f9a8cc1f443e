"""A loaded, frozen backbone."""

from collections.abc import Collection, MutableMapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property, lru_cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from raycl.backbone.encoders import ImageEncoder, TextEncoder
from raycl.backbone.fast import FastTower
from raycl.backbone.flops import uncounted
from raycl.backbone.outputs import Layout, Outputs, output_of, view_name
from raycl.backbone.preprocessing import Transform
from raycl.backbone.spec import BackboneInfo, Precision
from raycl.backbone.tower import Edit, Tower
from raycl.backbone.weights import fetch, load_encoders, outline_encoders
from raycl.errors import InputError

HALF = {"bf16": torch.bfloat16, "fp16": torch.float16}


class Backbone:
    """The towers that a process's runs share. It is no torch module, so it never enters a method's checkpoint."""

    def __init__(self, weights: BackboneInfo, device: torch.device, precision: Precision) -> None:
        self.weights, self.device, self.precision = weights, device, precision
        encoders = outline_encoders(weights) if device.type == "meta" else load_encoders(weights)
        self.model: Any = encoders.model.to(device).eval().requires_grad_(False)
        self._image, self.text = encoders.image, encoders.text
        self.width, self.scale = weights.width, encoders.scale
        self.compiled = False
        self.image_passes = 0
        """How many images have gone through an image tower in this process."""
        self.embedded: MutableMapping[tuple[str, ...], Tensor] = {}
        """What `embed_prompts` has computed."""
        self.spoiled = False
        """Whether a run has changed it, so that `load_backbone` must load it afresh."""

    def __deepcopy__(self, memo: dict[int, Any]) -> "Backbone":
        """A copy of a method, such as a teacher, shares the backbone. `memo` is empty if it is copied alone."""
        if not memo:
            raise InputError(
                "the backbone is frozen and shared, so it cannot be copied. A teacher may use it as it is. To train "
                "the image tower, keep backbone.copy_image_tower() in an attribute and pass it as "
                "encode_images(tower=…)."
            )
        return self

    @property
    def has_image_tower(self) -> bool:
        return self._image is not None

    @property
    def image(self) -> ImageEncoder:
        if self._image is None:
            raise InputError("`backbone: none` has no image tower. Name a backbone, and give the dataset's images.")
        return self._image

    @property
    def image_size(self) -> tuple[int, int]:
        return self.image.image_size

    @property
    def preprocess(self) -> Transform:
        return self.image.preprocess

    @property
    def image_tower(self) -> Tower:
        return self.image.tower

    def copy_image_tower(self) -> nn.Module:
        """A trainable copy of the image tower. Pass it to `encode_images`."""
        return self.image.trainable_copy()

    def encode_images(self, images: Tensor, edits: Sequence[Edit] = (), tower: nn.Module | None = None) -> Tensor:
        """Unnormalised features of preprocessed images."""
        self.image_passes += len(images)
        with self._autocast():
            return self.image.encode(images, edits, tower).float()

    def layout(self, outputs: Outputs) -> Layout:
        unprojected_width = len(self.projection) if outputs.unprojected else 0
        return Layout(outputs, self.width, unprojected_width, self.image_tower.width if outputs.blocks else 0)

    def encode_outputs(self, images: Tensor, names: Collection[str]) -> dict[str, Tensor]:
        """The frozen tower's outputs of these names, from one pass without gradients."""
        self.image_passes += len(images)
        # Switching oneDNN off asks for the library's own operations, as counting FLOPs and tracing do.
        fast = self._fast_tower if torch.backends.mkldnn.enabled else None
        with torch.no_grad(), self._autocast(), fast.installed() if fast else nullcontext():
            parts = images.split(fast.batch_size) if fast else [images]
            encoded = [self.image.encode_outputs(part, names) for part in parts]
        return {name: torch.cat([part[name] for part in encoded]).float() for name in names}

    @cached_property
    def _fast_tower(self) -> FastTower | None:
        if self.device.type != "cpu" or self.compiled or self.image.plain_vit is None:
            return None
        return FastTower(self.image.plain_vit, HALF.get(self.precision, torch.float32))

    def encode_joined(self, images: Tensor, outputs: Outputs) -> Tensor:
        """The outputs side by side, as `layout` describes them."""
        encoded = self.encode_outputs(images, outputs.names)
        return torch.cat([encoded[name] for name in outputs.names], dim=1)

    def encode_views(self, images: Tensor, views: Sequence[str]) -> dict[str, Tensor]:
        """What the feature store holds under these names: one pass for plain images, and one for flipped ones."""
        encoded: dict[str, Tensor] = {}
        for flipped in (False, True):
            if names := [name for name, side in map(output_of, views) if side == flipped]:
                outputs = self.encode_outputs(images.flip(-1) if flipped else images, names)
                encoded |= {view_name(name, flipped): values for name, values in outputs.items()}
        return encoded

    @property
    def projection(self) -> Tensor:
        """The matrix in which the image tower ends. The identity for a tower that ends otherwise, such as a ResNet."""
        return self.image.projection[1] if self.image.projection else torch.eye(self.width, device=self.device)

    @property
    def text_tower(self) -> Tower:
        return self._needed_text.tower

    def tokenize(self, texts: Sequence[str]) -> Tensor:
        """Token ids, on the CPU."""
        return self._needed_text.tokenize(texts)

    def embed_tokens(self, tokens_NL: Tensor) -> Tensor:
        return self._needed_text.module.token_embedding(tokens_NL.to(self.device))

    def copy_text_tower(self) -> nn.Module:
        """A trainable copy of the text tower. Pass it to `encode_text`."""
        return self._needed_text.trainable_copy()

    def encode_text(self, tokens_NL: Tensor, edits: Sequence[Edit] = (), tower: nn.Module | None = None) -> Tensor:
        """Unnormalised features of tokenised texts."""
        with self._autocast():
            return self._needed_text.encode(tokens_NL.to(self.device), edits, tower).float()

    def encode_opened(self, tokens_CL: Tensor, opening_GPW: Tensor, edits: Sequence[Edit] = ()) -> Tensor:
        """Unnormalised features of C texts with each of G openings in place of their first embeddings, as soft
        prompts need. Of shape (G, C, D). Edits may tell positions apart only within the opening."""
        with self._autocast():
            return self._needed_text.encode_opened(tokens_CL.to(self.device), opening_GPW, edits).float()

    def embed_prompts(self, prompts: tuple[str, ...]) -> Tensor:
        """Normalised features of one class's prompts, computed once a process."""
        if prompts not in self.embedded:
            with torch.no_grad(), uncounted():  # or a run's FLOPs would depend on the runs before it
                self.embedded[prompts] = F.normalize(self.encode_text(self.tokenize(prompts)), dim=-1)
        return self.embedded[prompts].clone()  # a caller may change it in place

    @property
    def _needed_text(self) -> TextEncoder:
        if self.text is None:
            raise InputError(
                f"this method reads class names with a text tower, and {self.weights.label} has none. Choose an "
                "open_clip backbone. Return Needs(text=True) from the method's `needs`, so that planning says this."
            )
        return self.text

    def _autocast(self) -> AbstractContextManager[Any]:
        if self.device.type == "meta":  # torch has no autocast there
            return nullcontext()
        return torch.autocast(self.device.type, HALF.get(self.precision), enabled=self.precision in HALF)


def load_backbone(
    weights: BackboneInfo, device: torch.device, precision: Precision, compiled: bool = False
) -> Backbone:
    key = (weights, device, precision, compiled and weights.image_blocks > 0)
    if (backbone := _loaded(*key)).spoiled:
        backbone.__dict__ = vars(_loaded.__wrapped__(*key))  # in place, as the cache cannot forget one entry
    return backbone


@lru_cache(maxsize=2)
def _loaded(weights: BackboneInfo, device: torch.device, precision: Precision, compiled: bool) -> Backbone:
    fetch(weights)
    backbone = Backbone(weights, device, precision)
    if compiled:
        backbone.image_tower.compile()
        backbone.compiled = True
    return backbone
