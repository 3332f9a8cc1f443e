"""L: blocks, W: the tower's width, R: rank, B: batch."""

from functools import partial

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from raycl import Augment, Batch, Edit, GrowingHead, Method, Needs, Predictor, Task, TrainingSettings
from raycl.blocks import quarter_cosine


def free_directions(moment_WW: Tensor, protected_WW: Tensor) -> tuple[Tensor, Tensor]:
    """The left singular vectors of (I − P)S as rows, and their values. A row is zero where only rounding is left."""
    left_WW, value_W, _ = torch.linalg.svd(moment_WW - protected_WW @ moment_WW)
    rows_WW = left_WW.T * (value_W > 1e-7 * moment_WW.norm())[:, None]
    # A singular vector's sign is arbitrary, so the largest entry is made positive.
    return rows_WW * rows_WW.gather(1, rows_WW.abs().argmax(1, keepdim=True)).sign(), value_W


def protect(moment_WW: Tensor, protected_WW: Tensor, threshold: float, fewer: bool) -> Tensor:
    """DualGPM: P grows by the fewest directions that give ‖PS‖² ≥ threshold·‖S‖², or by one `fewer`."""
    rows_WW, value_W = free_directions(moment_WW, protected_WW)
    uncovered_W = value_W.square().flip(0).cumsum(0).flip(0) / moment_WW.square().sum()
    count = int((uncovered_W > 1 - threshold).sum())
    added_RW = rows_WW[: max(count - 1, 1) if fewer else count]
    return protected_WW + added_RW.T @ added_RW


class Update(nn.Module):
    """One task's low-rank update. Keys and values share `down`, which is fixed."""

    down_LRW: Tensor

    def __init__(self, blocks: int, rank: int, width: int) -> None:
        super().__init__()
        self.register_buffer("down_LRW", torch.zeros(blocks, rank, width))
        self.up_LR2W = nn.Parameter(torch.zeros(blocks, rank, 2 * width))


def _add(down_RW: Tensor, up_R2W: Tensor, tokens: Tensor, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    key_change, value_change = (tokens @ down_RW.T @ up_R2W).chunk(2, dim=-1)
    return keys + key_change, values + value_change


class InfLoRA(Method, name="inflora"):
    """InfLoRA: each task's low-rank update reads only those directions of its inputs that earlier tasks hardly use.

    Liang and Li, Interference-Free Low-Rank Adaptation for Continual Learning, CVPR 2024, with its settings for
    CIFAR-100. The inputs' second moments are measured on plain images, where the source augments them.
    """

    class Settings(TrainingSettings):
        epochs: PositiveInt = 20
        batch_size: PositiveInt = 128
        lr: PositiveFloat = 5e-4
        augment: Augment = "crop"
        rank: PositiveInt = Field(10, description="The rank of each task's update to keys and values.")
        threshold: float = Field(
            0.95, gt=0, lt=1, description="ε₀: the share of task 1's inputs that is protected. It rises towards 1."
        )

    version = 2
    space = {"lr": {"low": 5e-5, "high": 5e-3, "log": True}, "threshold": {"low": 0.8, "high": 0.99}}
    returning_classes = True
    loss_within_task = True

    settings: Settings
    protected_LWW: Tensor
    """For each block, the projector onto the inputs that later tasks must leave alone."""

    @classmethod
    def needs(cls, settings: Settings) -> Needs:
        return Needs(features=False, images=True, image_blocks=1)

    def setup(self) -> None:
        tower = self.backbone.image_tower
        self.updates, self.head = nn.ModuleList(), GrowingHead(self.backbone.width)
        self.register_buffer("protected_LWW", torch.zeros(tower.depth, tower.width, tower.width, dtype=torch.float64))

    def grow(self) -> None:
        tower = self.backbone.image_tower
        self.updates.append(Update(tower.depth, min(self.settings.rank, tower.width), tower.width))
        self.head.grow(len(self.tasks[-1]))

    def edits(self) -> list[Edit]:
        """All tasks' updates as one of a higher rank."""
        down_LRW = torch.cat([update.get_buffer("down_LRW") for update in self.updates], dim=1)
        up_LR2W = torch.cat([update.get_parameter("up_LR2W") for update in self.updates], dim=1)
        blocks = enumerate(zip(down_LRW, up_LR2W, strict=True))
        return [Edit("attention", block, partial(_add, *pair)) for block, pair in blocks]

    def encode(self, batch: Batch) -> Tensor:
        return self.backbone.encode_images(batch.images, self.edits())

    def moments(self, task: Task) -> Tensor:
        """For each block, the sum of hhᵀ over the attention's inputs. Neither of its uses depends on its scale."""

        def batch_moments(batch: Batch) -> Tensor:
            inputs: list[Tensor] = []

            def note(tokens: Tensor, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
                inputs.append(tokens.flatten(0, 1).float())
                return keys, values

            notes = [Edit("attention", block, note) for block in range(len(self.protected_LWW))]
            self.backbone.encode_images(batch.images, self.edits() + notes)
            return torch.stack([tokens.T @ tokens for tokens in inputs]).double()

        return task.train.add_up(torch.zeros_like(self.protected_LWW), batch_moments)

    def learn(self, task: Task) -> None:
        settings, update = self.settings, self.updates[-1]
        blocks = zip(update.get_buffer("down_LRW"), self.moments(task), self.protected_LWW, strict=True)
        for down_RW, moment_WW, protected_WW in blocks:
            down_RW.copy_(free_directions(moment_WW, protected_WW)[0][: len(down_RW)] / 3**0.5)
        self.fit(
            task,
            lambda batch: {"cross_entropy": self.head.loss_within(task, self.encode(batch), batch.labels)},
            torch.optim.Adam([*update.parameters(), *self.head.layers_of(task).parameters()], settings.lr, fused=True),
            schedule=quarter_cosine,
        )
        progress = min(task.index, self.planned_tasks - 1) / self.planned_tasks
        threshold = settings.threshold + (1 - settings.threshold) * progress
        for moment_WW, protected_WW in zip(self.moments(task), self.protected_LWW, strict=True):
            protected_WW.copy_(protect(moment_WW, protected_WW, threshold, fewer=task.index == 0))

    def predictor(self) -> Predictor:
        return lambda batch: self.head(self.encode(batch))
