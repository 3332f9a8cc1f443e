"""B: batch, C: seen classes, D: feature width."""

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from raycl import Augment, Batch, Crop, Needs, Predictor, Task, TrainingSettings
from raycl.blocks import Branch, Branches
from raycl.methods.families.adapters.ease import fit_branch
from raycl.methods.shared import ClassMeans, update_means


class Aper(ClassMeans, name="aper"):
    """APER: adapters learn the first task alone. Then the nearest mean of the frozen and the adapted feature predicts.

    Zhou et al., Revisiting Class-Incremental Learning with Pre-Trained Models, IJCV 2024, which earlier versions call
    ADAM: its adapter variant, with LAMDA-PILOT's settings for CIFAR-100. Scores are multiplied by the backbone's logit
    scale, which changes no prediction.
    """

    class Settings(TrainingSettings):
        epochs: NonNegativeInt = Field(20, description="Passes over the first task. With none, it is `ncm`.")
        batch_size: PositiveInt = 48
        lr: PositiveFloat = 0.01
        augment: Augment = "crop"
        weight_decay: NonNegativeFloat = Field(5e-4, description="The weight decay of the adapters and their head.")
        bottleneck: PositiveInt = Field(64, description="The hidden width of an adapter.")

    space = {"lr": {"low": 1e-3, "high": 1e-1, "log": True}, "bottleneck": {"choices": [16, 32, 64, 128]}}
    crop = Crop(scale=(0.05, 1.0))
    predicts_while_learning = False
    loss_within_task = True
    descends_on_first_task_only = True

    settings: Settings

    @classmethod
    def needs(cls, settings: Settings) -> Needs:
        return Needs(augmented=False, images=True, image_blocks=1)

    def setup(self) -> None:
        super().setup()
        self.mean_CD = self.mean_CD.new_zeros(0, 2 * self.backbone.width)
        self.branches = Branches(self.backbone)
        self.branches.append(Branch(self.backbone.image_tower, self.settings.bottleneck, "mlp"))

    def joined(self, batch: Batch) -> Tensor:
        return torch.cat([batch.features, self.branches.finished_features(batch, 0)], dim=1)

    def learn(self, task: Task) -> None:
        if task.index == 0:
            fit_branch(self, self.branches, task)
        self.branches.eval()
        update_means(self.mean_CD, self.count_C, task.train.map(self.joined), task.train.labels)

    def predictor(self) -> Predictor:
        unit_CD = F.normalize(self.mean_CD, dim=-1)
        return lambda batch: self.cosine_logits(self.joined(batch), unit_CD)
