"""BOFA. Shapes: N: examples, B: batch, C: seen classes, D: joint width, W: the image tower's own width, R: rank."""

import math
from collections.abc import Callable
from typing import Literal

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from raycl import Batch, Method, Needs, Predictor, Task, TrainingSettings, cosine
from raycl.blocks import by_epoch, momentum_sgd
from raycl.methods.families.heads.discriminant import Discriminant

LOW_RANK_DECAY = 1e-3


class Bofa(Method, name="bofa"):
    """BOFA: the image projection alone learns, and keeps of each task only the change that earlier tasks hardly feel.

    Li et al., Bridge-Layer Orthogonal Low-Rank Fusion for CLIP-Based Class-Incremental Learning, AAAI 2026, as C3Box
    has it. That code searches λ as the text's share of a prototype and then uses it as the image's, and runs the
    second stage after its rate has fallen to zero. Here λ keeps its meaning, and that stage has its stated rate. The
    per-task heads, which its evaluation ignores, are left out. Scores are multiplied by ten.
    """

    class Settings(TrainingSettings):
        epochs: PositiveInt = Field(15, description="Passes of the first stage, which trains the whole projection.")
        batch_size: PositiveInt = 128
        lr: PositiveFloat = Field(0.05, description="The first stage's learning rate at its peak.")
        augment: Literal["none"] = Field("none", description="It learns from plain images.")
        weight_decay: NonNegativeFloat = Field(0.05, description="The first stage's weight decay.")
        rank: PositiveInt = Field(64, description="The directions that a later task may change.")
        low_rank_epochs: NonNegativeInt = Field(
            2, description="Passes of the second stage, which task 1 does not have."
        )
        low_rank_lr: PositiveFloat = Field(1e-3, description="The second stage's learning rate.")
        text_share: float | None = Field(
            None, ge=0, le=1, description="λ: the text's share of a prototype. By default, the best on task 1's images."
        )
        gaussian_share: float = Field(0.1, ge=0, le=1, description="The Gaussian head's share of the score.")

    version = 2
    space = {
        "lr": {"low": 5e-3, "high": 0.2, "log": True},
        "rank": {"choices": [16, 64, 256]},
        "gaussian_share": {"low": 1e-3, "high": 0.3, "log": True},
    }
    predicts_while_learning = False
    why_not = {"returning_classes": "It keeps one mean for each class, from the one task that brought it."}

    settings: Settings
    mean_CW: Tensor
    moments_WW: Tensor
    """The sum of each task's second moment."""
    fused_WD: Tensor
    """The mean of each task's projection."""
    text_share: Tensor

    @classmethod
    def needs(cls, settings: Settings) -> Needs:
        return Needs(text=True, unprojected=True)

    def setup(self) -> None:
        original_WD = self.backbone.projection
        self.projection_WD = nn.Parameter(original_WD.clone())
        self.discriminant = Discriminant(width := len(original_WD))
        self.register_buffer("mean_CW", torch.zeros(0, width))
        self.register_buffer("moments_WW", torch.zeros(width, width, dtype=torch.float64))
        self.register_buffer("fused_WD", torch.zeros_like(original_WD))
        self.register_buffer("text_share", torch.tensor(self.settings.text_share or 0.0))

    def prototypes(self, text_CD: Tensor, text_share: Tensor) -> Tensor:
        return torch.lerp(F.normalize(self.mean_CW @ self.backbone.projection, dim=-1), text_CD, text_share)

    def learn(self, task: Task) -> None:
        settings, features_NW, original_WD = self.settings, task.train.unprojected, self.backbone.projection
        means = [members.mean(0) for members in task.train.per_class(features_NW, task.classes)]
        self.mean_CW = torch.cat([self.mean_CW, torch.stack(means)])
        text_CD = torch.stack([self.backbone.embed_prompts(concept.prompts)[0] for concept in self.concepts])
        if task.index == 0 and settings.text_share is None:
            features_ND, labels_N = features_NW @ original_WD, task.train.labels.to(text_CD.device)
            shares = torch.linspace(0, 1, 21, device=text_CD.device)
            hits = [((features_ND @ self.prototypes(text_CD, share).T).argmax(1) == labels_N).sum() for share in shares]
            self.text_share = shares[torch.stack(hits).argmax()].clone()
        prototype_CD = math.log(self.backbone.scale) * self.prototypes(text_CD, self.text_share)

        def loss_of(projection: Callable[[], Tensor]) -> Callable[[Batch], dict[str, Tensor]]:
            def loss(batch: Batch) -> dict[str, Tensor]:
                logits_BC = F.normalize(batch.unprojected @ projection(), dim=-1) @ prototype_CD.T
                return {"cross_entropy": F.cross_entropy(logits_BC, batch.labels)}

            return loss

        self.fit(
            task,
            loss_of(lambda: self.projection_WD),
            momentum_sgd([self.projection_WD], settings.lr, settings.weight_decay),
            schedule=by_epoch(cosine()),
        )
        learned_WD: Tensor = self.projection_WD
        if task.index:
            safe_WR = torch.linalg.eigh(self.moments_WW).eigenvectors[:, : settings.rank].float()
            change_RD = nn.Parameter(safe_WR.T @ (self.projection_WD - original_WD))
            self.fit(
                task,
                loss_of(lambda: original_WD + safe_WR @ change_RD),
                momentum_sgd([change_RD], settings.low_rank_lr, LOW_RANK_DECAY),
                epochs=settings.low_rank_epochs,
            )
            learned_WD = original_WD + safe_WR @ change_RD
        self.fused_WD = torch.lerp(self.fused_WD, learned_WD, 1 / len(self.tasks))
        self.moments_WW += features_NW.double().T @ features_NW.double() / max(len(features_NW) - 1, 1)
        self.discriminant.update(task, features_NW)

    def predictor(self) -> Predictor:
        prototype_CD, head = self.prototypes(self.text_features(), self.text_share), self.discriminant.linear()

        def predict(batch: Batch) -> Tensor:
            cosine_BC = F.normalize(batch.unprojected @ self.fused_WD, dim=-1) @ prototype_CD.T
            gaussian_BC = F.linear(F.normalize(batch.unprojected, dim=-1), *head)
            return 10 * torch.lerp(cosine_BC, gaussian_BC, self.settings.gaussian_share)

        return predict
