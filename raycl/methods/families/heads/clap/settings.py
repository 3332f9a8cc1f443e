"""CLAP's settings. The defaults are the paper's."""

from collections.abc import Collection
from typing import ClassVar, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from raycl.methods.shared import DescentSettings, RehearsalSettings


class ModelSettings(DescentSettings):
    """The settings that CLAP has whether it learns task by task or jointly."""

    # Fixed for each kind of prompt, as in the authors' code.
    attention_heads: ClassVar[int] = 1
    normed_heads: ClassVar[bool] = False
    task_tokens: ClassVar[bool] = False

    mc_samples: PositiveInt = Field(20, description="M: draws from each class's distribution.")
    kd_weight: NonNegativeFloat = Field(15.0, description="γ: the weight of distillation from the prompts.")
    kl_weight: NonNegativeFloat = Field(1e-3, description="λ: the weight of the prior.")
    variational: bool = Field(True, description="Without it a head gives μ alone, and there is no prior.")
    vga_layers: NonNegativeInt = Field(1, description="Layers of visual-guided attention. 0 switches it off.")
    head_layers: PositiveInt = Field(1, description="Linear layers for μ and for σ, with ReLU between them.")
    language_init: bool = Field(True, description="Start a head's last layers from the prompts' text features.")
    adapter_weight: NonNegativeFloat = Field(
        1.0, description="α: the weight of z in a class's feature, H + α·z.", exclude_if=lambda weight: weight == 1
    )
    dropout: float = Field(0.1, ge=0, lt=1, description="The visual-guided attention's dropout.")
    prior: Literal["static", "language", "data"] = Field(
        "static", description="N(0, I); the head's output for the prompts; or the model's for a part of the batch."
    )
    prior_context: PositiveInt = Field(40, description="The images of a batch that the `data` prior reads.")
    context: Literal["batch", "patches"] = Field(
        "batch", description="What the attention reads in training. An image's `patches` also serve at test time."
    )
    test_context: Literal["memory", "image"] = Field(
        "memory", description="What takes the batch's place at test time: the exemplars' class means, or the image."
    )
    noise: Literal["logits", "latent"] = Field(
        "logits", description="Where training draws its noise. Both give the same expected loss."
    )
    inference: Literal["mean", "sampled"] = Field(
        "mean", description="Predict from the limit of many draws, or from M that all images share."
    )

    @classmethod
    def implied_by(cls, varied: Collection[str]) -> dict[str, object]:
        # Noise on the logits and prediction from the mean would hide most of the effect of M, so both are replaced.
        sampling: dict[str, object] = {"noise": "latent", "inference": "sampled"} if "mc_samples" in varied else {}
        return sampling | ({"prior": "data"} if "prior_context" in varied else {})

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.context == "patches" and not self.vga_layers:
            raise ValueError("context: patches is read by the attention, and vga_layers is 0. Remove one of them.")
        if self.prior == "data" and self.variational:
            if self.context != "batch" or not self.vga_layers:
                raise ValueError("prior: data attends to a part of the batch. Use context: batch and vga_layers: 1.")
            if self.prior_context >= self.batch_size:
                raise ValueError(
                    f"prior: data reads a part of the batch, and prior_context ({self.prior_context}) is not below "
                    f"batch_size ({self.batch_size}). Lower prior_context."
                )
        return self


class ClapSettings(ModelSettings, RehearsalSettings):
    task_heads: bool = Field(True, description="A head for each task. Without it, all tasks train one.")
    distillation: Literal["code", "paper"] = Field(
        "code",
        description="`code`: every task that is training, on mean scores. "
        "`paper`: past tasks during consolidation, on mean probabilities.",
    )

    @property
    def probabilistic(self) -> bool:
        return self.variational
