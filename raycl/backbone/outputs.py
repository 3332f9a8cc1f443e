"""What one pass through the frozen image tower can keep of an image."""

from dataclasses import dataclass

from torch import Tensor

FEATURES, UNPROJECTED = "plain", "unprojected"
"""Names of outputs. They are also the ends of the feature store's file names, so they must not change."""
BLOCK = "block"


@dataclass(frozen=True)
class Outputs:
    """Which outputs a method reads. They lie side by side in one vector: features, unprojected, blocks."""

    unprojected: bool = False
    blocks: tuple[int, ...] = ()
    """The blocks whose class tokens it reads, counted from 1."""

    @property
    def names(self) -> tuple[str, ...]:
        return (FEATURES, *[UNPROJECTED] * self.unprojected, *(f"{BLOCK}{number}" for number in self.blocks))


@dataclass(frozen=True)
class Layout:
    """Where each output lies in that vector. With the defaults, the features fill it."""

    outputs: Outputs = Outputs()
    width: int | None = None
    unprojected_width: int = 0
    block_width: int = 0

    @property
    def total_width(self) -> int:
        assert self.width is not None
        return self.width + self.unprojected_width + len(self.outputs.blocks) * self.block_width

    def features(self, joined: Tensor) -> Tensor:
        return joined[..., : self.width]

    def unprojected(self, joined: Tensor) -> Tensor:
        if not self.outputs.unprojected:
            raise RuntimeError("To read `unprojected`, return Needs(unprojected=True) from the method's `needs`.")
        assert self.width is not None
        return joined[..., self.width : self.width + self.unprojected_width]

    def blocks(self, joined: Tensor) -> Tensor:
        if not self.outputs.blocks:
            raise RuntimeError("To read `blocks`, return Needs(blocks=(…)) from the method's `needs`.")
        count = len(self.outputs.blocks)
        return joined[..., -count * self.block_width :].unflatten(-1, (count, self.block_width))


def view_name(output: str, flipped: bool) -> str:
    """The name under which the feature store keeps an output of the plain or the flipped image."""
    if not flipped:
        return output
    return "flipped" if output == FEATURES else f"flipped-{output}"


def output_of(view: str) -> tuple[str, bool]:
    """The inverse of `view_name`."""
    return (FEATURES, True) if view == "flipped" else (view.removeprefix("flipped-"), view.startswith("flipped-"))
