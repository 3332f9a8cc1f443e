"""Settings of TSA+MoP and of its halves. The defaults are the paper's, and its authors' for CIFAR-100's crop."""

from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from raycl import Augment, Crop, MethodSettings, TrainingSettings
from raycl.blocks import Placement

TEMPLATES = ("a photo of a {}.",)


def _unkeyed(default: object, description: str, **limits: Any) -> Any:
    """A field that is left out of a run's key at its default, so that runs stored without it are found."""
    return Field(default, description=description, exclude_if=lambda value: value == default, **limits)


class LossSettings(MethodSettings):
    weight_decay: NonNegativeFloat = _unkeyed(1e-4, "AdamW's weight decay, in both stages.")
    loss_on_probabilities: bool = Field(
        False, description="Feed the cross-entropy probabilities in place of logits, as the authors' code does."
    )


class TsaSettings(TrainingSettings, LossSettings):
    epochs: PositiveInt = Field(30, description="Passes over each task, in Stage I.")
    augment: Augment = Field("crop", description="`crop` also flips, and varies the colours as set below.")
    crop_area: float = _unkeyed(0.5, "The smallest share of an image that `augment: crop` keeps.", gt=0, le=1)
    brightness: NonNegativeFloat = _unkeyed(63 / 255, "ColorJitter's brightness, under `augment: crop`.")
    contrast: NonNegativeFloat = _unkeyed(0.0, "ColorJitter's contrast, under `augment: crop`.")
    saturation: NonNegativeFloat = _unkeyed(0.0, "ColorJitter's saturation, under `augment: crop`.")
    hue: float = _unkeyed(0.0, "ColorJitter's hue, under `augment: crop`.", ge=0, le=0.5)
    jitter_probability: float = _unkeyed(1.0, "The chance that an image's colours are varied.", ge=0, le=1)
    bottleneck: PositiveInt = Field(64, description="The hidden width of an adapter.")
    placement: Placement = Field("output", description="Adapt each block's output, or run parallel to its MLP.")
    dropout: float = Field(0.1, ge=0, lt=1, description="The dropout rate in the adapters.")

    @property
    def crop(self) -> Crop:
        return Crop(
            scale=(self.crop_area, 1.0),
            brightness=self.brightness,
            contrast=self.contrast,
            saturation=self.saturation,
            hue=self.hue,
            jitter_probability=self.jitter_probability,
        )

    def stage_one(self) -> "TsaSettings":
        return TsaSettings(**self.model_dump(include=set(TsaSettings.model_fields)))


class MixtureSettings(LossSettings):
    projectors: PositiveInt = Field(3, description="The size of the mixture. A single projector has no gate.")
    projector_width: PositiveInt = Field(64, description="The hidden width of a projector.")
    pseudo_features: PositiveInt = Field(256, description="Features drawn for each class in each epoch.")
    gate_noise: bool = Field(False, description="Add learned noise to the gate in training, as the authors' code does.")


class MopSettings(MixtureSettings):
    epochs: PositiveInt = Field(5, description="Rounds of fresh pseudo-features after each task.")
    batch_size: PositiveInt | None = Field(None, description="The batch size. By default it is `pseudo_features`.")
    lr: PositiveFloat = Field(1e-3, description="The learning rate at its peak.")
    augment: Augment = Field("none", description="Has no effect: the Gaussians are fitted to plain images.")


class TsaMopSettings(MixtureSettings, TsaSettings):
    mop_epochs: PositiveInt = Field(5, description="Rounds of fresh pseudo-features after each task, in Stage II.")
    mop_lr: PositiveFloat = Field(1e-3, description="The learning rate of Stage II.")
    selection: Literal["entropy", "max", "energy"] = Field("entropy", description="How a branch is chosen.")
    branches: PositiveInt | None = Field(
        None, description="Run only this many branches: those of the tasks that `mop` finds likeliest."
    )
    parallel_branches: bool = _unkeyed(
        False, "Send an image through all branches in one batch. It lowers the latency on a GPU, and nothing else."
    )
    mop_in_stage_one: bool = Field(
        False, description="Train the mixture in Stage I too, as the authors' code does. Runs then share no stage."
    )

    def stage_two(self) -> MopSettings:
        shared = self.model_dump(include=set(MixtureSettings.model_fields))
        return MopSettings(**shared, epochs=self.mop_epochs, lr=self.mop_lr)
