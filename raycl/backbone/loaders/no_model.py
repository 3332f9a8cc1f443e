"""`backbone: none`, for a dataset of features that were made elsewhere."""

from pathlib import Path

from torch import nn

from raycl.backbone.encoders import Encoders
from raycl.backbone.spec import BackboneInfo, BackboneSpec
from raycl.errors import InputError

NAME = FOLDER_PREFIX = "none"


def resolve(spec: BackboneSpec) -> BackboneInfo:
    """A backbone of width 0. Planning then gives it the width of each dataset's features."""
    if spec.preprocess:
        raise InputError("`backbone: none` reads no images. Remove this key.", "preprocess")
    return BackboneInfo(model=NAME, label=NAME, identity=NAME, width=0, image_blocks=0, context_length=0)


def fetch(info: BackboneInfo) -> str:
    return NAME


def local_paths(info: BackboneInfo) -> list[Path]:
    return []


def load(info: BackboneInfo) -> Encoders:
    return Encoders(nn.Module())


outline = load


def save(info: BackboneInfo, model: nn.Module, folder: Path) -> None:
    raise InputError(
        "this run has `backbone: none`, so no model could turn an image into its features. "
        "Name the backbone that made them, and submit the sweep again."
    )
