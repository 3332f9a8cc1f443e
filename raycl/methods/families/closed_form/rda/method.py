from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from raycl import Batch, ClassText, Method, Predictor, Task
from raycl.methods.families.closed_form.calibration import Temperature, held_out
from raycl.methods.families.closed_form.rda.gaussians import Densities, Gaussians
from raycl.methods.families.closed_form.rda.settings import DEFAULTS, RdaSettings

Scorer = Callable[[Batch, Tensor], tuple[Tensor, Tensor]]
"""From a batch and its features to each class's distance, and its calibrated logit without the names."""


def with_familiarity(logits_BC: Tensor, distance_BC: Tensor) -> Tensor:
    """The same softmax, with a logsumexp from −1, where all classes are equally far, to 0 at a class's mean."""
    return logits_BC.log_softmax(1) - (distance_BC.amin(1) / distance_BC.mean(1).clamp(min=1e-6))[:, None]


def seen_then_future(method: Method, future: Sequence[ClassText]) -> Predictor | None:
    """The names divide the probability between seen and future classes, and the method's predictor among the seen."""
    name, seen = method.by_name([*method.concepts, *future]), len(method.concepts)
    if name is None:
        return None
    predict = method.predictor()

    def among_all(batch: Batch) -> Tensor:
        named_BC = name(batch)
        seen_BC = predict(batch).log_softmax(1) + named_BC[:, :seen].logsumexp(1, keepdim=True)
        return torch.cat([seen_BC, named_BC[:, seen:]], dim=1)

    return among_all


class Rda(Method, name="rda"):
    """A Gaussian for each class of frozen features, pooled with the classes' names. raycl's own method.

    It takes no gradient step and keeps no images. It builds on Friedman, Regularized Discriminant Analysis, JASA
    1989, and on Goswami et al., FeCAM, arXiv:2309.14062.
    """

    Settings = RdaSettings
    space = {
        "shrinkage": {"low": 0.003, "high": 3.0, "log": True},
        "covariance_images": {"low": 100.0, "high": 10000.0, "log": True},
        "text_images": {"low": 0.5, "high": 50.0, "log": True},
    }
    prediction_settings = tuple(space)
    returning_classes = True
    learns_online = "by_sums"
    predicts_while_learning = False

    settings: RdaSettings

    @classmethod
    def cautions(cls, settings: RdaSettings, task_sizes: Sequence[int], task_examples: Sequence[int]) -> list[str]:
        cautions = super().cautions(settings, task_sizes, task_examples)
        if sum(task_examples) < 3 * sum(task_sizes):
            cautions.append(f"{cls.name} needs 3 images a class to hold one out, so its confidences are uncalibrated.")
        return cautions

    def setup(self) -> None:
        width = self.backbone.width
        self.gaussians = Gaussians(width, self.settings.rank)
        self.image_temperature = Temperature(min(25 / width, 1.0))
        self.name_temperature = Temperature(1.0)
        self.pooled_temperature = Temperature(1.0)

    def grow(self) -> None:
        self.gaussians.grow(len(self.tasks[-1]))

    def features(self, batch: Batch) -> Tensor:
        """Those in which every class has its Gaussian."""
        return batch.features

    def learn(self, task: Task) -> None:
        self.learn_features(task.train.features, task.train.labels)

    def learn_features(self, features_ND: Tensor, labels_N: Tensor) -> None:
        text_CD = self.text_features() if self.backbone.weights.has_text else None
        held_N = held_out(labels_N)
        if text_CD is not None:  # names learn nothing from examples, so even a class's only one can judge them
            judges_N = held_out(labels_N, share=1)
            self.name_temperature.observe(self.cosine_logits(features_ND[judges_N], text_CD), labels_N[judges_N])
        self.gaussians.add(features_ND[~held_N], labels_N[~held_N])
        if held_N.any():
            self.calibrate(features_ND[held_N], labels_N[held_N], text_CD)
            self.gaussians.add(features_ND[held_N], labels_N[held_N])

    def calibrate(self, features_ND: Tensor, labels_N: Tensor, text_CD: Tensor | None) -> None:
        """On examples not yet learned. It uses the default settings, so that a search's trials can share it."""
        densities = Densities(self.gaussians, DEFAULTS)
        image_NC = densities.log_densities(densities.distances(features_ND))
        self.image_temperature.observe(image_NC, labels_N)
        if text_CD is not None:
            pooled_NC = self.pool(self.image_temperature(image_NC), features_ND, text_CD, DEFAULTS)
            self.pooled_temperature.observe(pooled_NC, labels_N)

    def pool(self, image_BC: Tensor, features_BD: Tensor, text_CD: Tensor, settings: RdaSettings) -> Tensor:
        """A weighted mean of log-probabilities, in which a class's name weighs less the more images it has."""
        named_BC = self.name_temperature(self.cosine_logits(features_BD, text_CD))
        weight_C = settings.text_images / (settings.text_images + self.gaussians.count_C)
        return torch.lerp(image_BC.log_softmax(1), named_BC.log_softmax(1), weight_C)

    def scorer(self) -> Scorer:
        densities = Densities(self.gaussians, self.settings)

        def score(_: Batch, features_BD: Tensor) -> tuple[Tensor, Tensor]:
            distance_BC = densities.distances(features_BD)
            return distance_BC, self.image_temperature(densities.log_densities(distance_BC))

        return score

    def predictor(self) -> Predictor:
        settings, score = self.settings, self.scorer()
        text_CD = self.text_features() if settings.text_images and self.backbone.weights.has_text else None

        def predict(batch: Batch) -> Tensor:
            distance_BC, logits_BC = score(batch, features_BD := self.features(batch))
            if text_CD is not None:
                logits_BC = self.pooled_temperature(self.pool(logits_BC, features_BD, text_CD, settings))
            return with_familiarity(logits_BC, distance_BC)

        return predict

    def by_name(self, concepts: Sequence[ClassText]) -> Predictor | None:
        if not self.backbone.weights.has_text:
            return None
        text_CD = self.text_features(concepts)
        return lambda batch: self.cosine_logits(self.features(batch), text_CD)

    def among_all(self, future: Sequence[ClassText]) -> Predictor | None:
        return seen_then_future(self, future)
