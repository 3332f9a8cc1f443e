from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat

from raycl import MethodSettings


class RdaSettings(MethodSettings):
    shrinkage: PositiveFloat = Field(
        0.05, description="Added to the shared variances, as a share of their mean. Few images add more."
    )
    covariance_images: PositiveFloat = Field(
        1200.0, description="A class's own covariance gets half its full weight at this many images."
    )
    text_images: NonNegativeFloat = Field(
        5.0, description="A class's name counts as much as this many of its images. 0 ignores the names."
    )
    rank: NonNegativeInt = Field(44, description="Directions kept of each class's own covariance.")


DEFAULTS = RdaSettings()
