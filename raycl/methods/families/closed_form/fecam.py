"""N: examples, B: batch, C: seen classes, K: one task's classes, D: feature width."""

from collections.abc import Sequence
from typing import Self, cast

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator
from torch import Tensor, nn

from raycl import Method, MethodSettings, Predictor, Task
from raycl.methods.families.closed_form.calibration import Temperature, held_out
from raycl.methods.families.closed_form.few_images import images_per_class
from raycl.methods.families.closed_form.lda import FEW_PER_CLASS, whitening_of


def correlation(unit_ND: Tensor, gamma_1: float, gamma_2: float) -> Tensor:
    """The shrunk covariance, divided by its deviations. It is the identity for examples without variance."""
    centred_ND, width = unit_ND - unit_ND.mean(0), unit_ND.shape[1]
    covariance_DD = centred_ND.T @ centred_ND / max(len(unit_ND) - 1, 1)
    identity_DD = torch.eye(width, dtype=unit_ND.dtype, device=unit_ND.device)
    if (diagonal := covariance_DD.trace() / width) < 1e-20:
        return identity_DD
    off_diagonal = (covariance_DD.sum() - covariance_DD.trace()) / max(width * (width - 1), 1)
    shrunk_DD = covariance_DD + gamma_1 * diagonal * identity_DD + gamma_2 * off_diagonal * (1 - identity_DD)
    deviation_D = shrunk_DD.diagonal().sqrt()
    return shrunk_DD / deviation_D / deviation_D[:, None]


class Ellipsoids(nn.Module):
    """One task's classes."""

    mean_KD: Tensor
    whitening_KDD: Tensor

    def fit(self, classes: list[Tensor], gamma_1: float, gamma_2: float) -> None:
        whitenings = [whitening_of(correlation(unit_ND.double(), gamma_1, gamma_2)).float() for unit_ND in classes]
        self.register_buffer("mean_KD", torch.stack([unit_ND.mean(0) for unit_ND in classes]))
        self.register_buffer("whitening_KDD", torch.stack(whitenings))

    def forward(self, unit_BD: Tensor) -> Tensor:
        pairs = zip(self.mean_KD, self.whitening_KDD, strict=True)
        return torch.stack([((unit_BD - mean_D) @ whiten_DD).square().sum(1) for mean_D, whiten_DD in pairs], dim=1)


class FeCam(Method, name="fecam"):
    """FeCAM: the class that is nearest by its own Mahalanobis distance, on normalised frozen features.

    Goswami et al., Exploiting the Heterogeneity of Class Distributions in Exemplar-Free Continual Learning, NeurIPS
    2023, in the form that its authors use for a pretrained ViT: without Tukey's transform. LAMDA-PILOT's method of
    this name differs. Each class is factorised once. Distances are no log-densities, so a temperature is fitted to
    held-out training images, which changes no prediction.
    """

    class Settings(MethodSettings):
        gamma_1: PositiveFloat = Field(
            1.0,
            description="γ₁: added to each variance, times their mean. "
            "With under 25 images a class the default is 2·width / (images a class − 1).",
        )
        gamma_2: NonNegativeFloat = Field(
            0.0, description="γ₂: added to each covariance, times their mean. At most γ₁."
        )

        @model_validator(mode="after")
        def _stays_positive_definite(self) -> Self:
            if self.gamma_2 > self.gamma_1:
                raise ValueError("with gamma_2 above gamma_1, a covariance may have negative variances. Lower it.")
            return self

    space = {"gamma_1": {"low": 0.1, "high": 30.0, "log": True}}
    why_not = dict.fromkeys(
        ("returning_classes", "learns_online"),
        "It keeps each class's normalised covariance, to which no images can be added.",
    )
    predicts_while_learning = False

    settings: Settings

    @classmethod
    def defaults_for_tasks(
        cls, settings: Settings, width: int, task_sizes: Sequence[int], task_examples: Sequence[int]
    ) -> dict[str, float]:
        per_class = images_per_class(task_sizes, task_examples)
        if per_class >= FEW_PER_CLASS or sum(task_examples) == sum(task_sizes):  # single images have no covariance
            return {}
        return {"gamma_1": max(round(2 * width / max(per_class - 1, 1), 2), settings.gamma_1)}

    def setup(self) -> None:
        self.ellipsoids, self.temperature = nn.ModuleList(), Temperature(50.0)

    def grow(self) -> None:
        self.ellipsoids.append(Ellipsoids())

    def learn(self, task: Task) -> None:
        unit_ND, labels_N = F.normalize(task.train.features, dim=-1), task.train.labels
        newest, gammas = cast(Ellipsoids, self.ellipsoids[-1]), (self.settings.gamma_1, self.settings.gamma_2)
        if (held_N := held_out(labels_N)).any():
            newest.fit(task.train[~held_N].per_class(unit_ND[~held_N], task.classes), *gammas)
            self.temperature.observe(-self.distances(unit_ND[held_N]), labels_N[held_N])
        newest.fit(task.train.per_class(unit_ND, task.classes), *gammas)

    def distances(self, unit_BD: Tensor) -> Tensor:
        return torch.cat([ellipsoids(unit_BD) for ellipsoids in self.ellipsoids], dim=1)

    def predictor(self) -> Predictor:
        return lambda batch: self.temperature(-self.distances(F.normalize(batch.features, dim=-1)))
