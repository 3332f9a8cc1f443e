"""Settings that several methods have, under the same names."""

from collections.abc import Collection
from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from raycl.settings import StrictModel

Augment = Literal["none", "flip", "crop"]
Selector = Literal["herding", "random", "entropy", "energy", "variance"]


class MethodSettings(StrictModel):
    """A subclass changes a default with `epochs: PositiveInt = 20`. The setting keeps its inherited description."""

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        super().__pydantic_init_subclass__(**options)
        inherited = {
            name: field.description
            for base in reversed(cls.__mro__[1:])
            if issubclass(base, MethodSettings)
            for name, field in base.model_fields.items()
            if field.description
        }
        undescribed = [name for name, field in cls.model_fields.items() if name in inherited and not field.description]
        for name in undescribed:
            cls.model_fields[name].description = inherited[name]
        if undescribed:
            cls.model_rebuild(force=True, raise_errors=False)

    @classmethod
    def implied_by(cls, varied: Collection[str]) -> dict[str, object]:
        """Defaults that change when a search or a grid varies these settings."""
        return {}


class TrainingSettings(MethodSettings):
    epochs: PositiveInt = Field(5, description="Passes over each task.")
    batch_size: PositiveInt = Field(64, description="The whole batch, which a run's workers divide.")
    lr: PositiveFloat = Field(1e-3, description="The learning rate at its peak.")
    augment: Augment = Field("flip", description="`crop` also flips, and cannot use stored features.")


class MemorySettings(TrainingSettings):
    memory: PositiveInt = Field(2000, description="Exemplars in total. A benchmark brings its own default.")
    memory_per_class: PositiveInt | None = Field(None, description="Exemplars a class, in place of a total.")


class ReplaySettings(MemorySettings):
    selector: Selector = Field(
        "herding",
        description="Which examples are kept: those whose mean is nearest the class's, any, those of highest "
        "entropy or free energy, or those whose probabilities vary least between draws.",
    )

    @property
    def probabilistic(self) -> bool:
        """Whether the method's logits are drawn from a distribution."""
        return False

    @model_validator(mode="after")
    def _variance_needs_draws(self) -> Self:
        if self.selector == "variance" and not self.probabilistic:
            raise ValueError(
                "selector: variance compares several draws of the logits, and with these settings the method has "
                "only one. Choose herding, random, entropy or energy."
            )
        return self
