"""Stage II: one mixture of projectors for all tasks, trained on pseudo-features."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from raycl import Batch, ClassGaussians, Method, Task, cosine
from raycl.blocks import Adapter, by_epoch, gate_weights
from raycl.methods.families.adapters.tsa_mop.settings import LossSettings, MopSettings


def cross_entropy(logits_BC: Tensor, labels_B: Tensor, settings: LossSettings) -> Tensor:
    return F.cross_entropy(logits_BC.softmax(-1) if settings.loss_on_probabilities else logits_BC, labels_B)


class Mixture(nn.Module):
    """z′ = z + Σₘ g(z)[m] · Pₘ(z), with g(z) = softmax(zW)."""

    def __init__(self, width: int, settings: MopSettings) -> None:
        super().__init__()
        self.settings = settings
        count = settings.projectors
        self.projectors = nn.ModuleList(Adapter(width, settings.projector_width, dropout=0) for _ in range(count))
        for layer in self.projectors.modules():
            if isinstance(layer, nn.Linear):
                # Both layers start random, as in the authors' code. From zero, five epochs would learn too little.
                nn.init.kaiming_uniform_(layer.weight)
        self.untrained = False
        """While it is set, `forward` returns its input, because the projectors are still random."""
        self.gate = nn.Parameter(torch.zeros(width, count)) if count > 1 else None
        self.noise = nn.Parameter(torch.zeros(width, count)) if count > 1 and settings.gate_noise else None

    def forward(self, z: Tensor) -> Tensor:
        if self.untrained:
            return z
        if self.gate is None:
            return z + self.projectors[0](z)
        weights = gate_weights(z, self.gate, self.noise if self.training else None).split(1, dim=-1)
        return sum((weight * projector(z) for weight, projector in zip(weights, self.projectors, strict=True)), z)

    def calibrate(self, task: Task, gaussians: ClassGaussians, method: Method) -> None:
        """Train over all seen classes. The first task is skipped, as it has no other to be confused with."""
        if task.index == 0:
            return
        settings, text_CD = self.settings, method.text_features()

        def loss(batch: Batch) -> dict[str, Tensor]:
            logits_BC = method.cosine_logits(self(batch.features), text_CD)
            return {"mixture": cross_entropy(logits_BC, batch.labels, settings)}

        task.fit(
            lambda generator: gaussians.sample(settings.pseudo_features, generator),
            loss,
            torch.optim.AdamW(self.parameters(), settings.lr, weight_decay=settings.weight_decay, fused=True),
            epochs=settings.epochs,
            batch_size=settings.batch_size or settings.pseudo_features,
            schedule=by_epoch(cosine()),
        )
