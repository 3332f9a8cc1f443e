from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from torch import Tensor, nn

from raycl import BackboneInfo, Batch, ClassText, Method, Needs, Predictor, Published, Task
from raycl.methods.families.heads.clap.inference import Inference
from raycl.methods.families.heads.clap.network import Network
from raycl.methods.families.heads.clap.objective import objective
from raycl.methods.families.heads.clap.settings import ClapSettings
from raycl.methods.shared import Phase, Prompts, Rehearsal


class ClapFamily(Method):
    """CLAP's network and its predictions, however it is trained."""

    Learner: ClassVar[type[Prompts]] = Prompts
    version = 2
    space = {
        "mc_samples": {"choices": [1, 5, 10, 15, 20, 25, 30, 50]},
        "kd_weight": {"choices": [1, 5, 10, 15, 20, 25]},
        "kl_weight": {"choices": [1e-4, 1e-3, 1e-2, 1e-1]},
        "lr": {"choices": [5e-4, 1e-3, 5e-3]},
    }
    published = Published("by_task", "attends to the whole test batch, whose images all come from one task")
    returning_classes = True
    epochs_for_one_batch = 20

    @classmethod
    def needs(cls, settings: Any) -> Needs:
        needs = cls.Learner.needs(settings)
        return replace(needs, images=True, image_blocks=1) if settings.context == "patches" else needs

    @classmethod
    def check(cls, settings: Any, weights: BackboneInfo, task_sizes: Sequence[int]) -> None:
        super().check(settings, weights, task_sizes)
        cls.Learner.check(settings, weights)

    def setup(self) -> None:
        self.network = Network(self.settings, self.Learner(self.settings, self.backbone))

    def predictor(self) -> Predictor:
        return Inference(self.network, self.per_image).predictor()

    def embedder(self) -> Predictor:
        """Patches go through the tower as images of their own, and are no part of the image's feature."""
        return self.network.prompts.image if self.settings.context == "patches" else super().embedder()

    def by_name(self, concepts: Sequence[ClassText]) -> Predictor:
        return Inference(self.network, self.per_image).by_name(concepts)

    def among_all(self, future: Sequence[ClassText]) -> None:
        """Not offered. A future class has no head, so its score does not compare with a learned class's."""

    def adapted_texts(self) -> Tensor | None:
        return Inference(self.network, self.per_image).adapted_texts()

    def text_norms(self) -> Tensor | None:
        text_CD = self.adapted_texts()
        return None if text_CD is None else text_CD.norm(dim=-1)

    def latent_means(self) -> Tensor:
        return Inference(self.network).latents().mu[0]


class Clap(ClapFamily, Rehearsal, name="clap"):
    """CLAP4CLIP: probabilistic adapters on the text features, guided by the images.

    Jha, Gong and Yao, NeurIPS 2024, arXiv:2403.19137. Optimiser settings and herding are the paper's; the
    heads' initialisation and the reach of distillation are the authors' code's. That code herds on logits, and
    this on image features. At test time that code attends to the whole batch. Here the context is the exemplars'
    class means, unless the protocol is `published`.
    """

    Settings = ClapSettings
    settings: ClapSettings

    def grow(self) -> None:
        self.network.grow(self.concepts, self.tasks, self.settings.task_heads)

    def learn(self, task: Task) -> None:
        if task.after_update and not task.index:  # `watched` needs a context before there are exemplars
            self.network.context_CD = self.network.class_means(task.train)
        super().learn(task)
        self.network.settle(self.memory.examples(task))

    def begin(self, phase: Phase) -> list[nn.Parameter]:
        """Main training updates the attention and the task's own heads. Consolidation updates every head."""
        network, past = self.network, self._past_heads(phase)
        network.vga.train(not phase.consolidating)
        vga = [] if phase.consolidating else network.vga.parameters()
        heads = network.heads[past:] if self.settings.task_heads else network.heads
        return [*network.prompts.parameters(), *vga, *heads.parameters(), *list(network.tokens)[past:]]

    def loss(self, batch: Batch, phase: Phase) -> dict[str, Tensor]:
        first = self.network.tasks[self._past_heads(phase)].start
        past = self.tasks[:-1] if self.settings.distillation == "paper" else None
        return objective(self.network, batch, first, phase.consolidating, past)

    def _past_heads(self, phase: Phase) -> int:
        """The number of heads that stay frozen, because all their classes come before those of the phase."""
        return sum(task.stop <= phase.first for task in self.network.tasks)

    def watched(self) -> dict[str, Tensor]:
        """The mean L2 norms of μ and σ, over the newest task's classes and over the earlier ones."""
        latents, first = Inference(self.network).latents(), self.tasks[-1].start
        return {
            f"{name}_{age}": norms.mean()
            for name, values_GCD in latents._asdict().items()
            if values_GCD is not None
            for age, norms in zip(("past", "new"), values_GCD[0].norm(dim=-1).tensor_split([first]), strict=True)
            if len(norms)
        }

    def update_memory(self, task: Task, features: Callable[[Batch], Tensor] | None = None) -> None:
        if self.settings.selector not in ("herding", "random"):
            self.network.settle(self.memory.examples(task) + task.train)  # the new classes have no exemplars yet
        super().update_memory(task, features or self.network.prompts.image)

    def logit_draws(self) -> Callable[[Batch], Tensor]:
        return Inference(self.network).logit_draws()
