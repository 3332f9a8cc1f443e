from dataclasses import replace
from typing import cast

import torch
from torch import Tensor, nn

from raycl import Batch, ClassGaussians, Method, Needs, Predictor, Task, cosine
from raycl.blocks import Augmentation, Branch, Branches, TaskGaussians, by_epoch
from raycl.methods.families.adapters.tsa_mop.mixture import cross_entropy
from raycl.methods.families.adapters.tsa_mop.settings import TEMPLATES, TsaSettings


class Tsa(Method, name="tsa"):
    """Task-specific adapters alone: Stage I of `tsa_mop`. Each class is scored by its own task's branch.

    An ablation of arXiv:2512.09441. A class that several domains brought takes its highest score among their branches.
    """

    version = 2
    Settings = TsaSettings
    space = {"lr": {"low": 1e-4, "high": 1e-2, "log": True}, "bottleneck": {"choices": [16, 32, 64, 128]}}
    templates = TEMPLATES
    returning_classes = True
    loss_within_task = True

    settings: TsaSettings

    @classmethod
    def needs(cls, settings: TsaSettings) -> Needs:
        return Needs(features=False, images=True, image_blocks=1, text=True)

    @property
    def augmentation(self) -> Augmentation:
        usual = super().augmentation
        return replace(usual, crop=self.settings.crop) if usual.crop else usual

    def labels_of(self, index: int) -> list[int]:
        """The classes that a branch was trained on."""
        labels = cast(TaskGaussians, self.gaussians.tasks[index]).label_K
        return list(self.tasks[index]) if labels is None else labels.tolist()

    def setup(self) -> None:
        self.branches = Branches(self.backbone)
        self.gaussians = ClassGaussians()

    def grow(self) -> None:
        settings = self.settings
        self.branches.append(
            Branch(self.backbone.image_tower, settings.bottleneck, settings.placement, settings.dropout)
        )
        self.gaussians.grow()

    def learn(self, task: Task, head: nn.Module | None = None) -> None:
        """Train the newest branch, and fit its classes' Gaussians. A `head` follows the tower and trains with it."""
        settings, branch, head = self.settings, self.branches[-1], head or nn.Identity()
        text_KD = self.text_features([self.concepts[label] for label in task.present])
        present_K = torch.tensor(task.present).to(text_KD.device)

        def loss(batch: Batch) -> dict[str, Tensor]:
            logits_BK = self.cosine_logits(head(self.branches.encode(batch, task.index)), text_KD)
            return {"adapters": cross_entropy(logits_BK, torch.searchsorted(present_K, batch.labels), settings)}

        self.fit(
            task,
            loss,
            torch.optim.AdamW(
                [*branch.parameters(), *head.parameters()], settings.lr, weight_decay=settings.weight_decay, fused=True
            ),
            schedule=by_epoch(cosine()),
        )
        branch.eval()
        features_ND = task.train.map(lambda batch: self.branches.encode(batch, task.index))
        self.gaussians.update(task, features_ND)

    def predictor(self) -> Predictor:
        text_CD = self.text_features()
        labels = [text_CD.new_tensor(self.labels_of(index), dtype=torch.long) for index in range(len(self.tasks))]

        def predict(batch: Batch) -> Tensor:
            logits_BC = text_CD.new_full((len(batch), len(text_CD)), -torch.inf)
            for index, labels_K in enumerate(labels):
                logits_BK = self.cosine_logits(self.branches.finished_features(batch, index), text_CD[labels_K])
                logits_BC[:, labels_K] = logits_BC[:, labels_K].maximum(logits_BK)
            return logits_BC

        return predict

    def text_norms(self) -> float:
        return 1.0
