"""B: batch, C: classes, K: modes, W: the width of one layer, R: random features, M: the joined width."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from raycl import Batch, ClassText, Examples, Method, MethodSettings, Needs, Predictor, Task
from raycl.methods.families.closed_form.calibration import Temperature, held_out
from raycl.methods.families.closed_form.rda.method import seen_then_future
from raycl.methods.families.closed_form.strata.discriminant import Sums, solve
from raycl.methods.families.closed_form.strata.modes import Modes

SHARPNESS = 13.0
"""Turns scores into logits. On CLIP's validation data the best factor was 12 to 14, from 1 to 400 images a class."""
MODE_SHARPNESS = 3.0
"""A class's logit is a soft maximum over its modes' logits, at this inverse temperature."""
MODE_PRIOR = 40.0
"""A mode of this many examples lies half way between their mean and its class's."""
FREQUENCY = 1.5
"""The deviation of the random features' weights, for inputs of unit length."""
FEW_IMAGES = {"block": 1.2, "output": 0.3, "random": 3.6}
"""By kind of layer: what few images add to `shrinkage`, in units of the output's width / (images − classes)."""
OWN_VARIANCE = 0.7
"""A dimension's penalty follows its own variance by this share, and its layer's mean variance by the rest."""
CHUNK = 4096
"""Examples that are learned at once, so that memory does not grow with a task."""


class Strata(Method, name="strata"):
    """One discriminant over several layers of a frozen tower, pooled with the classes' names. raycl's own method.

    It takes no gradient step, and keeps a few means of each class and one covariance. Joining blocks' class tokens is
    from Ahrens et al., LayUP, arXiv:2312.08888, and random features from McDonnell et al., RanPAC, arXiv:2307.02251.
    """

    class Settings(MethodSettings):
        blocks: tuple[int, ...] = Field(
            (),
            description="The blocks whose class tokens are joined to the tower's output. On a ViT, planning fills in "
            "6 to 11 of twelve, or those at the same depths.",
        )
        unprojected: bool = Field(
            False, description="Whether the tower's output is taken before its projection. On a ViT, planning sets it."
        )
        random_features: NonNegativeInt = Field(
            2048, description="Cosines of random projections of the output. On a ViT, planning sets 0."
        )
        modes: PositiveInt = Field(12, description="The most clusters of a class. It gets one for each 20 images.")
        shrinkage: PositiveFloat = Field(
            0.003, description="The share that is added to each variance. Few images add more."
        )
        between: NonNegativeFloat = Field(0.03, description="The share of the class means' covariance in the metric.")
        text_images: NonNegativeFloat = Field(
            15.0, description="A class's name counts as much as this many of its images. 0 ignores the names."
        )

    space = {
        "shrinkage": {"low": 0.001, "high": 1.0, "log": True},
        "between": {"low": 0.01, "high": 1.0, "log": True},
        "text_images": {"low": 1.0, "high": 100.0, "log": True},
    }
    prediction_settings = tuple(space)
    returning_classes = True
    learns_online = "by_sums"
    predicts_while_learning = False

    settings: Settings
    frequency_WR: Tensor
    phase_R: Tensor

    @classmethod
    def defaults_for_tower(cls, image_blocks: int) -> dict[str, object]:
        blocks = sorted({image_blocks * twelfths // 12 for twelfths in range(6, 12)} - {0})
        return {"blocks": tuple(blocks), "unprojected": True, "random_features": 0} if image_blocks else {}

    @classmethod
    def needs(cls, settings: Settings) -> Needs:
        return Needs(unprojected=settings.unprojected, blocks=settings.blocks)

    def setup(self) -> None:
        settings, backbone = self.settings, self.backbone
        self.output_width = len(backbone.projection) if settings.unprojected else backbone.width
        self.layers = [("block", backbone.image_tower.width) for _ in settings.blocks] + [("output", self.output_width)]
        self.register_buffer("frequency_WR", FREQUENCY * torch.randn(self.output_width, settings.random_features))
        self.register_buffer("phase_R", 2 * math.pi * torch.rand(settings.random_features))
        self.layers += [("random", settings.random_features)] * bool(settings.random_features)
        self.sums = Sums(sum(width for _, width in self.layers))
        self.modes = Modes(settings.modes, self.sums.width)
        self.name_temperature = Temperature(1.0)

    def grow(self) -> None:
        self.sums.grow(len(self.tasks[-1]))
        self.modes.grow(len(self.tasks[-1]))

    def joined(self, examples: Batch | Examples) -> Tensor:
        """Each layer at unit length, then the random features."""
        tokens = examples.blocks.unbind(1) if self.settings.blocks else ()
        output_BW = examples.unprojected if self.settings.unprojected else examples.features
        units = [F.normalize(layer_BW, dim=-1) for layer_BW in (*tokens, output_BW)]
        if self.settings.random_features:
            units.append((units[-1] @ self.frequency_WR + self.phase_R).cos())
        return torch.cat(units, dim=1)

    def learn(self, task: Task) -> None:
        for start in range(0, len(task.train), CHUNK):
            chunk = task.train[start : start + CHUNK]
            self.sums.add(self.joined(chunk), chunk.labels)
        end = self.sums.width - self.settings.random_features
        for label in task.present:
            members = task.train[task.train.labels == label]
            self.modes.add(label, self.joined(members), compared=slice(end - self.output_width, end))
        if self.backbone.weights.has_text:  # names learn nothing from examples, so training examples can judge them
            judges = task.train[held_out(task.train.labels, share=1)]
            self.name_temperature.observe(self.cosine_logits(judges.features, self.text_features()), judges.labels)

    def penalty(self, variance_M: Tensor) -> Tensor:
        """Earlier blocks and random features say less for their noise, so few images shrink them more."""
        parts = []
        for (kind, _), variance_W in zip(
            self.layers, variance_M.split([width for _, width in self.layers]), strict=True
        ):
            share = self.settings.shrinkage + FEW_IMAGES[kind] * self.output_width / self.sums.freedom
            parts.append(share * torch.lerp(variance_W.mean(), variance_W, OWN_VARIANCE))
        return torch.cat(parts).clamp(min=1e-12)  # a single image has no variance at all

    def predictor(self) -> Predictor:
        prototype_CKM, exists_CK = self.modes.prototypes(self.sums.mean_CM, MODE_PRIOR)
        weight_MCK, centre_M = solve(self.sums, prototype_CKM, self.penalty, self.settings.between)
        weight_MK, log_share_CK = weight_MCK.flatten(1), (exists_CK / exists_CK.sum(1, keepdim=True)).log()
        text_images = self.settings.text_images if self.backbone.weights.has_text else 0
        text_CD = self.text_features() if text_images else None
        name_share_C = text_images / (text_images + self.sums.count_C)

        def predict(batch: Batch) -> Tensor:
            by_mode_BCK = SHARPNESS * ((self.joined(batch) - centre_M) @ weight_MK).unflatten(1, exists_CK.shape)
            logits_BC = (MODE_SHARPNESS * by_mode_BCK + log_share_CK).logsumexp(2) / MODE_SHARPNESS
            if text_CD is None:
                return logits_BC
            named_BC = self.name_temperature(self.cosine_logits(batch.features, text_CD)).log_softmax(1)
            # The names get the images' logsumexp, which is the novelty score and low for an image of no class.
            return torch.lerp(logits_BC, named_BC + logits_BC.logsumexp(1, keepdim=True), name_share_C)

        return predict

    def by_name(self, concepts: Sequence[ClassText]) -> Predictor | None:
        if not self.backbone.weights.has_text:
            return None
        text_CD = self.text_features(concepts)
        return lambda batch: self.cosine_logits(batch.features, text_CD)

    def among_all(self, future: Sequence[ClassText]) -> Predictor | None:
        return seen_then_future(self, future)
