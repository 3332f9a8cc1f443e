"""Classify images with the model.onnx beside this file. It needs only onnxruntime, NumPy and Pillow.

    python predict.py IMAGE...

In Python, `Classifier().logits(paths)` has a column for each of `Classifier().classes`.
"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from PIL import Image, ImageOps

MODEL, SETTINGS = "model.onnx", "preprocess.json"
BATCH = 32


class Classifier:
    def __init__(self, folder: str | Path = Path(__file__).parent, providers: Sequence[str] | None = None) -> None:
        self.settings = json.loads(Path(folder, SETTINGS).read_bytes())
        self.classes: list[str] = self.settings["classes"]
        self.session = onnxruntime.InferenceSession(
            Path(folder, MODEL), providers=providers or ["CPUExecutionProvider"]
        )

    def logits(self, images: Sequence[str | Path | Image.Image]) -> np.ndarray:
        parts = [np.zeros((0, len(self.classes)), np.float32)]
        for start in range(0, len(images), BATCH):
            batch = np.stack([preprocess(image, self.settings) for image in images[start : start + BATCH]])
            parts += self.session.run(["logits"], {"images": batch})
        return np.concatenate(parts)


def preprocess(image: str | Path | Image.Image, settings: dict[str, Any]) -> np.ndarray:
    """Resize, crop the centre and normalise. The result is float32, of shape (3, height, width)."""
    if not isinstance(image, Image.Image):
        with Image.open(image) as opened:
            return preprocess(opened, settings)
    image = upright_rgb(image, settings["bit_depth"])
    if isinstance(resize := settings["resize"], int):  # the short side, with the proportions kept
        width, height = (int(resize * side / min(image.size)) for side in image.size)
    else:
        height, width = resize
    image = image.resize((width, height), Image.Resampling[settings["interpolation"].upper()])
    crop_height, crop_width = settings["crop"]
    top, left = round((height - crop_height) / 2), round((width - crop_width) / 2)
    pixels = np.asarray(image.crop((left, top, left + crop_width, top + crop_height)), np.float32) / 255
    mean, std = (np.array(settings[name], np.float32) for name in ("mean", "std"))
    return ((pixels - mean) / std).transpose(2, 0, 1)


def upright_rgb(image: Image.Image, bit_depth: int) -> Image.Image:
    """Apply the EXIF orientation, bring 16-bit grey to 8 bits, and lay transparency over white."""
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):
        step = (2**bit_depth - 1) / 255
        return image.convert("I").point(lambda value: value / step + 0.5).convert("RGB")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


if __name__ == "__main__":
    classifier, files = Classifier(), sys.argv[1:]
    for file, label in zip(files, classifier.logits(files).argmax(1), strict=True):
        print(json.dumps({"image": file, "label": classifier.classes[label]}))
