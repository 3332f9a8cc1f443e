"""B: batch, C: seen classes."""

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat
from torch import Tensor

from raycl import Batch
from raycl.methods.families.whole_tower.er import ErSettings, ExperienceReplay


class DarkExperienceReplay(ExperienceReplay, name="derpp"):
    """DER++: replay of a reservoir, against both its labels and the logits that its images had when they entered.

    Buzzega et al., Dark Experience for General Continual Learning, NeurIPS 2020, as Mammoth has it. Its head has all
    outputs from the start. This one grows, so an image is compared only on the outputs that existed when it entered.
    The optimiser is that of `finetune`.
    """

    class Settings(ErSettings):
        alpha: NonNegativeFloat = Field(0.3, description="α: the weight of matching the stored logits.")
        beta: NonNegativeFloat = Field(0.5, description="β: the weight of the stored labels. At 0 it is plain DER.")

    space = {**ExperienceReplay.space, "alpha": {"low": 0.03, "high": 1.0, "log": True}}

    settings: Settings

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        logits_BC = self.logits(batch)
        self.memory.offer(batch, logits=logits_BC, known=torch.ones_like(logits_BC, dtype=torch.bool))
        terms = {"new": F.cross_entropy(logits_BC, batch.labels)}
        if self.memory.size:
            old, stored = self.memory.draw(batch)
            then_BC, known_BC = stored["logits"], stored["known"]
            error_BC = (self.logits(old)[:, : then_BC.shape[1]] - then_BC).square() * known_BC
            terms["logits"] = self.settings.alpha * (error_BC.sum(1) / known_BC.sum(1)).mean()
            if self.settings.beta:
                terms["replay"] = self.settings.beta * self.replay(batch)
        return terms
