"""Methods of the CLAP family on made-up features, and PyTorch's own decoder layer to compare with."""

import torch
import torch.nn.functional as F
from torch import nn

from raycl.data.benchmarks.digits import NAMES
from raycl.learning.examples import Batch, Examples
from raycl.methods.base import ClassText
from raycl.methods.loading.registry import find_method
from raycl.methods.shared.rehearsal import Phase
from raycl.run.learner import build, next_task, teach

TEMPLATES = ("the digit {}.", "a handwritten {}.", "a photo of a {}.")
# Classes differ in their number of prompts, as they do with descriptions from a file.
CONCEPTS = [ClassText(name, tuple(t.format(name) for t in TEMPLATES[: 3 - i % 3])) for i, name in enumerate(NAMES)]
TASKS = [range(4), range(4, 7), range(7, 9)]
LABELS = torch.arange(54) % 9
_noise = torch.randn(54, 64, generator=torch.Generator().manual_seed(0))
TRAIN = Examples.from_features(3 * _noise[LABELS] + _noise.flip(0) + 1, LABELS)
BATCH = Batch(TRAIN.pool, torch.arange(11))
IMAGES = F.normalize(BATCH.features, dim=-1)


def made(name, backbone, per_image=True, **settings):
    method = find_method(name)
    return build(method, method.Settings(augment="none", **settings), backbone, 0, len(TASKS), per_image)


def grown(name, backbone, **settings):
    """With all three tasks, and untrained."""
    method = made(name, backbone, **settings)
    torch.manual_seed(0)
    for task in TASKS:
        method.add_task(CONCEPTS[task.start : task.stop])
    return method


def teach_next(method, after_update=None):
    classes = TASKS[len(method.tasks)]
    task = next_task(method, len(classes), TRAIN)
    task.after_update = after_update
    teach(method, CONCEPTS[classes.start : classes.stop], task, 0)
    return task


def loss_of(method, batch, consolidating=False):
    """The sum of its terms, in the last task's main training or in consolidation."""
    return sum(method.loss(batch, Phase(consolidating, 0 if consolidating else TASKS[-1].start)).values())


def apart(owners):
    return torch.tensor([[one != other for other in owners] for one in owners])


def plain_decoder(vga, heads=1):
    """nn.TransformerDecoderLayer as a function of `vga`'s own parameters, so that gradients reach them."""

    def decode(text, context, mask):
        for ours in vga.layers:
            weights = {}
            for kind in ("weight", "bias"):
                modules = {"linear1": ours.feed_forward[0], "linear2": ours.feed_forward[3]}
                modules |= {f"norm{index + 1}": norm for index, norm in enumerate(ours.norms)}
                for name, part in (("self_attn", ours.among_classes), ("multihead_attn", ours.to_context)):
                    joined = [getattr(linear, kind) for linear in (part.query, part.key, part.value)]
                    weights[f"{name}.in_proj_{kind}"] = torch.cat(joined)
                    modules[f"{name}.out_proj"] = part.out
                weights |= {f"{name}.{kind}": getattr(module, kind) for name, module in modules.items()}
            layer = nn.TransformerDecoderLayer(text.shape[-1], heads, dropout=0.0, activation="gelu", device="meta")
            text = torch.func.functional_call(layer, weights, (text, context, mask), strict=True)
        return text

    return decode


def assert_same_with_gradients(ours, theirs, parameters, tolerance=1e-4):
    parameters = list(parameters)
    torch.testing.assert_close(ours, theirs, rtol=tolerance, atol=tolerance)
    direction = torch.randn(ours.shape, generator=torch.Generator().manual_seed(0))
    got, expected = (
        torch.autograd.grad(output, parameters, direction, retain_graph=True, materialize_grads=True)
        for output in (ours, theirs)
    )
    largest = max(gradient.abs().max().item() for gradient in expected)
    assert largest > 0
    for one, other in zip(got, expected, strict=True):
        torch.testing.assert_close(one, other, rtol=0, atol=tolerance * (other.abs().max().item() + largest / 100))
