import torch
import torch.nn.functional as F
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from raycl import Batch, ClassGaussians, GrowingHead, Predictor, Task, cosine, drop_after
from raycl.blocks import by_epoch, momentum_sgd
from raycl.methods.shared import WholeTower, WholeTowerSettings

WEIGHT_DECAY = 5e-4


class Slca(WholeTower, name="slca"):
    """SLCA: the whole image tower learns slowly, then the heads are aligned on features drawn from class Gaussians.

    Zhang et al., Slow Learner with Classifier Alignment, ICCV 2023, with its settings for CIFAR-100. A ViT without
    text gets a new final LayerNorm, as in the source. CLIP keeps its own, and the heads read the projected feature.
    The crop is that of `finetune`.
    """

    class Settings(WholeTowerSettings):
        lr: PositiveFloat = Field(1e-4, description="The tower's learning rate.")
        head_lr: PositiveFloat = Field(1e-2, description="The heads' learning rate, in both stages.")
        drop_after: float = Field(0.9, gt=0, le=1, description="The share of the epochs before the rates fall tenfold.")
        alignment_epochs: PositiveInt = Field(5, description="Rounds of fresh pseudo-features after each task.")
        pseudo_features: PositiveInt = Field(256, description="Features drawn a class and round; also the batch size.")
        temperature: PositiveFloat = Field(0.1, description="τ: divides the normalised logits in alignment.")

    version = 2
    predicts_while_learning = False
    loss_within_task = True

    settings: Settings

    def setup(self) -> None:
        super().setup()
        if self.backbone.weights.image_blocks and not self.backbone.weights.has_text:
            for final_norm in [module for module in self.tower.modules() if isinstance(module, nn.LayerNorm)][-1:]:
                final_norm.reset_parameters()
        self.aligned = GrowingHead(self.backbone.width)
        """The heads that predict. The next task goes on from the heads as they were before alignment."""
        self.gaussians = ClassGaussians()

    def grow(self) -> None:
        super().grow()
        self.aligned.grow(len(self.tasks[-1]))
        self.gaussians.grow()

    def learn(self, task: Task) -> None:
        settings = self.settings
        self.fit(
            task,
            lambda batch: {"cross_entropy": self.head.loss_within(task, self.encode(batch), batch.labels)},
            self.sgd(self.head.layers_of(task).parameters(), WEIGHT_DECAY),
            schedule=drop_after(settings.drop_after),
        )
        self.gaussians.update(task, task.train.map(self.encode))
        self.aligned.load_state_dict(self.head.state_dict())
        if task.index > 0:
            shift_CD = self.shift()
            task.fit(
                lambda generator: self.gaussians.sample(settings.pseudo_features, generator, shift_CD),
                self.alignment_loss,
                momentum_sgd(self.aligned.parameters(), settings.head_lr, WEIGHT_DECAY),
                epochs=settings.alignment_epochs,
                batch_size=settings.pseudo_features,
                schedule=by_epoch(cosine()),
            )

    @property
    def head_sizes(self) -> list[int]:
        """The new classes of each task that has any, and so a head."""
        return [len(task) for task in self.tasks if task]

    def shift(self) -> Tensor:
        """The offset that takes the mean μ of a class of task k to (0.9 + 0.1 k/t) μ."""
        mean_CD, sizes = self.gaussians.mean_CD, self.head_sizes
        recency_C = mean_CD.new_tensor([k / len(sizes) for k, size in enumerate(sizes, 1) for _ in range(size)])
        return 0.1 * (recency_C[:, None] - 1) * mean_CD

    def alignment_loss(self, batch: Batch) -> dict[str, Tensor]:
        logits_BC = self.aligned(batch.features)
        norm_BT = torch.stack([part.norm(dim=1) for part in logits_BC.split(self.head_sizes, 1)], dim=1)
        rho_B1 = norm_BT.mean(1, keepdim=True) + 1e-7
        return {"alignment": F.cross_entropy(logits_BC / (self.settings.temperature * rho_B1), batch.labels)}

    def predictor(self) -> Predictor:
        return lambda batch: self.aligned(self.encode(batch))
