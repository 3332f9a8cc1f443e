"""Prompt learners: the source of a method's image and text features, frozen or with learned tokens."""

import logging
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from raycl.backbone.model import Backbone
from raycl.backbone.spec import BackboneInfo
from raycl.backbone.tower import Edit
from raycl.errors import InputError, some
from raycl.learning.examples import Batch
from raycl.methods.base import ClassText, Needs

log = logging.getLogger(__name__)

Texts = Callable[[Tensor], Tensor]
"""From unit image features, the classes' unit text features, of shape (G, C, D)."""

LONGEST_PROMPT = 48
"""The most learned tokens in a text, on any backbone."""
NAME_TOKENS = 8
"""The positions that learned tokens must leave free, for the start token, a class's name, a stop and the end token."""


def products(image_BD: Tensor, text_GCD: Tensor) -> Tensor:
    """⟨image, text⟩, of shape (B, C). Further leading dimensions of the text are kept."""
    return torch.einsum("bd,...bcd->...bc", image_BD, text_GCD)


class Prompts(nn.Module):
    """The hand-written prompts on the frozen towers. Subclasses learn theirs."""

    conditional: ClassVar[bool] = False
    """Whether each image has text features of its own."""

    def __init__(self, settings: Any, backbone: Backbone) -> None:
        super().__init__()
        self.settings, self.backbone = settings, backbone

    @classmethod
    def needs(cls, settings: Any) -> Needs:
        return Needs(text=True)

    @classmethod
    def check(cls, settings: Any, backbone: BackboneInfo) -> None:
        """Raise an InputError if the prompts do not fit the text tower."""

    def image(self, batch: Batch) -> Tensor:
        """Unit features."""
        return F.normalize(batch.features, dim=-1)

    def prepare(self, concepts: Sequence[ClassText]) -> Tensor:
        """What `texts` reads and training never changes, with a row for each class."""
        means = [self.backbone.embed_prompts(concept.prompts).mean(0) for concept in concepts]
        return F.normalize(torch.stack(means), dim=-1)

    def texts(self, prepared: Tensor) -> Texts:
        """Valid until the next update. Whatever several images share is encoded once."""
        return lambda _: prepared[None]

    def shared_texts(self, prepared: Tensor) -> Tensor:
        """The text features, of shape (C, D), of a learner that is not `conditional`."""
        return self.texts(prepared)(prepared.new_zeros(0, self.backbone.width))[0]

    def penalties(self, image_BD: Tensor) -> dict[str, Tensor]:
        """The learner's own terms of the loss."""
        return {}


class SoftPrompts(Prompts):
    """Learned embeddings take the place of the first words of `prefix`, which comes before a class's name."""

    def __init__(self, settings: Any, backbone: Backbone) -> None:
        super().__init__(settings, backbone)
        self.prefix = self.prefix_for(settings)

    @classmethod
    def prefix_for(cls, settings: Any) -> str:
        """Words of one token each."""
        raise NotImplementedError

    @classmethod
    def needs(cls, settings: Any) -> Needs:
        return Needs(text_blocks=1, text=True, through_text=True)

    @classmethod
    def check(cls, settings: Any, backbone: BackboneInfo) -> None:
        length, room = len(cls.prefix_for(settings).split()), backbone.context_length - NAME_TOKENS
        if length > room:
            raise InputError(
                f"{length} tokens come before a class's name, and the text tower of {backbone.label} reads only "
                f"{backbone.context_length} in all. Lower prompt_length, so that {room} or fewer do.",
                "params",
            )

    def prepare(self, concepts: Sequence[ClassText]) -> Tensor:
        names = [concept.name for concept in concepts]
        tokens_CL = self.backbone.tokenize([f"{self.prefix} {name}." for name in names])
        if tokens_CL.shape[1] == self.backbone.weights.context_length:
            # A text that was cut has the same tokens whatever its last word is.
            other_CL = self.backbone.tokenize([f"{self.prefix} {name} x" for name in names])
            if cut := [name for name, one, other in zip(names, tokens_CL, other_CL, strict=True) if one.equal(other)]:
                if len(tokens_CL.unique(dim=0)) < len({name.casefold() for name in names}):
                    raise InputError(
                        f"after the learned tokens, {some(cut)} are cut so short that some are the same. Lower "
                        "prompt_length, or shorten the names."
                    )
                log.warning("After the learned tokens, these names are cut short: %s. Lower prompt_length.", some(cut))
        return tokens_CL.to(self.backbone.device)

    def tokenize(self, texts: Sequence[str]) -> Tensor:
        return self.backbone.tokenize(texts).to(self.backbone.device)

    @cached_property
    def start(self) -> int:
        """The position of a text's first word: after the start token, if the tokenizer has one."""
        one, other = self.backbone.tokenize(["a", "the"])
        return int((one != other).nonzero()[0])

    def encode(self, tokens_CL: Tensor, prompts_GLW: Tensor, edits: Sequence[Edit] = ()) -> Tensor:
        """Unnormalised features of every text with each prompt, of shape (G, C, D)."""
        start_GSW = self.backbone.embed_tokens(tokens_CL[0, : self.start]).expand(len(prompts_GLW), -1, -1)
        return self.backbone.encode_opened(tokens_CL, torch.cat([start_GSW, prompts_GLW], dim=1), edits)
