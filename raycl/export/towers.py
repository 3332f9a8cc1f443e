"""A model's copy of its frozen backbone, in the folder layout of the library that it came from."""

import shutil
from pathlib import Path

import torch

from raycl.backbone.loaders.files import LOCAL
from raycl.backbone.model import Backbone, load_backbone
from raycl.backbone.spec import BackboneSpec, Preprocess
from raycl.backbone.weights import loader_of, resolve
from raycl.errors import Damaged
from raycl.export.manifest import Manifest
from raycl.store.documents import Document
from raycl.store.folder import Folder
from raycl.store.keys import file_digest

FOLDER, LOADING = "backbone", "raycl.json"


class Loading(Document):
    """How to open the copy. Without this file it is an open_clip model with its published preprocessing."""

    prefix: str = LOCAL
    preprocess: Preprocess | None = None


def copy_backbone(backbone: Backbone, folder: Path) -> dict[str, str]:
    """Write the weights as safetensors, whatever they came as. Returns the SHA-256 of each file."""
    info, target = backbone.weights, folder / FOLDER
    loader = loader_of(info.model)
    loader.save(info, backbone.model, target)
    Loading(prefix=loader.FOLDER_PREFIX, preprocess=info.preprocess).save(Folder.at(target), LOADING)
    files = sorted(target.iterdir())
    for file in files:  # safetensors lets only the owner read, which would lock a server's user out
        shutil.copymode(target / LOADING, file)
    return {file.name: file_digest(file) for file in files}


def open_backbone(manifest: Manifest, folder: Path, device: torch.device) -> Backbone:
    for name, sha256 in manifest.backbone_files.items():
        if not (file := folder / FOLDER / name).is_file() or file_digest(file) != sha256:
            raise Damaged(f"{file} is missing or damaged")
    loading = Loading.load(Folder.at(folder / FOLDER), LOADING) or Loading()
    spec = BackboneSpec(model=f"{loading.prefix}{(folder / FOLDER).absolute()}", preprocess=loading.preprocess)
    return load_backbone(resolve(spec), device, manifest.precision)
