"""A tiny stream of three tasks in which every weight, image and random draw comes from NumPy's frozen generator.

Other code can then be given exactly the same numbers, whatever the CPU or the release of torch.
"""

import json
import math
import random
import zlib
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import numpy as np
import torch
from PIL import Image
from safetensors.torch import save_file

from raycl.backbone.model import Backbone
from raycl.backbone.spec import BackboneSpec
from raycl.backbone.weights import resolve
from raycl.blocks.gaussians import RIDGE, TaskGaussians

NAMES = ("cat", "ship", "oak tree", "bridge", "wolf", "lamp")
TASKS, TRAIN_PER_CLASS, SIDE = 3, 4, 8
CAPTIONS = ("a red door", "two birds on a wire", "snow", "the old harbour at night", "a bowl of soup")
CLIP = {
    "embed_dim": 16,
    "quick_gelu": True,
    "vision_cfg": {"image_size": SIDE, "patch_size": 4, "layers": 2, "width": 64, "head_width": 64},
    "text_cfg": {"context_length": 12, "vocab_size": 49408, "layers": 2, "width": 8, "heads": 2},
}
VIT = {"img_size": SIDE, "patch_size": 4, "embed_dim": 32, "depth": 5, "num_heads": 2}


def generator(name):
    return np.random.RandomState(zlib.crc32(name.encode()))


def normal(name, shape):
    return torch.from_numpy(generator(name).standard_normal(tuple(shape))).float()


def uniform(name, shape):
    """Between -1 and 1."""
    return torch.from_numpy(generator(name).uniform(-1, 1, tuple(shape))).float()


def pictures(split, per_class):
    """Each class's pattern under noise, sorted by class."""
    patterns = generator("patterns").uniform(0, 160, (len(NAMES), 1, SIDE, SIDE, 3))
    pixels = patterns + generator(split).uniform(0, 95, (len(NAMES), per_class, SIDE, SIDE, 3))
    return [Image.fromarray(image) for image in pixels.reshape(-1, SIDE, SIDE, 3).astype(np.uint8)]


def _weight(name, shape):
    if name == "logit_scale":
        return torch.tensor(math.log(10))
    if len(shape) == 1:
        return 0.1 * normal(name, shape) + name.endswith("weight")
    return normal(name, shape) / math.sqrt(math.prod(shape[1:]))


def make_backbone(kind, folder):
    """A `clip` of open_clip or a `vit` of timm, loaded from `folder` as a user's would be."""
    import open_clip
    import timm

    if kind == "clip":
        model, file, prefix = open_clip.CLIP(**CLIP), "open_clip_model.safetensors", "local-dir:"
        (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": CLIP}))
    else:
        architecture, file, prefix = "vit_tiny_patch16_224", "model.safetensors", "timm:local-dir:"
        model = timm.create_model(architecture, num_classes=0, **VIT)
        source = {"input_size": [3, SIDE, SIDE], "crop_pct": 1.0, "num_classes": 0}
        config = {"architecture": architecture, "model_args": VIT, "pretrained_cfg": source}
        (folder / "config.json").write_text(json.dumps(config))
    save_file({name: _weight(name, values.shape) for name, values in model.state_dict().items()}, folder / file)
    return Backbone(resolve(BackboneSpec(model=f"{prefix}{folder}")), torch.device("cpu"), "fp32")


def write_references(folder):
    """The settings that give a method unlabelled images and captions. Four images fill one batch in any order."""
    (folder / "images").mkdir()
    for number, picture in enumerate(pictures("references", 1)[:4]):
        picture.save(folder / f"images/{number}.png")
    (folder / "captions.txt").write_text("\n".join(CAPTIONS))
    return {"reference_images": str(folder / "images"), "reference_captions": str(folder / "captions.txt")}


def order(count, **_):
    return torch.from_numpy(generator(f"order {count}").permutation(count))


def slot(count):
    return int(generator(f"slot {count}").randint(count))


def pseudo_features(mean_D, covariance_DD, count):
    """Draws that depend on the mean and the covariance alone, and not on how either is factorised."""
    values_D, vectors_DD = torch.linalg.eigh(covariance_DD.double())
    root_DD = (vectors_DD * values_D.sqrt()) @ vectors_DD.T
    return mean_D + normal("pseudo-features", (count, len(mean_D))) @ root_DD.float()


def _sample(gaussians, count, _generator):
    factor_KRD = gaussians.factor_KRD.double()
    covariance_KDD = factor_KRD.mT @ factor_KRD + RIDGE * torch.eye(factor_KRD.shape[-1])
    classes = zip(gaussians.mean_KD, covariance_KDD, strict=True)
    return torch.stack([pseudo_features(mean_D, covariance_DD, count) for mean_D, covariance_DD in classes])


def _dropout(values, p=0.5, training=True, inplace=False):
    """Drops whole channels, so that the order of the other axes does not matter."""
    return values * (uniform("dropped", values.shape[-1:]).abs() >= p) / (1 - p) if training and p else values


def _fill_uniform(values, low=0.0, high=1.0, **_):
    return values.copy_(low + (high - low) * (uniform("first values", values.shape) + 1) / 2)


@contextmanager
def fixed_draws():
    """Inside, each kind of random draw depends on its size alone."""
    with ExitStack() as stack:
        for owner, name, replacement in (
            (torch, "randperm", order),
            (torch, "randn_like", lambda values: normal("noise", [values.numel()]).view(values.shape)),
            (torch.Tensor, "uniform_", _fill_uniform),
            (torch.nn.functional, "dropout", _dropout),
            (random.Random, "randrange", lambda _, count: slot(count)),
            (TaskGaussians, "sample", _sample),
        ):
            stack.enter_context(patch.object(owner, name, replacement))
        yield
