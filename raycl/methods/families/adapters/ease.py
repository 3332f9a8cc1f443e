"""B: batch, C: seen classes, K: one task's classes, T: tasks, D: feature width."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from raycl import Augment, Batch, Crop, Method, Needs, Predictor, Task, TrainingSettings, cosine
from raycl.blocks import Branch, Branches, by_epoch, momentum_sgd


def complete(prototype_CTD: Tensor, tasks: Sequence[range]) -> Tensor:
    """Synthesise each old class's prototype in the branches that came after it.

    It is a weighted mean of the prototypes measured there. A class weighs more the nearer it is to the old class in
    the old class's branch.
    """
    unit_CTD, whole_CTD = F.normalize(prototype_CTD, dim=-1), prototype_CTD.clone()
    for i, task in enumerate(tasks):
        classes = slice(task.start, task.stop)
        for j, later in enumerate(tasks[i + 1 :], i + 1):
            weights = (unit_CTD[classes, i] @ unit_CTD[later.start :, i].T).softmax(-1)
            whole_CTD[classes, j] = weights @ prototype_CTD[later.start :, j]
    return whole_CTD


def fit_branch(method: Method, branches: Branches, task: Task) -> None:
    """Train the newest branch on the task's classes, under a cosine head with a learned scale that is then dropped."""
    settings, backbone = method.settings, method.backbone
    head_KD = nn.Linear(backbone.width, len(task.classes), bias=False).to(backbone.device).weight
    scale = nn.Parameter(torch.ones((), device=backbone.device))

    def loss(batch: Batch) -> dict[str, Tensor]:
        unit_BD = F.normalize(branches.encode(batch, task.index), dim=-1)
        logits_BK = scale * unit_BD @ F.normalize(head_KD, dim=-1).T
        return {"cross_entropy": F.cross_entropy(logits_BK, batch.labels - task.classes.start)}

    method.fit(
        task,
        loss,
        momentum_sgd([*branches[-1].parameters(), head_KD, scale], settings.lr, settings.weight_decay),
        schedule=by_epoch(cosine()),
    )


class Ease(Method, name="ease"):
    """EASE: adapters for each task, and class prototypes in every task's subspace, synthesised where data is gone.

    Zhou et al., Expandable Subspace Ensemble for Pre-Trained Model-Based Class-Incremental Learning, CVPR 2024, with
    LAMDA-PILOT's settings for CIFAR-100. On CLIP, prototypes are of projected features. Scores are multiplied by the
    backbone's logit scale, which changes probabilities but no prediction.
    """

    class Settings(TrainingSettings):
        epochs: PositiveInt = 20
        batch_size: PositiveInt = 48
        lr: PositiveFloat = 0.025
        augment: Augment = "crop"
        weight_decay: NonNegativeFloat = Field(5e-4, description="The weight decay of the adapters and their head.")
        bottleneck: PositiveInt = Field(64, description="The hidden width of an adapter.")
        alpha: NonNegativeFloat = Field(0.1, description="α: the weight of the other tasks' branches, together.")

    version = 2
    space = {"lr": {"low": 1e-3, "high": 1e-1, "log": True}, "bottleneck": {"choices": [16, 32, 64, 128]}}
    crop = Crop(scale=(0.05, 1.0))
    predicts_while_learning = False
    loss_within_task = True
    why_not = {"returning_classes": "It scores a class in the branch of the one task that brought it."}

    settings: Settings
    prototype_CTD: Tensor
    """The measured prototypes. A class has zeros in the branches that came after it."""

    @classmethod
    def needs(cls, settings: Settings) -> Needs:
        return Needs(features=False, images=True, image_blocks=1)

    def setup(self) -> None:
        self.branches = Branches(self.backbone)
        self.register_buffer("prototype_CTD", torch.zeros(0, 0, self.backbone.width))

    def grow(self) -> None:
        self.branches.append(Branch(self.backbone.image_tower, self.settings.bottleneck, "mlp"))

    def learn(self, task: Task) -> None:
        fit_branch(self, self.branches, task)
        self.branches.eval()
        means = [features.mean(0) for features in task.train.per_class(task.train.map(self.subspaces), task.classes)]
        self.prototype_CTD = torch.cat([F.pad(self.prototype_CTD, (0, 0, 0, 1)), torch.stack(means)])

    def subspaces(self, batch: Batch) -> Tensor:
        return torch.stack([self.branches.finished_features(batch, index) for index in range(len(self.tasks))], dim=1)

    def predictor(self) -> Predictor:
        unit_CTD = F.normalize(complete(self.prototype_CTD, self.tasks), dim=-1)
        weight_CT = unit_CTD.new_full(unit_CTD.shape[:2], self.settings.alpha / max(len(self.tasks) - 1, 1))
        for index, task in enumerate(self.tasks):
            weight_CT[task.start : task.stop, index] = 1
        classifier = self.backbone.scale * (weight_CT[..., None] * unit_CTD).flatten(1)
        return lambda batch: F.normalize(self.subspaces(batch), dim=-1).flatten(1) @ classifier.T
