"""B: batch, C: seen classes."""

import torch
import torch.nn.functional as F
from torch import Tensor

from raycl import Batch
from raycl.methods.families.whole_tower.er import ExperienceReplay


class AsymmetricReplay(ExperienceReplay, name="er_ace"):
    """ER-ACE: experience replay in which new images compete only among the classes of their own batch.

    Caccia et al., New Insights on Reducing Abrupt Representation Change in Online Continual Learning, ICLR 2022.
    Replayed images compete among all seen classes. Mammoth starts the mask and the replay with the second task.
    Here both start with the stream, so the method needs no task boundaries. The optimiser is that of `finetune`.
    """

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        batch_labels = batch.gather(batch.labels)
        self.memory.offer(batch)
        logits_BC = self.logits(batch)
        absent_C = torch.ones_like(logits_BC[0], dtype=torch.bool).index_fill(0, batch_labels, False)
        terms = {"new": F.cross_entropy(logits_BC.masked_fill(absent_C, -torch.inf), batch.labels)}
        if self.memory.size:
            terms["replay"] = self.replay(batch)
        return terms
