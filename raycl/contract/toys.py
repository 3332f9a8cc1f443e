"""The data and the text-free backbone on which methods are checked. Nothing is downloaded."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from safetensors.torch import load_file, save_file

from raycl.backbone.demo import demo_folder
from raycl.data.benchmarks.digits import NAMES
from raycl.data.streams.splits import class_order

TINY = {"name": "digits", "classes": 4, "tasks": 2, "train_per_class": 5, "test_per_class": 3}
"""A `datasets` entry for checks that compare two computations, and so need no learning."""


def awkward_digits(root: Path) -> dict[str, Any]:
    """A `datasets` entry of image folders, in tasks of 4, 4 and 2 classes.

    In the second task one class has a single training image, and one has fewer than its memory quota.
    """
    arrival = [sorted(NAMES)[label] for label in class_order(10, 1993)]
    for name in NAMES:
        images = _digits(name)
        _save(root / "train" / name, images[: {arrival[4]: 1, arrival[5]: 3}.get(name, 20)])
        _save(root / "test" / name, images[20:32])
    return {"name": "awkward", "root": str(root), "tasks": 3, "templates": ["the digit {}.", "a handwritten {}."]}


def two_domains(root: Path) -> dict[str, Any]:
    """Three digits, and then two of them in negative, which must be learned anew."""
    for domain, names in (("plain", ("zero", "one", "four")), ("negative", ("zero", "one"))):
        for name in names:
            images = 255 - _digits(name) if domain == "negative" else _digits(name)
            _save(root / domain / "train" / name, images[:15])
            _save(root / domain / "test" / name, images[15:25])
    parts = [{"name": domain, "root": str(root / domain)} for domain in ("plain", "negative")]
    return {"name": "domains", "scenario": "domain", "parts": parts, "templates": ["the digit {}."]}


def _digits(name: str) -> np.ndarray:
    from sklearn.datasets import load_digits

    digits = load_digits()
    return (digits.images[digits.target == NAMES.index(name)] * 255 / 16).astype(np.uint8)


def _save(folder: Path, images: np.ndarray) -> None:
    folder.mkdir(parents=True)
    for index, pixels in enumerate(images):
        Image.fromarray(pixels).save(folder / f"{index:02d}.png")


_TIMM_NAMES = {
    "conv1": "patch_embed.proj",
    "ln_pre": "norm_pre",
    "transformer.resblocks": "blocks",
    "ln_1": "norm1",
    "attn.in_proj_": "attn.qkv.",
    "attn.out_proj": "attn.proj",
    "ln_2": "norm2",
    "c_fc": "fc1",
    "c_proj": "fc2",
    "ln_post": "norm",
}


def timm_vit(folder: Path) -> str:
    """A `backbone` entry: the demo's image tower as a timm ViT, without the projection and without text."""
    stored = load_file(demo_folder() / "open_clip_model.safetensors")
    tower = {name.removeprefix("visual."): value for name, value in stored.items() if name.startswith("visual.")}
    del tower["proj"]
    weights = {
        "cls_token": tower.pop("class_embedding")[None, None],
        "pos_embed": tower.pop("positional_embedding")[None],
    }
    for name, value in tower.items():
        for theirs, timms in _TIMM_NAMES.items():
            name = name.replace(theirs, timms)
        weights[name] = value
    config = {
        "architecture": "vit_tiny_patch16_224",
        "model_args": {"patch_size": 4, "embed_dim": 64, "depth": 2, "num_heads": 4, "pre_norm": True},
        "pretrained_cfg": {
            "input_size": [3, 16, 16],
            "crop_pct": 1.0,
            "mean": [0.5] * 3,
            "std": [0.5] * 3,
            "num_classes": 0,
        },
    }
    folder.mkdir(parents=True)
    (folder / "config.json").write_text(json.dumps(config))
    save_file(weights, folder / "model.safetensors")
    return f"timm:local-dir:{folder}"
