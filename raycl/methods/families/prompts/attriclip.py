"""AttriCLIP. Shapes: P: prompts in the pool, K: prompts that an image selects, U: distinct selections."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import Any, Self

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator
from torch import Tensor, nn

from raycl import Backbone, Batch, MethodSettings, Task
from raycl.methods.families.prompts.alone import Prompted
from raycl.methods.shared import LONGEST_PROMPT, DescentSettings, SoftPrompts, Texts, descend

SELECTIONS_A_PASS = 16


class AttriClipOptions(MethodSettings):
    pool_size: int = Field(10, ge=2, description="Prompts in the pool, each with a key.")
    top_k: PositiveInt = Field(3, description="Prompts that an image selects.")
    prompt_length: PositiveInt = Field(12, description="Learned tokens in a prompt.")
    key_weight: NonNegativeFloat = Field(0.7, description="The weight of the pull on keys towards their images.")
    diversity_weight: NonNegativeFloat = Field(0.3, description="The weight of the loss that keeps prompts apart.")

    @model_validator(mode="after")
    def _selection_fits(self) -> Self:
        if self.top_k > self.pool_size:
            raise ValueError(f"top_k is {self.top_k}, and the pool has {self.pool_size} prompts. Lower top_k.")
        if self.top_k * self.prompt_length > LONGEST_PROMPT:
            raise ValueError(
                f"top_k × prompt_length is {self.top_k * self.prompt_length} tokens, which leaves too few for a "
                f"class's name. Keep it to {LONGEST_PROMPT}."
            )
        return self


class AttriClipPrompts(SoftPrompts):
    """Each image joins the prompts whose keys match it best."""

    conditional = True

    def __init__(self, settings: Any, backbone: Backbone) -> None:
        super().__init__(settings, backbone)
        size, length = settings.pool_size, settings.prompt_length
        self.keys_PD = nn.Parameter(0.02 * torch.randn(size, backbone.width))
        self.pool_PLW = nn.Parameter(0.02 * torch.randn(size, length, backbone.text_tower.width))
        self._nameless_1L = self.tokenize([f"{self.prefix}."])

    @classmethod
    def prefix_for(cls, settings: Any) -> str:
        return " ".join("x" * (settings.top_k * settings.prompt_length))

    def select(self, image_BD: Tensor) -> Tensor:
        """The indices of each image's prompts, best first, of shape (B, K)."""
        return (image_BD @ self.keys_PD.T).topk(self.settings.top_k).indices

    def texts(self, prepared: Tensor) -> Texts:
        known: dict[tuple[int, ...], Tensor] = {}

        def texts(image_BD: Tensor) -> Tensor:
            if torch.compiler.is_compiling():  # an ONNX graph cannot look a selection up
                return self._encode_selections(prepared, self.select(image_BD))
            # The host waits for the device here, to spare the text tower every repeated selection.
            selections = list(map(tuple, self.select(image_BD).tolist()))
            if missing := sorted(set(selections) - set(known)):
                parts = torch.tensor(missing, device=prepared.device).split(SELECTIONS_A_PASS)
                encoded = chain.from_iterable(self._encode_selections(prepared, part) for part in parts)
                known.update(zip(missing, encoded, strict=True))
            return torch.stack([known[selection] for selection in selections])

        return texts

    def _encode_selections(self, tokens_CL: Tensor, selections_UK: Tensor) -> Tensor:
        return F.normalize(self.encode(tokens_CL, self.pool_PLW[selections_UK].flatten(1, 2)), dim=-1)

    def penalties(self, image_BD: Tensor) -> dict[str, Tensor]:
        match_BK = (image_BD @ F.normalize(self.keys_PD, dim=-1).T).gather(1, self.select(image_BD))
        alone_PD = F.normalize(self.encode(self._nameless_1L, self.pool_PLW)[:, 0], dim=-1)
        overlap = (alone_PD @ alone_PD.T).abs().triu(1).sum() / math.comb(len(alone_PD), 2)
        return {
            "key": self.settings.key_weight * (1 - match_BK.mean()),
            "diversity": self.settings.diversity_weight * overlap,
        }


class AttriClipSettings(AttriClipOptions, DescentSettings):
    epochs: PositiveInt = 10
    batch_size: PositiveInt = 16
    lr: PositiveFloat = 8e-4
    warmup_epochs: NonNegativeFloat = Field(0.0, description="The length of the rate's linear rise.")


class AttriClip(Prompted, name="attriclip"):
    """AttriCLIP: each image picks text prompts from a shared pool. No exemplars, and nothing grows.

    Wang et al., AttriCLIP: A Non-Incremental Learner for Incremental Knowledge Learning, CVPR 2023, with the
    settings of the authors' code. Images that select the same prompts share one pass of the text tower.
    """

    Settings = AttriClipSettings
    Learner = AttriClipPrompts
    learns_online = "by_descent"
    loss_within_task = True
    space = {
        "lr": {"low": 1e-4, "high": 1e-1, "log": True},
        "key_weight": {"choices": [0.1, 0.3, 0.7, 1.0]},
        "diversity_weight": {"choices": [0.1, 0.3, 0.7, 1.0]},
    }

    def learn(self, task: Task) -> None:
        def loss(batch: Batch) -> dict[str, Tensor]:
            return self.loss(batch, task.present if task.online else range(task.present[0], task.seen))

        descend(self, task, task.train, loss, self.parameters())

    def loss(self, batch: Batch, among: Sequence[int]) -> dict[str, Tensor]:
        """Cross-entropy is over the classes `among`, which are in order."""
        image_BD = self.prompts.image(batch)
        labels = torch.tensor(among).to(image_BD.device, non_blocking=True)
        logits, places_B = self.logits(image_BD, self.prepared[labels]), torch.searchsorted(labels, batch.labels)
        return {"cross_entropy": F.cross_entropy(logits, places_B), **self.prompts.penalties(image_BD)}
