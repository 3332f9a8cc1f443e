"""The `backbone` entry of a sweep file, and what it resolves to."""

from typing import Any, Literal

from pydantic import BaseModel, Field, PositiveFloat, PositiveInt, field_validator, model_validator

from raycl.settings import StrictModel

Precision = Literal["fp32", "bf16", "fp16"]
"""The precision of the towers' arithmetic. Heads, losses and stored features are always in single precision."""

Interpolation = Literal["nearest", "bilinear", "bicubic", "lanczos"]
MAX_SIDE = 4096


class Preprocess(StrictModel):
    """How an image becomes the tower's input. What is left out is the model's own."""

    resize: PositiveInt | tuple[PositiveInt, PositiveInt] | None = Field(
        None, description="The length of the short side; or [height, width], which does not keep the proportions."
    )
    crop: PositiveInt | tuple[PositiveInt, PositiveInt] | None = Field(
        None, description="The size of the central crop that the tower reads."
    )
    interpolation: Interpolation | None = Field(None, description="The filter that resizes.")
    mean: tuple[float, float, float] | None = Field(
        None, description="Subtracted from red, green and blue, which range from 0 to 1."
    )
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat] | None = Field(
        None, description="Divides each colour after that."
    )

    @field_validator("resize", "crop")
    @classmethod
    def _fits_in_memory(cls, size: int | tuple[int, int] | None) -> int | tuple[int, int] | None:
        if size and max(size if isinstance(size, tuple) else [size]) > MAX_SIDE:
            raise ValueError(f"a side has at most {MAX_SIDE:,} pixels, or a batch of images would not fit in memory.")
        return size

    @field_validator("mean", "std", mode="before")
    @classmethod
    def _one_for_each_colour(cls, value: Any) -> Any:
        return [value] * 3 if isinstance(value, int | float) else value

    @field_validator("mean", "std")
    @classmethod
    def _on_the_unit_scale(cls, values: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if values and max(values) > 1:
            raise ValueError("pixels range from 0 to 1 here. Divide these values by 255.")
        return values


class BackboneSpec(StrictModel):
    model: str = Field(
        min_length=1,
        description="An open_clip name, hf-hub:…, local-dir:…, timm:…, transformers:…, demo-digits, or none.",
    )
    pretrained: str | None = Field(None, description="With an open_clip name: its tag, or a file of weights.")
    activation: Literal["gelu", "quick_gelu"] | None = Field(
        None, description="What an open_clip file or folder was trained with. OpenAI's weights need quick_gelu."
    )
    preprocess: Preprocess | None = Field(None, description="What differs from the model's own preprocessing.")

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, values: Any) -> Any:
        return {"model": values} if isinstance(values, str) else values


class BackboneInfo(BaseModel, frozen=True):
    """What planning knows of a backbone without loading it."""

    model: str
    pretrained: str | None = None
    quick_gelu: bool = False
    label: str
    identity: str
    """A hash of the weights, the architecture and the preprocessing."""
    width: int
    """The length of an image's feature. With a text tower, texts' features have the same length."""
    image_blocks: int
    """The number of Transformer blocks that adapters and prompts can attach to; 0 for a ResNet."""
    text_blocks: int = 0
    context_length: int = 77
    """The most tokens that the text tower reads; 0 without a text tower."""
    preprocess: Preprocess | None = None
    """The preprocessing in use, with every field set. None where open_clip's own preprocessing applies."""

    @property
    def has_text(self) -> bool:
        return self.context_length > 0
