from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor

from raycl import BackboneInfo, Batch, ClassText, InputError, Method, MethodSettings, Needs, Predictor, Task
from raycl.methods.families.adapters.tsa_mop.mixture import Mixture
from raycl.methods.families.adapters.tsa_mop.mop import Mop
from raycl.methods.families.adapters.tsa_mop.parallel import encode_in_parallel
from raycl.methods.families.adapters.tsa_mop.settings import TEMPLATES, TsaMopSettings
from raycl.methods.families.adapters.tsa_mop.tsa import Tsa


def certainty(logits: Tensor, rule: str) -> Tensor:
    """How sure a branch is of its prediction. Classes are the last axis."""
    if rule == "energy":
        return logits.logsumexp(-1)
    # In double precision: at a logit scale of 100, single precision rounds sure branches to a tie.
    log_p = logits.double().log_softmax(-1)
    return log_p.amax(-1) if rule == "max" else (log_p.exp() * log_p).sum(-1)


class TsaMop(Method, name="tsa_mop"):
    """TSA+MoP: adapters for each task, one mixture of projectors over them, and the surest branch predicts.

    Representation Calibration and Uncertainty Guidance for Class-Incremental Learning based on Vision Language
    Model, arXiv:2512.09441. It keeps no images. What only the authors' code does is behind three switches.
    The mixture is left out until it has been trained. `branches` is raycl's own.
    """

    version = 3
    Settings = TsaMopSettings
    space = Mop.space
    templates = TEMPLATES
    returning_classes = True
    loss_within_task = True

    settings: TsaMopSettings

    @classmethod
    def needs(cls, settings: TsaMopSettings) -> Needs:
        routed = settings.branches is not None
        return Needs(features=routed, augmented=False, images=settings.mop_in_stage_one, image_blocks=1, text=True)

    @classmethod
    def inner_methods(cls, settings: TsaMopSettings) -> list[type[Method]]:
        return [method for method, used in ((Tsa, settings.mop_in_stage_one), (Mop, settings.branches)) if used]

    @classmethod
    def check(cls, settings: TsaMopSettings, weights: BackboneInfo, task_sizes: Sequence[int]) -> None:
        super().check(settings, weights, task_sizes)
        if settings.branches and 0 in task_sizes:
            raise InputError(
                "it picks branches by an image's class, which says nothing of its domain. Remove it.", "branches"
            )
        if settings.branches and settings.parallel_branches:
            raise InputError("it runs every branch, and `branches` only some. Remove one.", "parallel_branches")

    @classmethod
    def first_stage(cls, settings: TsaMopSettings) -> tuple[type[Method], MethodSettings] | None:
        return None if settings.mop_in_stage_one else (Tsa, settings.stage_one())

    @property
    def tsa(self) -> Tsa:
        return cast(Tsa, self.stage or self.own_stage)

    def setup(self) -> None:
        settings = self.settings
        self.mixture = Mixture(self.backbone.width, settings.stage_two())
        self.own_stage = None if self.stage else Tsa(settings.stage_one(), self.backbone, self.planned_tasks)
        self.router = Mop(settings.stage_two(), self.backbone, self.planned_tasks) if settings.branches else None

    def grow(self) -> None:
        self.mixture.untrained = len(self.tasks) == 1 and not self.own_stage
        for part in filter(None, (self.own_stage, self.router)):
            part.add_task(self.concepts[self.tasks[-1].start :])

    def learn(self, task: Task) -> None:
        if self.own_stage:
            self.own_stage.learn(task, head=self.mixture)
        self.mixture.calibrate(task, self.tsa.gaussians, self)
        if self.router:
            self.router.learn(task)

    def predictor(self) -> Predictor:
        return self.by_name(self.concepts)

    def by_name(self, concepts: Sequence[ClassText]) -> Predictor:
        text_CD = self.text_features(concepts)
        route = self.router.predictor() if self.router else None

        def predict(batch: Batch) -> Tensor:
            # With a memo only the newest branch runs, which is faster than all in parallel.
            if self.settings.parallel_branches and batch.pool.memo is None and not batch.same_path:
                logits_BTC = self.cosine_logits(self.mixture(encode_in_parallel(self.tsa.branches, batch)), text_CD)
                return logits_BTC[torch.arange(len(batch)), certainty(logits_BTC, self.settings.selection).argmax(1)]
            asked_BT = (
                self.shortlist(route(batch)) if route else torch.ones(len(batch), len(self.tasks), dtype=torch.bool)
            )
            logits_BTC = text_CD.new_zeros(*asked_BT.shape, len(text_CD))
            for branch, asked_B in enumerate(asked_BT.T):
                if batch.same_path:
                    features_BD = self.tsa.branches.finished_features(batch, branch)
                    logits_BTC[:, branch] = self.cosine_logits(self.mixture(features_BD), text_CD)
                elif len(rows := asked_B.nonzero()[:, 0]):
                    features_BD = self.tsa.branches.finished_features(batch if asked_B.all() else batch[rows], branch)
                    logits_BTC[rows, branch] = self.cosine_logits(self.mixture(features_BD), text_CD)
            sure_BT = certainty(logits_BTC, self.settings.selection).masked_fill(
                ~asked_BT.to(text_CD.device), -torch.inf
            )
            return logits_BTC[torch.arange(len(batch)), sure_BT.argmax(1)]

        return predict

    def among_all(self, future: Sequence[ClassText]) -> Predictor:
        return self.by_name([*self.concepts, *future])

    def text_norms(self) -> float:
        return 1.0

    def shortlist(self, logits_BC: Tensor) -> Tensor:
        """For each image, which tasks are among the `branches` likeliest."""
        mass_BT = torch.stack([logits_BC[:, task.start : task.stop].logsumexp(1) for task in self.tasks], dim=1).cpu()
        top = mass_BT.topk(min(self.settings.branches or len(self.tasks), len(self.tasks))).indices
        return torch.zeros_like(mass_BT, dtype=torch.bool).scatter(1, top, True)
