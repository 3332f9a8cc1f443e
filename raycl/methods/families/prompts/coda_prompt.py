"""B: batch, N: prompted blocks, M: components, D: feature width, P: numbers in one block's prefix."""

import math

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn

from raycl import Augment, Batch, GrowingHead, Needs, Predictor, Task, TrainingSettings
from raycl.blocks import prefix_edits, quarter_cosine
from raycl.methods.families.prompts.visual_prompts import VisualPrompts


class Components(nn.Module):
    """Learned prompts, keys or attention vectors. Each task adds some rows for every prompted block."""

    def __init__(self, blocks: int, width: int) -> None:
        super().__init__()
        self.blocks, self.width = blocks, width
        self.tasks = nn.ParameterList()

    def forward(self) -> Tensor:
        return torch.cat(list(self.tasks), dim=1)

    def grow(self, count: int) -> None:
        """Add random unit rows, orthogonal to all before them or, once the space is full, to the latest."""
        rows = self().double().cpu() if self.tasks else torch.zeros(self.blocks, 0, self.width, dtype=torch.float64)
        for drawn in torch.randn(self.blocks, count, self.width, dtype=torch.float64).split(self.width, dim=1):
            q, r = torch.linalg.qr(torch.cat([rows, drawn], dim=1)[:, -self.width :].mT)
            gram_schmidt = q.mT * r.diagonal(dim1=1, dim2=2).sign()[..., None]
            rows = torch.cat([rows, gram_schmidt[:, -drawn.shape[1] :]], dim=1)
        self.tasks.append(rows[:, -count:].float().contiguous())

    def overlap(self) -> Tensor:
        """The mean of (ZZᵀ − I)², summed over blocks."""
        rows = self()
        return (rows @ rows.mT - torch.eye(rows.shape[1], device=rows.device)).square().mean((1, 2)).sum()


class CodaPrompt(VisualPrompts, name="coda_prompt"):
    """CODA-Prompt: each image's prefixes are a weighted sum of components, of which each task adds and trains a few.

    Smith et al., CVPR 2023, with the settings of the authors' current code for CIFAR-100, which has no orthogonality
    penalty. On CLIP the query and the head's input are projected features. Tasks beyond those planned add as many
    components as any other.
    """

    class Settings(TrainingSettings):
        epochs: PositiveInt = 20
        batch_size: PositiveInt = 128
        augment: Augment = "crop"
        components: PositiveInt = Field(100, description="Divided among the tasks, which get at least one each.")
        prefix_length: PositiveInt = Field(4, description="Keys, and as many values, in a component.")
        blocks: PositiveInt | None = Field(
            None, description="The first blocks, which take prefixes. By default 5, or as many as there are."
        )
        orthogonality_weight: NonNegativeFloat = Field(0.0, description="The penalty on components that overlap.")

    version = 2
    space = {"lr": {"low": 1e-4, "high": 3e-2, "log": True}, "orthogonality_weight": {"choices": [0.0, 0.01, 0.1]}}

    settings: Settings

    @classmethod
    def needs(cls, settings: Settings) -> Needs:
        return Needs(images=True, image_blocks=settings.blocks or 1)

    def setup(self) -> None:
        tower, width = self.backbone.image_tower, self.backbone.width
        blocks = self.settings.blocks or min(5, tower.depth)
        self.prefix_shape = (2, self.settings.prefix_length, tower.width)
        self.prompts = Components(blocks, math.prod(self.prefix_shape))
        self.keys, self.attention = Components(blocks, width), Components(blocks, width)
        self.parts = (self.prompts, self.keys, self.attention)
        self.head = GrowingHead(width)

    def grow(self) -> None:
        for part in self.parts:
            part.grow(max(self.settings.components // self.planned_tasks, 1))
        super().grow()

    def learn(self, task: Task) -> None:
        self.descend(task, [part.tasks[-1] for part in self.parts], quarter_cosine)

    def prefixes(self, query_BD: Tensor) -> Tensor:
        """Σₘ cos(q ⊙ Aₘ, Kₘ) · Pₘ, for each block."""
        attended_BNMD = F.normalize(query_BD[:, None, None] * self.attention(), dim=-1)
        weight_BNM = torch.einsum("bnmd,nmd->bnm", attended_BNMD, F.normalize(self.keys(), dim=-1))
        return torch.einsum("bnm,nmp->bnp", weight_BNM, self.prompts()).unflatten(-1, self.prefix_shape)

    def encode(self, batch: Batch) -> Tensor:
        return self.backbone.encode_images(batch.images, prefix_edits(self.prefixes(batch.features)))

    def loss(self, batch: Batch, task: Task) -> dict[str, Tensor]:
        terms = {"cross_entropy": self.head.loss_within(task, self.encode(batch), batch.labels)}
        if self.settings.orthogonality_weight:
            overlap = torch.stack([part.overlap() for part in self.parts]).sum()
            terms["orthogonality"] = overlap * self.settings.orthogonality_weight
        return terms

    def predictor(self) -> Predictor:
        return lambda batch: self.head(self.encode(batch))
