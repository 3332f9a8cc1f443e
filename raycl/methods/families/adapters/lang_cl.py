"""C: seen classes, K: one task's classes, R: texts for each class, D: joint width."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor

from raycl import Augment, Batch, ClassText, Crop, LoRA, Method, Needs, Predictor, Task, TrainingSettings, cosine
from raycl.blocks import Branches

WEIGHT_DECAY = 0.1


class LanguageGuidance(Method, name="lang_cl"):
    """Lang-CL: LoRA for each task, trained against class texts and distractors; texts and prototypes both predict.

    After the code of Zhang et al., Continual Learning of Image Classes with Language Guidance from a Vision-Language
    Model, IEEE TCSVT 2024, with its settings for CIFAR-100. That this is the TSA+MoP paper's Lang-CL is an inference.
    The source has 30 descriptions of each class, which `descriptions: lang_cl` downloads. Without descriptions, the
    dataset's prompts take their place.
    """

    class Settings(TrainingSettings):
        epochs: PositiveInt = 70
        lr: PositiveFloat = 5e-3
        augment: Augment = Field("crop", description="`crop` shifts, turns and flips.")
        rank: PositiveInt = Field(24, description="The rank of the updates to keys and values.")

    space = {"lr": {"low": 1e-4, "high": 2e-2, "log": True}, "rank": {"choices": [8, 16, 24, 48]}}
    crop = Crop(scale=(1.0, 1.0), degrees=(0.0, 10.0), shift=4 / 32)
    predicts_while_learning = False
    loss_within_task = True
    why_not = {"returning_classes": "It scores a class with the LoRA of the one task that brought it."}

    settings: Settings
    prototype_CD: Tensor

    @classmethod
    def needs(cls, settings: Settings) -> Needs:
        return Needs(features=False, images=True, image_blocks=1, text=True)

    def setup(self) -> None:
        self.branches = Branches(self.backbone)
        self.register_buffer("prototype_CD", torch.zeros(0, self.backbone.width))

    def grow(self) -> None:
        self.branches.append(LoRA(self.backbone.image_tower, self.settings.rank))

    def distractors(self, concepts: Sequence[ClassText]) -> Tensor:
        """Texts that are never the answer. The r-th is the mean of these classes' r-th texts."""
        texts = [self.backbone.embed_prompts(concept.prompts) for concept in concepts]
        count = min(map(len, texts))
        return F.normalize(torch.stack([class_texts[:count] for class_texts in texts]).mean(0), dim=-1)

    def learn(self, task: Task) -> None:
        settings, new = self.settings, self.concepts[task.classes.start :]
        candidates = torch.cat([self.text_features(new), self.distractors(new)])

        def encode(batch: Batch) -> Tensor:
            return self.branches.encode(batch, task.index)

        def loss(batch: Batch) -> dict[str, Tensor]:
            logits = self.cosine_logits(encode(batch), candidates)
            return {"cross_entropy": F.cross_entropy(logits, batch.labels - task.classes.start)}

        self.fit(
            task,
            loss,
            torch.optim.AdamW(self.branches[-1].parameters(), settings.lr, weight_decay=WEIGHT_DECAY, fused=True),
            schedule=cosine(),
        )
        by_class = task.train.per_class(F.normalize(task.train.map(encode), dim=-1), task.classes)
        prototype_KD = F.normalize(torch.stack([unit.mean(0) for unit in by_class]), dim=-1)
        self.prototype_CD = torch.cat([self.prototype_CD, prototype_KD])

    def predictor(self) -> Predictor:
        by_task = (self.text_features() + self.prototype_CD).split([len(task) for task in self.tasks])
        return lambda batch: torch.cat(
            [self.cosine_logits(self.branches.finished_features(batch, k), texts) for k, texts in enumerate(by_task)],
            dim=1,
        )
