"""A backbone and images for timing alone, so that a machine can be measured with nothing downloaded."""

import json
from pathlib import Path

import numpy as np
from PIL import Image
from safetensors.torch import save_model

from benchmarks.bench import GPUS
from raycl.learning.examples import IMAGE_BATCH


def random_backbone(folder: Path) -> str:
    import open_clip

    folder.mkdir()
    config = open_clip.get_model_config("ViT-B-16")
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    save_model(open_clip.CLIP(**config), str(folder / "open_clip_model.safetensors"))
    return f"local-dir:{folder}"


def noise_images(folder: Path) -> str:
    """PNG files of CIFAR's size."""
    random = np.random.RandomState(0)
    for part, count in (("train", IMAGE_BATCH), ("test", 1)):
        for label in range(100 if GPUS else 2):
            (own := folder / part / f"thing {label}").mkdir(parents=True)
            for index, pixels in enumerate(random.randint(256, size=(count, 32, 32, 3), dtype=np.uint8)):
                Image.fromarray(pixels).save(own / f"{index}.png")
    return str(folder)


def noise_features(folder: Path) -> str:
    """A `features` dataset of 100 classes, at CLIP's width."""
    folder.mkdir()
    random, labels = np.random.RandomState(0), np.arange(2000) % 100
    for part in ("train", "test"):
        np.savez(folder / f"{part}.npz", features=random.randn(len(labels), 512).astype(np.float32), labels=labels)
    (folder / "classes.txt").write_text("\n".join(f"thing {label}" for label in range(100)))
    return str(folder)
