"""CLG-CBM. Shapes: B: batch, C: seen classes, D: joint width, J: candidate phrases, Q: chosen concepts."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Literal

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from raycl import Batch, ClassGaussians, Examples, Method, Needs, Predictor, Task, TrainingSettings, drop_after
from raycl.blocks import LocalPath, Supply, read_phrases

CONCEPT_TEMPLATE = "A bad photo of an object with {}"
PHRASES = 'a JSON file with short visual phrases for each class: {"cat": ["pointed ears", "whiskers"]}'
RIDGE = 0.01
"""Added to the candidates' variances, as a share of their mean: fewer candidates than dimensions leave some at 0."""


def nearest_unused(rows_QD: Tensor, candidate_JD: Tensor) -> list[int]:
    """Each row in turn takes the nearest candidate that no earlier row took."""
    cosine_QJ, taken = (F.normalize(rows_QD, dim=-1) @ candidate_JD.T).cpu(), list[int]()
    for cosine_J in cosine_QJ:
        cosine_J[taken] = -torch.inf
        taken.append(int(cosine_J.argmax()))
    return taken


def widened(old: Tensor, rows: int, columns: int) -> nn.Parameter:
    """`old` in the corner of a larger matrix, whose other entries start as a linear layer's do."""
    matrix = nn.Linear(columns, rows, bias=False).weight.detach().to(old.device)
    matrix[: len(old), : old.shape[1]] = old
    return nn.Parameter(matrix)


class ConceptBottleneck(Method, name="clg_cbm"):
    """CLG-CBM: classes are read from the scores of concepts, which are chosen among a language model's phrases.

    Yu et al., Language Guided Concept Bottleneck Models for Interpretable Continual Learning, CVPR 2025. In both
    stages its code keeps the epoch with the best test accuracy. Here the last is kept, so expect less than was
    published. In the selection, batch norm always has the batch's statistics, and the covariance has a ridge.
    """

    class Settings(TrainingSettings):
        phrases: LocalPath | None = Field(None, description=f"Required: {PHRASES}.")
        epochs: PositiveInt = Field(61, description="Passes over each task and its copies for the old classes.")
        augment: Literal["none"] = Field("none", description="It learns from plain images.")
        concepts_per_class: PositiveInt = Field(
            10, description="The concepts chosen for each new class, which needs at least as many phrases."
        )
        selection_epochs: PositiveInt = Field(31, description="Passes of the network that chooses concepts.")
        selection_lr: PositiveFloat = Field(0.01, description="That network's learning rate.")
        sparsity: NonNegativeFloat = Field(1e-3, description="The weight of the elastic net on the class weights.")

    version = 2
    space = {"lr": {"low": 1e-4, "high": 1e-2, "log": True}, "sparsity": {"low": 1e-5, "high": 1e-2, "log": True}}
    templates = ("A photo of a {}",)
    why_not = {"returning_classes": "It makes old classes' features from new ones', and a returning class is both."}

    settings: Settings
    concept_QD: Tensor

    @classmethod
    def needs(cls, settings: Settings) -> Needs:
        return Needs(text=True)

    @classmethod
    def supplies(cls, settings: Settings) -> Mapping[str, Supply]:
        least = settings.concepts_per_class
        return {"phrases": Supply(f"{PHRASES}, at least {least} each", partial(read_phrases, least=least))}

    def setup(self) -> None:
        self.encoder_QD = nn.Parameter(torch.zeros(0, self.backbone.width))
        self.classifier_CQ = nn.Parameter(torch.zeros(0, 0))
        self.register_buffer("concept_QD", torch.zeros(0, self.backbone.width))
        self.gaussians = ClassGaussians()

    def grow(self) -> None:
        concepts = self.settings.concepts_per_class * len(self.concepts)
        self.encoder_QD = widened(self.encoder_QD, concepts, self.backbone.width)
        self.classifier_CQ = widened(self.classifier_CQ, len(self.concepts), concepts)
        self.gaussians.grow()

    def choose_concepts(self, task: Task, examples: Examples) -> Tensor:
        """Trains a small network on the task's classes, and returns the phrases nearest to its first layer's rows."""
        settings, phrases = self.settings, self.read_supplied("phrases", self.concepts[task.classes.start :])
        embedded = [self.backbone.embed_prompts(tuple(map(CONCEPT_TEMPLATE.format, of_class))) for of_class in phrases]
        candidate_JD = torch.cat(embedded)
        (count, width), mean_D = candidate_JD.shape, candidate_JD.mean(0)
        covariance_DD = (candidate_JD - mean_D).T @ (candidate_JD - mean_D) / max(count - 1, 1)
        covariance_DD.diagonal().add_(RIDGE * covariance_DD.diagonal().mean() + 1e-9)
        precision_DD = torch.linalg.inv(covariance_DD)

        def distance(unit_JD: Tensor) -> Tensor:
            return (((unit_JD - mean_D) @ precision_DD) * (unit_JD - mean_D)).sum(1).mean()

        typical = distance(candidate_JD).clamp(min=1)
        first, last = nn.Linear(width, count, bias=False), nn.Linear(count, len(task.classes))
        norm = nn.BatchNorm1d(count, track_running_stats=False)
        network = nn.Sequential(first, norm, last).to(self.backbone.device)

        def loss(batch: Batch) -> dict[str, Tensor]:
            unit_BD, labels_B = batch.gather(batch.features), batch.gather(batch.labels) - task.classes.start
            if len(unit_BD) == 1:  # batch norm refuses a single example
                unit_BD, labels_B = unit_BD.repeat(2, 1), labels_B.repeat(2)
            unit_rows_JD = first.weight / first.weight.detach().norm(dim=-1, keepdim=True)
            excess = (distance(unit_rows_JD) - typical) / typical**5
            return {"selection": F.cross_entropy(network(unit_BD), labels_B), "mahalanobis": excess.abs()}

        optimizer = torch.optim.Adam(network.parameters(), settings.selection_lr, fused=True)
        task.fit(examples, loss, optimizer, epochs=settings.selection_epochs, batch_size=settings.batch_size)
        return candidate_JD[
            nearest_unused(first.weight[: settings.concepts_per_class * len(task.classes)], candidate_JD)
        ]

    def with_old_classes(self, task: Task, examples: Examples) -> Examples:
        """Each old class borrows the features of the new class that is most like its name, moved to its own mean."""
        old, mean_CD = task.classes.start, self.gaussians.mean_CD
        classes = examples.per_class(examples.features, task.classes)
        lenders = (self.text_features()[:old] @ F.normalize(mean_CD[old:], dim=-1).T).argmax(1).tolist()
        borrowed = [classes[lender] + mean_CD[label] - mean_CD[old + lender] for label, lender in enumerate(lenders)]
        sizes = torch.tensor([len(members) for members in (*classes, *borrowed)])
        labels = torch.tensor([*task.classes, *range(old)]).repeat_interleave(sizes)
        return Examples.from_features(torch.cat([*classes, *borrowed]), labels)

    def learn(self, task: Task) -> None:
        settings, old = self.settings, task.classes.start
        examples = Examples.from_features(F.normalize(task.train.features, dim=-1), task.train.labels)
        self.concept_QD = torch.cat([self.concept_QD, self.choose_concepts(task, examples)])
        self.gaussians.update(task, examples.features)
        examples = self.with_old_classes(task, examples)
        order, first_update = torch.randperm(old), task.updates
        per_epoch = math.ceil(len(examples) / settings.batch_size)

        def loss(batch: Batch) -> dict[str, Tensor]:
            features_BD, labels_B = batch.gather(batch.features), batch.gather(batch.labels)
            if old:  # each update of an epoch draws one feature from each of the next two old classes
                drawn = order[(2 * ((task.updates - first_update) % per_epoch) + torch.arange(2)) % old]
                features_BD = torch.cat([features_BD, self.gaussians.draw(drawn.tolist(), 1, task.generator())[:, 0]])
                labels_B = torch.cat([labels_B, drawn.to(labels_B.device, non_blocking=True)])
            unit_BD, weight_CQ = F.normalize(features_BD, dim=-1), self.classifier_CQ
            score_BQ, target_BQ = unit_BD @ self.encoder_QD.T, features_BD @ self.concept_QD.T
            return {
                "cross_entropy": F.cross_entropy(score_BQ @ weight_CQ.T, labels_B),
                "alignment": -F.cosine_similarity(score_BQ**3, target_BQ**3, dim=0, eps=1e-12).mean(),
                "sparsity": settings.sparsity * (0.99 * weight_CQ.abs().sum() + 0.005 * weight_CQ.square().sum()),
            }

        task.fit(
            examples,
            loss,
            torch.optim.Adam([self.encoder_QD, self.classifier_CQ], settings.lr, fused=True),
            epochs=settings.epochs,
            batch_size=settings.batch_size,
            schedule=drop_after(30 / 61, 40 / 61, 50 / 61),
        )

    def predictor(self) -> Predictor:
        weight_CD = self.classifier_CQ @ self.encoder_QD
        return lambda batch: F.normalize(batch.features, dim=-1) @ weight_CD.T
