import copy
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn

from raycl import Backbone, Batch, Edit, MethodSettings, Needs
from raycl.methods.families.prompts.alone import Rehearsed
from raycl.methods.shared import RehearsalSettings, SoftPrompts, Texts


class MaPLeOptions(MethodSettings):
    prompt_length: int = Field(2, ge=1, le=4, description="Learned tokens a block. The first start as `a photo of a`.")
    prompt_depth: PositiveInt | None = Field(
        None, description="Prompted blocks. By default three quarters of the shallower tower: 9 in ViT-B/16."
    )


class MaPLePrompts(SoftPrompts):
    """A text prompt for each early block, and a linear map from it to that block's image prompt."""

    @classmethod
    def prefix_for(cls, settings: Any) -> str:
        return "a photo of a"

    @classmethod
    def needs(cls, settings: Any) -> Needs:
        depth = settings.prompt_depth or 1
        return Needs(features=False, images=True, image_blocks=depth, text_blocks=depth, text=True, through_text=True)

    def __init__(self, settings: Any, backbone: Backbone) -> None:
        super().__init__(settings, backbone)
        text, image = backbone.text_tower, backbone.image_tower
        depth = settings.prompt_depth or max(1, 3 * min(text.depth, image.depth) // 4)
        words_LW = backbone.embed_tokens(self.tokenize([self.prefix]))[0, self.start :][: settings.prompt_length]
        deeper = [0.02 * torch.randn(words_LW.shape) for _ in range(depth - 1)]
        self.by_block = nn.ParameterList([words_LW.detach().clone(), *deeper])
        first, later = nn.Linear(text.width, image.width), nn.Linear(text.width, image.width)
        self.couplings = nn.ModuleList([first, *(copy.deepcopy(later) for _ in deeper)])

    def image(self, batch: Batch) -> Tensor:
        first, *deeper = (couple(prompt) for couple, prompt in zip(self.couplings, self.by_block, strict=True))
        edits = [
            Edit("embedding", 0, partial(_append, first, None)),
            *(Edit("input", block, partial(_append, prompt, -len(prompt))) for block, prompt in enumerate(deeper, 1)),
        ]
        return F.normalize(self.backbone.encode_images(batch.images, edits), dim=-1)

    def texts(self, prepared: Tensor) -> Texts:
        first, *deeper = self.by_block
        edits = [Edit("input", block, partial(self.overwrite, prompt)) for block, prompt in enumerate(deeper, 1)]
        text_GCD = F.normalize(self.encode(prepared, first[None], edits), dim=-1)
        return lambda _: text_GCD

    def overwrite(self, prompt_LW: Tensor, stream_NLW: Tensor) -> Tensor:
        prompt = prompt_LW.to(stream_NLW.dtype).expand(len(stream_NLW), -1, -1)
        return torch.cat([stream_NLW[:, : self.start], prompt, stream_NLW[:, self.start + len(prompt_LW) :]], dim=1)


def _append(prompt_LW: Tensor, keep: int | None, stream_BLW: Tensor) -> Tensor:
    return torch.cat([stream_BLW[:, :keep], prompt_LW.to(stream_BLW.dtype).expand(len(stream_BLW), -1, -1)], dim=1)


class MaPLeSettings(MaPLeOptions, RehearsalSettings):
    warmup_epochs: NonNegativeFloat = Field(0.0, description="The length of the rate's linear rise.")


class MaPLe(Rehearsed, name="maple"):
    """MaPLe: coupled prompts in the early blocks of both towers, trained with exemplars.

    Khattak et al., MaPLe: Multi-modal Prompt Learning, CVPR 2023. The source is few-shot; this follows the CLAP
    paper's recipe, with replay and consolidation, which that paper leaves open for its MaPLe row. Herding reads
    the prompted image features.
    """

    Settings = MaPLeSettings
    Learner = MaPLePrompts
    space = {"lr": {"low": 1e-4, "high": 1e-1, "log": True}, "prompt_length": {"choices": [2, 4]}}
