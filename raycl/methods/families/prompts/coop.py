from typing import Any

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

from raycl import Backbone
from raycl.methods.families.prompts.alone import Rehearsed
from raycl.methods.shared import LONGEST_PROMPT, RehearsalSettings, SoftPrompts, Texts


class CoOpPrompts(SoftPrompts):
    """One context, which all classes and tasks share."""

    def __init__(self, settings: Any, backbone: Backbone) -> None:
        super().__init__(settings, backbone)
        self.context_LW = nn.Parameter(0.02 * torch.randn(settings.prompt_length, backbone.text_tower.width))
        self.adapter: nn.Module = nn.Identity()

    @classmethod
    def prefix_for(cls, settings: Any) -> str:
        return " ".join("x" * settings.prompt_length)

    def texts(self, prepared: Tensor) -> Texts:
        text_GCD = F.normalize(self.adapter(self.encode(prepared, self.context_LW[None])), dim=-1)
        return lambda _: text_GCD


class CoOpSettings(RehearsalSettings):
    prompt_length: int = Field(16, ge=1, le=LONGEST_PROMPT, description="Learned tokens before a class's name.")
    text_adapter: bool = Field(
        False, description="Pass text features through a linear layer. It and the context restart at every task."
    )


class CoOp(Rehearsed, name="coop"):
    """CoOp: a learned context in place of the hand-written prompt, trained with exemplars.

    Zhou, Yang, Loy and Liu, Learning to Prompt for Vision-Language Models, IJCV 2022. The source is few-shot;
    this follows the CLAP paper's recipe, with consolidation, which that paper leaves open for its CoOp row.
    `text_adapter` gives the CoOp + Adapter of that paper's motivating figure.
    """

    Settings = CoOpSettings
    Learner = CoOpPrompts
    space = {"lr": {"low": 1e-4, "high": 1e-1, "log": True}, "prompt_length": {"choices": [4, 8, 16]}}

    def grow(self) -> None:
        if self.settings.text_adapter:
            self.setup()
            self.prompts.adapter = adapter = nn.Linear(self.backbone.width, self.backbone.width)
            nn.init.xavier_uniform_(adapter.weight)
            nn.init.constant_(adapter.bias, 0.01)
        super().grow()
