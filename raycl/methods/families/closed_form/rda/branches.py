from typing import cast

import torch
from pydantic import Field
from torch import Tensor

from raycl import Batch, Method, MethodSettings, Needs, Task
from raycl.methods.families.adapters.tsa_mop.settings import TEMPLATES, TsaSettings
from raycl.methods.families.adapters.tsa_mop.tsa import Tsa
from raycl.methods.families.closed_form.rda.gaussians import Densities, Gaussians
from raycl.methods.families.closed_form.rda.method import Rda, Scorer
from raycl.methods.families.closed_form.rda.settings import RdaSettings


class TsaRda(Rda, name="tsa_rda"):
    """`rda` over TSA's branches, in place of the mixture of projectors. raycl's own method.

    All classes have Gaussians in the first task's branch, which give each task's probability. A task's own branch
    divides that among its classes. It shares its first stage with `tsa_mop`, arXiv:2512.09441.
    """

    class Settings(TsaSettings, RdaSettings):
        own_branches: bool = Field(True, description="Without them the first branch alone predicts, in one pass.")

    prediction_settings = (*Rda.prediction_settings, "own_branches")
    templates = TEMPLATES
    returning_classes = False
    learns_online = None  # type: ignore[assignment]
    why_not = {"returning_classes": "It scores a class in the branch of the one task that brought it."}
    loss_within_task = True

    settings: Settings

    @classmethod
    def needs(cls, settings: Settings) -> Needs:
        return Tsa.needs(settings)

    @classmethod
    def first_stage(cls, settings: Settings) -> tuple[type[Method], MethodSettings]:
        return Tsa, settings.stage_one()

    @property
    def tsa(self) -> Tsa:
        return cast(Tsa, self.stage)

    def setup(self) -> None:
        super().setup()
        self.own_gaussians = Gaussians(self.backbone.width, self.settings.rank)

    def grow(self) -> None:
        super().grow()
        self.own_gaussians.grow(len(self.tasks[-1]))

    def features(self, batch: Batch) -> Tensor:
        return self.tsa.branches.finished_features(batch, 0)

    def learn(self, task: Task) -> None:
        branches, encode = sorted({0, task.index}), self.tsa.branches.encode
        features_NVD = task.train.map(lambda batch: torch.stack([encode(batch, index) for index in branches], dim=1))
        self.learn_features(features_NVD[:, 0], task.train.labels)
        self.own_gaussians.add(features_NVD[:, -1], task.train.labels)

    def scorer(self) -> Scorer:
        in_first = super().scorer()
        if not self.settings.own_branches:
            return in_first
        densities = Densities(self.own_gaussians, self.settings)

        def score(batch: Batch, features_BD: Tensor) -> tuple[Tensor, Tensor]:
            distance_BC, first_BC = in_first(batch, features_BD)
            by_branch = [
                densities.distances(self.tsa.branches.finished_features(batch, k) if k else features_BD, classes)
                for k, classes in enumerate(self.tasks)
            ]
            branch_BC = self.image_temperature(densities.log_densities(torch.cat(by_branch, dim=1)))
            sizes = [len(classes) for classes in self.tasks]
            parts = [
                first_BK.logsumexp(1, keepdim=True) + branch_BK.log_softmax(1)
                for first_BK, branch_BK in zip(first_BC.split(sizes, 1), branch_BC.split(sizes, 1), strict=True)
            ]
            return distance_BC, torch.cat(parts, dim=1)

        return score
