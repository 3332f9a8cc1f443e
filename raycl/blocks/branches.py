"""One set of additions to the image tower for each task, frozen once that task is learned."""

from typing import Any

from torch import Tensor, nn

from raycl.backbone.model import Backbone
from raycl.learning.examples import Batch


class Branches(nn.ModuleList):
    """Alternative edits of the image tower, as a rule one a task. Each has `edits()`, like `Branch` and `LoRA`."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone = backbone

    def encode(self, batch: Batch, index: int) -> Tensor:
        branch: Any = self[index]
        return self.backbone.encode_images(batch.images, branch.edits())

    def finished_features(self, batch: Batch, index: int) -> Tensor:
        """The same, for a branch that will not change again: it encodes an evaluation image once a run."""
        return batch.remember(f"branch-{index}", lambda part: self.encode(part, index))
