"""K: one task's classes, C: seen classes, N: examples of a class, B: batch, D: joint width, W: the text's width."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Literal, cast

import torch
import torch.nn.functional as F
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from raycl import Backbone, Batch, ClassText, Edit, Examples, Method, Needs, Predictor, Task, TrainingSettings
from raycl.blocks import Position, normal
from raycl.methods.shared import SoftPrompts

SLOPE = 0.2


def restarts(at: Position) -> float:
    """Cosines of which the first takes a tenth of the epochs, and each later one twice as long as the last."""
    doublings = math.log2(at.update // at.per_epoch / max(at.epochs / 10, 1) + 1)
    return (1 + math.cos(math.pi * (2 ** (doublings % 1) - 1))) / 2


class Networks(nn.Module):
    """A perceptron for each of K classes, side by side. With `normed`, batch norm follows each hidden layer."""

    def __init__(self, classes: int, widths: Sequence[int], normed: bool = False) -> None:
        super().__init__()

        def uniform(rows: int, columns: int, inputs: int) -> Tensor:
            return (2 * torch.rand(classes, rows, columns) - 1) / inputs**0.5

        hidden = widths[1:-1] if normed else ()
        self.weights = nn.ParameterList(uniform(inputs, outputs, inputs) for inputs, outputs in pairwise(widths))
        self.biases = nn.ParameterList(uniform(1, outputs, inputs) for inputs, outputs in pairwise(widths))
        self.gains = nn.ParameterList(torch.ones(classes, 1, width) for width in hidden)
        self.shifts = nn.ParameterList(torch.zeros(classes, 1, width) for width in hidden)

    def forward(self, x: Tensor) -> Tensor:
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            x = torch.baddbmm(bias, F.leaky_relu(x, SLOPE) if layer else x, weight)
            if layer < len(self.gains):
                variance, mean = torch.var_mean(x, 1, correction=0, keepdim=True)
                x = (x - mean) * (variance + 1e-5).rsqrt() * self.gains[layer] + self.shifts[layer]
        return x


class Generators(nn.Module):
    """One task's variational autoencoders, of which only the decoders are kept."""

    mean_K1D: Tensor
    deviation_K1D: Tensor

    def __init__(self, classes: int, width: int, settings: "Cgil.Settings") -> None:
        super().__init__()
        self.settings = settings
        self.decoders = Networks(classes, [settings.latent_width, *[settings.vae_width] * 2, width])

    def fit(self, task: Task, classes: list[Tensor]) -> None:
        """An example is a feature of each class. A class with fewer than the largest has its features repeated."""
        settings, (_, width), device = self.settings, classes[0].shape, classes[0].device
        self.register_buffer("mean_K1D", torch.stack([members.mean(0, keepdim=True) for members in classes]))
        self.register_buffer(
            "deviation_K1D", torch.stack([members.std(0, correction=0, keepdim=True) for members in classes])
        )
        rows = torch.arange(max(map(len, classes)), device=device)
        features_KND = torch.stack([members[rows % len(members)] for members in classes])
        standard_KND = (features_KND - self.mean_K1D) / self.deviation_K1D.clamp(min=1e-6)
        widths = [width, *[settings.vae_width] * 2, 2 * settings.latent_width]
        encoders = Networks(len(classes), widths, normed=True).to(device)

        def loss(batch: Batch) -> dict[str, Tensor]:
            x_KBD = batch.gather(batch.features).transpose(0, 1)
            mean, log_variance = encoders(x_KBD).chunk(2, dim=-1)
            decoded = self.decoders(mean + normal(mean.shape, task.generator(), device) * (log_variance / 2).exp())
            return {
                "reconstruction": (x_KBD - decoded).square().sum(-1).mean() / 2,
                "divergence": (log_variance.exp() + mean.square() - 1 - log_variance).sum(-1).mean() / 2,
            }

        task.fit(
            Examples.from_features(standard_KND.transpose(0, 1).contiguous(), torch.zeros(len(rows), dtype=torch.long)),
            loss,
            torch.optim.Adam([*encoders.parameters(), *self.parameters()], settings.vae_lr, fused=True),
            epochs=settings.vae_epochs,
            batch_size=settings.vae_batch_size,
            schedule=restarts,
        )

    @torch.no_grad()
    def sample(self, count: int, generator: torch.Generator) -> Tensor:
        noise = normal((len(self.mean_K1D), count, self.settings.latent_width), generator, self.mean_K1D.device)
        return self.decoders(noise) * self.deviation_K1D + self.mean_K1D


class ScaleAndShift(nn.Module):
    """A learned scale and shift. The source's batch norms are only that, as their statistics never change."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gain, self.shift = nn.Parameter(torch.ones(width)), nn.Parameter(torch.zeros(width))

    def forward(self, x: Tensor) -> Tensor:
        return x * self.gain + self.shift


class ClassPrompts(SoftPrompts):
    """Two tokens before a class's name: its own, and one that a shared network makes from its plain text feature."""

    def __init__(self, settings: Any, backbone: Backbone) -> None:
        super().__init__(settings, backbone)
        width = backbone.width
        hidden = (layer for _ in range(3) for layer in (nn.Linear(width, width), ScaleAndShift(width), nn.SELU()))
        self.network = nn.Sequential(*hidden, nn.Linear(width, backbone.text_tower.width))
        self.tokens = nn.ParameterList()

    @classmethod
    def prefix_for(cls, settings: Any) -> str:
        return "x x"

    def encode_classes(self, tokens_CL: Tensor, plain_CD: Tensor) -> Tensor:
        start, learned_C2W = self.start, torch.stack([torch.cat(list(self.tokens)), self.network(plain_CD)], dim=1)
        change_C2W = learned_C2W - self.backbone.embed_tokens(tokens_CL[:, start : start + 2])
        swap = Edit("input", 0, lambda stream: stream + F.pad(change_C2W, (0, 0, start, stream.shape[1] - start - 2)))
        return F.normalize(self.backbone.encode_text(tokens_CL, [swap]), dim=-1)


class Cgil(Method, name="cgil"):
    """CGIL: a small VAE learns each class's frozen features, and prompts are trained on what all the VAEs generate.

    Frascaroli et al., CLIP with Generative Latent Replay, BMVC 2024, with its settings for ImageNet-R, where it used
    ViT-L/14. Its code samples with exp(ℓ) as the deviation, and has exp(ℓ) as the variance in the divergence. Here it
    is the variance in both. A task's VAEs train side by side, each for as many updates as its largest class takes.
    """

    class Settings(TrainingSettings):
        epochs: PositiveInt = Field(60, description="Rounds of fresh generated features after each task.")
        batch_size: PositiveInt = 128
        lr: PositiveFloat = Field(0.05, description="The prompts' learning rate.")
        augment: Literal["none"] = Field("none", description="It learns from plain images.")
        pseudo_features: PositiveInt = Field(256, description="Generated for each class in each round.")
        vae_epochs: PositiveInt = Field(500, description="Passes over each class.")
        vae_batch_size: PositiveInt = Field(64, description="The features of each class in a VAE's batch.")
        vae_lr: PositiveFloat = Field(2e-4, description="The VAEs' learning rate at its peaks.")
        vae_width: PositiveInt = Field(512, description="The width of a VAE's hidden layers.")
        latent_width: PositiveInt = Field(256, description="The width of a VAE's latent code.")

    names_with_frozen_model = True
    space = {"lr": {"low": 1e-3, "high": 0.1, "log": True}}
    templates = ("a photo of a {}",)
    predicts_while_learning = False
    why_not = {"returning_classes": "It has one generator for each class, from the one task that brought it."}

    settings: Settings

    @classmethod
    def needs(cls, settings: Settings) -> Needs:
        return ClassPrompts.needs(settings)

    @classmethod
    def fewest_updates(cls, settings: Settings, task_sizes: Sequence[int], task_examples: Sequence[int]) -> int:
        return settings.epochs * math.ceil(task_sizes[0] * settings.pseudo_features / settings.batch_size)

    def setup(self) -> None:
        self.prompts, self.generators = ClassPrompts(self.settings, self.backbone), nn.ModuleList()

    def grow(self) -> None:
        classes = len(self.tasks[-1])
        self.prompts.tokens.append(0.02 * torch.randn(classes, self.backbone.text_tower.width))
        self.generators.append(Generators(classes, self.backbone.width, self.settings))

    def texts(self) -> tuple[Tensor, Tensor]:
        """Each seen class's tokens, and the unnormalised feature of its first hand-written prompt."""
        plain_CD = self.backbone.encode_text(self.backbone.tokenize([concept.prompts[0] for concept in self.concepts]))
        return self.prompts.prepare(self.concepts), plain_CD

    def generate(self, generator: torch.Generator) -> Examples:
        count = self.settings.pseudo_features
        features_CND = torch.cat([cast(Generators, of_task).sample(count, generator) for of_task in self.generators])
        return Examples.from_features(
            features_CND.flatten(0, 1), torch.arange(len(self.concepts)).repeat_interleave(count)
        )

    def learn(self, task: Task) -> None:
        settings, texts = self.settings, self.texts()
        cast(Generators, self.generators[-1]).fit(task, task.train.per_class(task.train.features, task.classes))

        def loss(batch: Batch) -> dict[str, Tensor]:
            logits_BC = self.cosine_logits(batch.features, self.prompts.encode_classes(*texts))
            return {"cross_entropy": F.cross_entropy(logits_BC, batch.labels)}

        optimizer = torch.optim.AdamW(self.prompts.parameters(), settings.lr, weight_decay=0, fused=True)
        task.fit(self.generate, loss, optimizer, epochs=settings.epochs, batch_size=settings.batch_size)

    def adapted_texts(self) -> Tensor:
        return self.prompts.encode_classes(*self.texts())

    def predictor(self) -> Predictor:
        text_CD = self.adapted_texts()
        return lambda batch: self.cosine_logits(batch.features, text_CD)

    def by_name(self, concepts: Sequence[ClassText]) -> Predictor:
        text_CD = self.text_features(concepts)
        return lambda batch: self.cosine_logits(batch.features, text_CD)

    def text_norms(self) -> float:
        return 1.0
