"""The sections of a `datasets` entry that change how its training images arrive."""

from typing import Literal

from pydantic import Field, PositiveInt

from raycl.settings import StrictModel


class Imbalance(StrictModel):
    ratio: float = Field(gt=0, le=1, description="The smallest class's training images over the largest's, as in 0.01.")
    order: Literal["shuffled", "ordered"] = Field("shuffled", description="`ordered` learns the largest classes first.")

    def __str__(self) -> str:
        return f"long-tailed {self.ratio:g}" + " ordered" * (self.order == "ordered")


class LabelNoise(StrictModel):
    rate: float = Field(ge=0, lt=1, description="The share of each class's training images that get a wrong label.")
    kind: Literal["symmetric", "next_label", "superclass"] = Field(
        "symmetric",
        description="The wrong label is any other class, the next in its group of five labels, or the next in its "
        "CIFAR-100 superclass.",
    )

    def __str__(self) -> str:
        return f"{self.kind.replace('_', '-')} noise {self.rate:g}"


class Online(StrictModel):
    """The defaults are Si-Blurry's."""

    test_every: PositiveInt = Field(1000, description="Training images between two tests.")
    batch: PositiveInt = Field(64, description="New images in a batch, in place of a method's `batch_size`.")
    updates: PositiveInt = Field(3, description="Gradient steps on each batch, in place of a method's `epochs`.")

    def __str__(self) -> str:
        changed = self.model_dump(exclude_defaults=True)
        return " ".join(["online", *(f"{key}={value}" for key, value in changed.items())])

    def tests_in(self, before: int, images: int) -> list[int]:
        """After how many of a task's `images` a test is due, if `before` images came in earlier tasks.

        As in Si-Blurry, one follows each batch that takes the stream's count beyond a multiple of `test_every`.
        """

        def passed(count: int) -> int:
            return max(before + count - 1, 0) // self.test_every

        batches = ((start, min(start + self.batch, images)) for start in range(0, images, self.batch))
        return [stop for start, stop in batches if passed(stop) > passed(start)]
