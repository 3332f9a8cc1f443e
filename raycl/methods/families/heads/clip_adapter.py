from collections.abc import Sequence

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn

from raycl import Batch, ClassText, Needs, Predictor
from raycl.methods.shared import Phase, Rehearsal, RehearsalSettings


class ClipAdapter(Rehearsal, name="clip_adapter"):
    """CLIP-Adapter: a small residual network on the frozen image features, with replay.

    Gao et al., CLIP-Adapter: Better Vision-Language Models with Feature Adapters, arXiv:2110.04544. The source is
    not incremental. The schedule, the memory and the fresh adapter for each task are those of CLAP's repository.
    """

    class Settings(RehearsalSettings):
        warmup_epochs: NonNegativeFloat = 0.0
        ratio: float = Field(0.2, gt=0, le=1, description="The adapter's share of the adapted feature.")
        reduction: PositiveInt = Field(4, description="The features' width, divided by the adapter's hidden width.")
        reinitialise: bool = Field(True, description="Start each task with a fresh adapter.")

    draws_like = "clip_adapter"
    space = {"lr": {"low": 1e-4, "high": 1e-1, "log": True}, "ratio": {"choices": [0.1, 0.2, 0.4, 0.6]}}
    returning_classes = True

    settings: Settings

    @classmethod
    def needs(cls, settings: Settings) -> Needs:
        return Needs(text=True)

    def grow(self) -> None:
        self.logits = self.by_name(self.concepts)
        if self.settings.reinitialise or len(self.tasks) == 1:
            width = self.backbone.width
            hidden = max(width // self.settings.reduction, 1)
            self.adapter = nn.Sequential(
                nn.Linear(width, hidden, bias=False), nn.ReLU(), nn.Linear(hidden, width, bias=False), nn.ReLU()
            )

    def loss(self, batch: Batch, phase: Phase) -> dict[str, Tensor]:
        return {"cross_entropy": F.cross_entropy(self.logits(batch), batch.labels)}

    def adapt(self, features: Tensor) -> Tensor:
        return torch.lerp(features, self.adapter(features), self.settings.ratio)

    def predictor(self) -> Predictor:
        return self.logits

    def by_name(self, concepts: Sequence[ClassText]) -> Predictor:
        text_CD = self.text_features(concepts)
        return lambda batch: self.cosine_logits(self.adapt(batch.features), text_CD)

    def adapted_texts(self) -> Tensor:
        return self.text_features()

    def text_norms(self) -> float:
        return 1.0
