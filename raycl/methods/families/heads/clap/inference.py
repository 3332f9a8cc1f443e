"""Prediction, with each of the contexts that may replace a training batch."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from raycl import Batch, ClassText
from raycl.methods.families.heads.clap.heads import Gaussian
from raycl.methods.families.heads.clap.network import Network
from raycl.methods.shared import products

IMAGES_A_PASS = 32
"""The images scored at once where each has its own C × D text features, which limits memory."""

Adapt = Callable[[Tensor, Tensor], Tensor]
"""Turns text features and a context into the features that images are scored against, perhaps one set a draw."""


class Inference:
    """Builds predictors from a network. They are valid until its next update."""

    def __init__(self, network: Network, per_image: bool = True) -> None:
        self.network, self.prompts, settings = network, network.prompts, network.settings
        self.context = (
            "patches" if settings.context == "patches" else settings.test_context if per_image else "test batch"
        )

    def predictor(self) -> Callable[[Batch], Tensor]:
        return self._scorer(self.network.prepared, self._classifier)

    def logit_draws(self) -> Callable[[Batch], Tensor]:
        """Logits of shape (B, M, C), from draws that all images and workers share."""
        network = self.network
        noise_MGCD = torch.randn(network.settings.mc_samples, 1, *network.context_CD.shape).to(network.context_CD)
        score = self._scorer(network.prepared, lambda text, context: self._drawn(text, context, noise_MGCD))
        return lambda batch: score(batch).reshape(-1, len(batch), len(network.task_C)).transpose(0, 1)

    def by_name(self, concepts: Sequence[ClassText]) -> Callable[[Batch], Tensor]:
        """Unlearned classes have no head. They pass through the attention as one task, and z is 0."""
        vga = self.network.vga
        return self._scorer(
            self.prompts.prepare(concepts), lambda text, context: text + vga(text, context) if vga.layers else text
        )

    def adapted_texts(self) -> Tensor | None:
        """The classifier, of shape (C, D), if all images share one."""
        if self.context != "memory" or self.prompts.conditional:
            return None
        text_CD = self.prompts.shared_texts(self.network.prepared)
        return self._classifier(text_CD[None], self.network.context_CD[None])[0]

    def latents(self) -> Gaussian:
        """The distribution of z, of shape (1, C, D), with the stored class means as the context."""
        network = self.network
        text_GCD = self.prompts.texts(network.prepared)(network.context_CD).mean(0, keepdim=True)
        return network.adjust(network.guide(text_GCD, network.context_CD[None]))

    def _classifier(self, text_GCD: Tensor, context_GND: Tensor) -> Tensor:
        """Logits are linear in a draw, so M draws act through their mean alone."""
        network, settings = self.network, self.network.settings
        noise = network.test_noise_CD * settings.mc_samples**-0.5 if settings.inference == "sampled" else None
        return self._drawn(text_GCD, context_GND, noise)

    def _drawn(self, text_GCD: Tensor, context_GND: Tensor, noise: Tensor | None) -> Tensor:
        """H + α (μ + σ ⊙ noise)."""
        guided_GCD = self.network.guide(text_GCD, context_GND)
        mu, sigma = self.network.adjust(guided_GCD).times(self.network.settings.adapter_weight)
        return guided_GCD + mu if noise is None or sigma is None else guided_GCD + mu + sigma * noise

    def _scorer(self, prepared: Tensor, adapt: Adapt) -> Callable[[Batch], Tensor]:
        network, texts = self.network, self.prompts.texts(prepared)

        def shared(context_ND: Tensor) -> Tensor:
            return adapt(texts(context_ND).mean(0, keepdim=True), context_ND[None])

        def logits(image_BD: Tensor, adapted: Tensor) -> Tensor:
            conditional = products(image_BD, texts(image_BD)) if self.prompts.conditional else 0
            return network.backbone.scale * (products(image_BD, adapted) + conditional)

        fixed = shared(network.context_CD) if self.context == "memory" else None

        def score(batch: Batch) -> Tensor:
            image_BD = self.prompts.image(batch)
            if fixed is not None:
                return logits(image_BD, fixed)
            if self.context == "test batch":
                return logits(image_BD, shared(image_BD))
            context_BND = network.patches(batch) if self.context == "patches" else image_BD[:, None]
            parts = zip(image_BD.split(IMAGES_A_PASS), context_BND.split(IMAGES_A_PASS), strict=True)
            return torch.cat([logits(images, adapt(texts(images), contexts)) for images, contexts in parts], dim=-2)

        return score
