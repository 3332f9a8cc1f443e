"""PROOF. Shapes: B: batch, C: seen classes, D: joint width, L: tokens, P: prompts of a class."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn

from raycl import Augment, Batch, ClassText, Needs, Predictor, Published, ReplayMethod, ReplaySettings, Task, cosine
from raycl.blocks import by_epoch, momentum_sgd

FUSED_AT_ONCE = 64
"""Each image has its own copy of every class's tokens, so large test batches are divided."""


class Projections(nn.ModuleList):
    """The sum of one linear layer for each task."""

    def forward(self, features: Tensor) -> Tensor:
        weights, biases = zip(*(layer.parameters() for layer in self), strict=True)
        return F.linear(features, sum(weights[1:], weights[0]), sum(biases[1:], biases[0]))


class Fusion(nn.Module):
    """LN(X + Dropout(Out(Attention(X)))) with one head, where X is an image followed by tokens that all share."""

    def __init__(self, width: int, dropout: float = 0.1) -> None:
        super().__init__()
        self.query, self.key, self.value = (nn.Linear(width, width, bias=False) for _ in range(3))
        self.out, self.dropout, self.norm = nn.Linear(width, width), nn.Dropout(dropout), nn.LayerNorm(width)
        for layer in (self.query, self.key, self.value, self.out):
            nn.init.xavier_normal_(layer.weight)

    def forward(self, image_BD: Tensor, shared_LD: Tensor) -> Tensor:
        def per_image(rows: Tensor) -> Tensor:
            of_image, shared = rows.split([len(image_BD), len(shared_LD)])
            return torch.cat([of_image[:, None], shared.expand(len(of_image), -1, -1)], dim=1)

        # The shared tokens pass through each linear layer once, not once for every image. `out` is linear, so it can
        # be applied to the values before attention mixes them.
        rows = torch.cat([image_BD, shared_LD])
        projected = (self.query(rows), self.key(rows), F.linear(self.value(rows), self.out.weight))
        queries, keys, values = map(per_image, projected)
        mixed_BLD = F.scaled_dot_product_attention(queries, keys, values, dropout_p=self.dropout.p * self.training)
        return self.norm(per_image(rows) + self.dropout(mixed_BLD + self.out.bias))


class Proof(ReplayMethod, name="proof"):
    """PROOF: projections for each task, and attention that fuses the image with texts, prototypes and contexts.

    Zhou et al., Learning without Forgetting for Vision-Language Models, arXiv:2305.19270, as its code has it: old
    image projections and contexts are frozen, and old text projections go on learning. That code averages the
    fused texts and prototypes over the test batch. Here each image has its own, unless the protocol is `published`.
    Images get the backbone's own preprocessing, not a square resize.
    """

    class Settings(ReplaySettings):
        augment: Augment = "none"
        weight_decay: NonNegativeFloat = Field(0.05, description="SGD's weight decay.")
        context_length: PositiveInt = Field(3, description="Learned tokens that each task adds to the attention.")

    version = 2
    space = {"lr": {"low": 1e-4, "high": 1e-1, "log": True}, "weight_decay": {"choices": [5e-4, 5e-3, 0.05]}}
    published = Published("by_class", "averages its classifier over the test batch, which is sorted by class")
    why_not = {"returning_classes": "It keeps one prototype for each class, from the one task that brought it."}

    settings: Settings
    prototype_CD: Tensor

    @classmethod
    def needs(cls, settings: Settings) -> Needs:
        return Needs(text=True)

    def setup(self) -> None:
        self.image, self.text, self.contexts = Projections(), Projections(), nn.ParameterList()
        self.fusion = Fusion(self.backbone.width)
        self.log_scale = nn.Parameter(torch.tensor(math.log(self.backbone.scale)))
        self.register_buffer("prototype_CD", torch.zeros(0, self.backbone.width))
        self._encoded: dict[ClassText, Tensor] = {}

    def grow(self) -> None:
        width = self.backbone.width
        self.image.append(nn.Linear(width, width))
        self.text.append(nn.Linear(width, width))
        self.contexts.append(torch.randn(self.settings.context_length, width))

    def learn(self, task: Task) -> None:
        settings = self.settings
        by_class = task.train.per_class(F.normalize(task.train.features, dim=-1), task.classes)
        self.prototype_CD = torch.cat([self.prototype_CD, torch.stack([unit.mean(0) for unit in by_class])])
        first_prompt_CD = torch.stack([self.prompts(concept)[0] for concept in self.concepts])
        trained = [p for module in (self.image[-1], self.text, self.fusion) for p in module.parameters()]
        self.fit(
            task,
            lambda batch: self.loss(batch, first_prompt_CD),
            momentum_sgd([*trained, self.contexts[-1], self.log_scale], settings.lr, settings.weight_decay),
            data=task.train + self.memory.examples(task),
            schedule=by_epoch(cosine()),
        )
        self.update_memory(task)

    def prompts(self, concept: ClassText) -> Tensor:
        """The frozen tower's unnormalised features, of shape (P, D)."""
        if concept not in self._encoded:
            self._encoded[concept] = self.backbone.encode_text(self.backbone.tokenize(concept.prompts))
        return self._encoded[concept]

    def fuse(self, image_BD: Tensor, text_CD: Tensor) -> tuple[Tensor, Tensor]:
        """The fused images, of shape (B, D), and each image's fused texts and prototypes, of shape (B, 2, C, D)."""
        prototype_CD = F.normalize(self.image(self.prototype_CD), dim=-1)
        fused_BLD = self.fusion(image_BD, torch.cat([text_CD, prototype_CD, *self.contexts]))
        return fused_BLD[:, 0], fused_BLD[:, 1 : 1 + 2 * len(text_CD)].unflatten(1, (2, -1))

    def loss(self, batch: Batch, prompt_CD: Tensor) -> dict[str, Tensor]:
        """Cross-entropy against the fused texts and against the fused prototypes, plus CLIP's own loss."""
        image_BD, text_CD = F.normalize(self.image(batch.features), dim=-1), F.normalize(self.text(prompt_CD), dim=-1)
        fused_BD, fused_classes = self.fuse(image_BD, text_CD)
        texts, prototypes = (
            F.cross_entropy(fused_BD @ side.T, batch.labels) for side in batch.gather(fused_classes).mean(0)
        )
        pairs_BB = self.log_scale.exp() * batch.gather(image_BD) @ batch.gather(text_CD[batch.labels]).T
        contrastive = -(pairs_BB.log_softmax(0) + pairs_BB.log_softmax(1)).diagonal().mean() / 2
        return {"texts": texts, "prototypes": prototypes, "contrastive": contrastive}

    def ensemble(self, concepts: Sequence[ClassText]) -> Tensor:
        """Each class's prompts, averaged after the projection."""
        projected = self.text(torch.cat(prompts := [self.prompts(concept) for concept in concepts]))
        by_class = F.normalize(projected, dim=-1).split([len(prompts_PD) for prompts_PD in prompts])
        return F.normalize(torch.stack([unit_PD.mean(0) for unit_PD in by_class]), dim=-1)

    def predictor(self) -> Predictor:
        text_CD = self.ensemble(self.concepts)

        def logits(features_BD: Tensor) -> Tensor:
            image_BD = self.image(features_BD)  # unnormalised at test time, as in the source
            fused_BD, fused_classes = self.fuse(image_BD, text_CD)
            classifier = fused_classes.sum(1) if self.per_image else fused_classes.sum(1).mean(0)
            return image_BD @ text_CD.T + (classifier @ fused_BD[..., None])[..., 0]

        if not self.per_image:
            return lambda batch: logits(batch.features)
        return lambda batch: torch.cat([logits(part) for part in batch.features.split(FUSED_AT_ONCE)])

    def by_name(self, concepts: Sequence[ClassText]) -> Predictor:
        """Scores with the projections alone, because a class that was never learned has no prototype to fuse."""
        text_CD = self.ensemble(concepts)
        return lambda batch: self.image(batch.features) @ text_CD.T

    def among_all(self, future: Sequence[ClassText]) -> None:
        """Not offered. A learned class's logit is a sum of three scores, and a future class has only one of them."""
