"""RAPF. Shapes: B: batch, C: seen classes, D: joint width, P: hard pairs, O: their old classes, N: draws of a class."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn

from raycl import (
    Augment,
    Batch,
    ClassGaussians,
    ClassText,
    Examples,
    Method,
    Needs,
    Predictor,
    Task,
    TrainingSettings,
    drop_after,
)

MARGIN = 0.1
"""By how much an old class's features should be nearer to its own text than to the new class of a hard pair."""


def fuse(old_DD: Tensor, new_DD: Tensor, least: float) -> Tensor:
    """Keeps at least the share `least` of each change, in the old matrix's basis, and the largest changes whole."""
    basis_DD = torch.linalg.svd(old_DD.double()).U.float()
    change_DD = basis_DD.T @ (new_DD - old_DD)
    share_DD = (change_DD.abs() / change_DD.abs().max().clamp(min=1e-12) + least).clamp(max=1)
    return old_DD + basis_DD @ (share_DD * change_DD)


class Rapf(Method, name="rapf"):
    """RAPF: one linear layer, with replay from class Gaussians, a margin between classes of like names, and fusion.

    Huang et al., Class-Incremental Learning with CLIP: Adaptive Representation Adjustment and Parameter Fusion, ECCV
    2024, with its settings for CIFAR-100. The source fixes the old classes of an update by dataset. Here they are two,
    or as many as it takes to replay each in every epoch. Hard pairs with the same old class share its draws. The
    source's shrinkage of covariances, for ImageNet-R, is left out.
    """

    class Settings(TrainingSettings):
        epochs: PositiveInt = 15
        batch_size: PositiveInt = 100
        augment: Augment = "none"
        draws: PositiveInt = Field(20, description="Pseudo-features of each old class that an update replays.")
        pair_draws: PositiveInt = Field(40, description="Further pseudo-features for each hard pair.")
        threshold: NonNegativeFloat = Field(
            0.55, description="An old and a new class are a hard pair if their unit text features are nearer than this."
        )
        fusion: float = Field(0.6, ge=0, le=1, description="The least share of a task's change that is kept.")

    space = {
        "lr": {"low": 1e-4, "high": 1e-2, "log": True},
        "threshold": {"low": 0.3, "high": 0.8},
        "fusion": {"low": 0.3, "high": 0.9},
    }
    templates = ("a good photo of a {}.",)
    epochs_for_one_batch = 120
    why_not = {"returning_classes": "It sets new classes against old ones, and a returning class is both."}

    settings: Settings

    @classmethod
    def needs(cls, settings: Settings) -> Needs:
        return Needs(text=True)

    def setup(self) -> None:
        self.adapter = nn.Linear(self.backbone.width, self.backbone.width, bias=False)
        self.gaussians = ClassGaussians()

    def grow(self) -> None:
        self.gaussians.grow()

    def learn(self, task: Task) -> None:
        settings, old, text_CD = self.settings, task.classes.start, self.text_features()
        before_DD, device = self.adapter.weight.clone(), self.backbone.device
        per_epoch = math.ceil(len(task.train) / settings.batch_size)
        per_update, order = min(max(2, math.ceil(old / per_epoch)), old), torch.arange(old)

        old_P, new_P = (torch.cdist(text_CD[:old], text_CD[old:]) < settings.threshold).nonzero().T
        hard_O, owner_P = old_P.unique(return_inverse=True)
        hard = hard_O.tolist()

        def shuffle_old_classes(generator: torch.Generator) -> Examples:
            torch.randperm(old, generator=generator, out=order)
            return task.train

        def loss(batch: Batch) -> dict[str, Tensor]:
            cross_entropy = F.cross_entropy(self.cosine_logits(self.adapter(batch.features), text_CD), batch.labels)
            if not old:
                return {"cross_entropy": cross_entropy}
            generator = task.generator()
            replayed = order[(task.updates % per_epoch * per_update + torch.arange(per_update)) % old]
            features = self.gaussians.draw(replayed.tolist(), settings.draws, generator).flatten(0, 1)
            labels = replayed.repeat_interleave(settings.draws).to(device, non_blocking=True)
            replay = F.cross_entropy(self.cosine_logits(self.adapter(features), text_CD), labels)
            share = len(labels) / (len(labels) + batch.whole_size)
            terms = {"cross_entropy": (1 - share) * cross_entropy, "replay": share * replay}
            if hard:
                unit_OND = F.normalize(self.adapter(self.gaussians.draw(hard, settings.pair_draws, generator)), dim=-1)
                cosine_OCN = text_CD @ unit_OND.mT
                terms["margin"] = (MARGIN + cosine_OCN[owner_P, old + new_P] - cosine_OCN[owner_P, old_P]).relu().mean()
            return terms

        self.fit(
            task,
            loss,
            torch.optim.Adam(self.adapter.parameters(), settings.lr, fused=True),
            data=shuffle_old_classes,
            schedule=drop_after(4 / 15, 10 / 15),
        )
        if old:
            self.adapter.weight.copy_(fuse(before_DD, self.adapter.weight, settings.fusion))
        self.gaussians.update(task, task.train.features)

    def predictor(self) -> Predictor:
        return self.by_name(self.concepts)

    def by_name(self, concepts: Sequence[ClassText]) -> Predictor:
        text_CD = self.text_features(concepts)
        return lambda batch: self.cosine_logits(self.adapter(batch.features), text_CD)

    def adapted_texts(self) -> Tensor:
        return self.text_features()

    def text_norms(self) -> float:
        return 1.0
