"""Savings in the text and image towers."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from unittest import mock

import torch
from torch import Tensor

from benchmarks.bench import GPUS, Bench, alternating, backbone_of, machine, method_of, ratio, seconds
from raycl.backbone.model import Backbone, load_backbone
from raycl.data.dataset import Split
from raycl.learning.examples import IMAGE_BATCH
from raycl.methods.families.prompts.attriclip import AttriClipPrompts
from raycl.methods.shared.learner import Texts
from raycl.run.features import missing_shards
from raycl.run.learner import next_task, teach
from raycl.run.pools import open_examples
from raycl.run.spec import Run

PRECISIONS = ("fp32", "bf16", "fp16") if GPUS else ("fp32",)
BATCH = IMAGE_BATCH if GPUS else 16


def prompts(bench: Bench) -> Iterator[str]:
    """A task of prompt learning, against the same with every prompt encoded over all 77 token positions."""

    def for_each_image(learner: AttriClipPrompts, prepared: Tensor) -> Texts:
        return lambda image_BD: learner._encode_selections(prepared, learner.select(image_BD))

    def plainly(run: Run, backbone: Backbone) -> None:
        with (
            mock.patch.object(backbone.text, "_causal", False),
            mock.patch.object(AttriClipPrompts, "texts", for_each_image),
        ):
            _first_task(run)

    for name in ("coop", "attriclip"):
        data = bench.on_features(classes=20, tasks=2, train_per_class=4)
        plan = bench.plan(datasets=data, methods={"name": name, "params": {"epochs": 1}})
        run = plan.experiments[0].run({}, 0, "test")
        _first_task(run)
        times = alternating(partial(plainly, run, backbone_of(plan)), partial(_first_task, run), 3)
        yield f"{name}: " + ratio(*times, "s", "2")


def encoding(bench: Bench) -> Iterator[str]:
    """Filling the feature store, against `encode_image` on ready tensors."""
    for precision in PRECISIONS:
        data = bench.on_images(classes=100 if GPUS else 2, tasks=1, train_per_class=BATCH, test_per_class=1)
        plan = bench.plan(datasets=data, methods="ncm", precision=precision)
        backbone, (encoder, shards) = backbone_of(plan), missing_shards([plan.experiments[0].run({}, 0, "test")])[0]
        ready = [_ready(backbone, shards[0].images)] * len(shards)
        _encode(backbone, ready[:1])
        fill = partial(encoder.encode, shards, replace(machine(), cpus=8) if GPUS else machine())
        bare, ours = alternating(partial(_encode, backbone, ready), fill, 2 if GPUS else 20)
        yield f"{precision}: {sum(map(len, shards)) / ours:.1f} images/s, {100 * bare / ours:.0f}% of bare (target 90%)"
    if not GPUS:
        yield "CUDA in fp32, bf16 and fp16: not measured"


def kernels(bench: Bench) -> Iterator[str]:
    """The image tower compiled and in half precision, against eager fp32."""
    plan = bench.plan(datasets=bench.on_images(classes=2, tasks=1, train_per_class=BATCH // 2), methods="ncm")
    plain = backbone_of(plan)
    ready = [_ready(plain, plan.experiments[0].run({}, 0, "test").inputs.stream.train)]
    expected = _encode(plain, ready)
    for precision, compiled in [(precision, compiled) for precision in PRECISIONS for compiled in (False, True)][1:]:
        other = load_backbone(plain.weights, plain.device, precision, compiled)
        first = seconds(partial(_encode, other, ready))
        error = ((_encode(other, ready) - expected).norm(dim=-1) / expected.norm(dim=-1)).max()
        times = alternating(partial(_encode, plain, ready), partial(_encode, other, ready), 20)
        yield (
            f"{precision}{', compiled' * compiled}: {ratio(*times, 's a batch', 'none')}; {first:.0f} s for the first; "
            f"features differ by at most {error:.0e} of their length"
        )
    if not GPUS:
        yield "CUDA in bf16 and fp16, and compiled: not measured"


def _ready(backbone: Backbone, split: Split) -> Tensor:
    return torch.stack([backbone.preprocess(split.image(row)) for row in range(len(split))]).to(backbone.device)


@torch.no_grad()
def _encode(backbone: Backbone, batches: list[Tensor]) -> Tensor:
    return torch.cat([backbone.encode_images(images) for images in batches])


def _first_task(run: Run) -> None:
    method, concepts = method_of(run), run.inputs.concepts_by_task[0]
    train, _ = open_examples(run, method.backbone, machine())
    teach(method, concepts, next_task(method, len(concepts), train), run.seed)


ROWS = (prompts, encoding, kernels)
