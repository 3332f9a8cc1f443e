"""CLAP's network: prompts, then visual-guided attention, then a probabilistic head for each task. T: tasks."""

from collections.abc import Sequence
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from raycl import Batch, ClassText, Edit, Examples
from raycl.methods.families.heads.clap.heads import Gaussian, TaskHead, adjustments
from raycl.methods.families.heads.clap.settings import ModelSettings
from raycl.methods.families.heads.clap.vga import VisualGuidedAttention
from raycl.methods.shared import Prompts, as_images


class Network(nn.Module):
    context_CD: Tensor
    """Each class's mean image feature, which takes the place of the batch at test time."""
    test_noise_CD: Tensor

    def __init__(self, settings: ModelSettings, prompts: Prompts) -> None:
        super().__init__()
        self.settings, self.prompts, self.backbone = settings, prompts, prompts.backbone
        self.vga = VisualGuidedAttention(
            self.backbone.width, settings.vga_layers, settings.attention_heads, settings.dropout
        )
        self.heads, self.tokens = nn.ModuleList(), nn.ParameterList()
        self.register_buffer("context_CD", torch.zeros(0))
        self.register_buffer("test_noise_CD", torch.zeros(0))

    def grow(self, concepts: Sequence[ClassText], tasks: Sequence[range], task_heads: bool = True) -> None:
        """Take in all seen classes, and give a head to each task that has new ones and no head yet."""
        tasks = [task for task in tasks if task]
        settings, width, device = self.settings, self.backbone.width, self.backbone.device
        self.tasks, self.prepared = tasks, self.prompts.prepare(concepts)
        self.written = [self.backbone.embed_prompts(concept.prompts) for concept in concepts]
        """The hand-written prompts' features. They start the heads and are distilled, even if prompts are learned."""
        self.written_mean_CD = torch.stack([prompts.mean(0) for prompts in self.written])
        variance_CD = torch.stack([prompts.var(0, correction=min(len(prompts) - 1, 1)) for prompts in self.written])
        while len(self.heads) < (len(tasks) if task_heads else 1):
            head = TaskHead(width, settings.head_layers, settings.normed_heads, settings.variational)
            if settings.language_init:
                head.start_from(self.written_mean_CD, variance_CD)
            self.heads.append(head)
        while settings.task_tokens and len(self.tokens) < len(tasks):
            self.tokens.append(0.02 * torch.randn(width))
        if settings.inference == "sampled":
            self.test_noise_CD = torch.zeros_like(variance_CD)  # for predictions in the middle of a task

        self.task_C = torch.tensor([index for index, task in enumerate(tasks) for _ in task], device=device)
        self.share_C = 1 / self.task_C.bincount()[self.task_C]
        """Weights that turn a sum over classes into the sum over tasks of each one's mean."""
        owners = torch.cat([self.task_C, torch.arange(len(self.tokens), device=device)])
        self.apart = owners[:, None] != owners
        """True where two of the attention's queries, the classes and then any tokens, are of different tasks."""

    def guide(self, text_GCD: Tensor, context_GND: Tensor) -> Tensor:
        """H = E + VGA(E, context). A task's token is one more query, whose output its classes receive too."""
        if not self.vga.layers:
            return text_GCD
        if not self.tokens:
            return text_GCD + self.vga(text_GCD, context_GND, self.apart)
        tokens_GTD = torch.stack(list(self.tokens)).expand(len(text_GCD), -1, -1)
        output = self.vga(torch.cat([text_GCD, tokens_GTD], dim=1), context_GND, self.apart)
        guided_GCD, tokens_GTD = output.split([len(self.task_C), len(self.tokens)], dim=1)
        return text_GCD + guided_GCD + tokens_GTD[:, self.task_C]

    def adjust(self, guided_GCD: Tensor) -> Gaussian:
        """The distribution of z."""
        sizes = [len(task) for task in self.tasks] if len(self.heads) > 1 else [len(self.task_C)]
        return adjustments(cast(Sequence[TaskHead], self.heads), guided_GCD.split(sizes, dim=1))

    def patches(self, batch: Batch) -> Tensor:
        """Unit features of each image's tokens but the first. Each goes through the tower's final norm and
        projection as if it were a whole image."""
        edit = Edit("output", self.backbone.image_tower.depth - 1, lambda tokens: as_images(tokens[:, 1:]))
        return F.normalize(self.backbone.encode_images(batch.images, [edit]), dim=-1).unflatten(0, (len(batch), -1))

    def class_means(self, examples: Examples) -> Tensor:
        by_class = examples.per_class(examples.map(self.prompts.image), range(len(self.task_C)))
        return F.normalize(torch.stack([unit.mean(0) for unit in by_class]), dim=-1)

    def settle(self, examples: Examples) -> None:
        """Store the test context, from these examples of every seen class, and the noise of sampled inference."""
        self.context_CD = self.class_means(examples)
        if self.settings.inference == "sampled":
            self.test_noise_CD = torch.randn(self.context_CD.shape).to(self.context_CD)
