"""Write a trained method to a model's folder."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from filelock import FileLock
from safetensors import SafetensorError, safe_open

from raycl.errors import InputError, StorageError, some
from raycl.export import code, towers
from raycl.export.exemplars import ExemplarFormat, Exemplars, image_buffers, memories
from raycl.export.manifest import FILE, Manifest
from raycl.export.onnx_file import OnnxCheck, require_onnx, write_onnx
from raycl.export.towers import copy_backbone
from raycl.export.trained import Trained, reference_logits
from raycl.store.checkpoints import put_tensors
from raycl.store.folder import Folder, cache_folder
from raycl.store.keys import key_of
from raycl.store.runs import RunFolder

PARTIAL = ".partial-"
"""Begins the name of a hidden folder in which a model's files are written."""


class Written(NamedTuple):
    manifest: Manifest
    exemplars: Exemplars | None
    lacks_exemplars: bool
    """Whether the method replays exemplars that the model does not hold, so that it cannot learn."""
    onnx: OnnxCheck | None


def export_model(
    open_trained: Callable[[], Trained],
    target: Path,
    exemplars: bool | None = None,
    onnx: bool = False,
    finish: Callable[[Path], None] = lambda folder: None,
) -> Written:
    """`open_trained` is called once `target` is known to be free. `finish` may add files. A failure leaves nothing.

    With `exemplars` the model holds all of them, and with False none. By default it holds features, but no image.
    """
    if onnx:
        require_onnx()
    with locked(target):
        if target.is_file() or (target.is_dir() and any(target.iterdir())):
            raise InputError(f"{target} exists already. Give a new or an empty folder.")
        trained = open_trained()
        method, kept = trained.method, _exemplars(trained, exemplars)
        with staged(target) as partial:
            check = write_onnx(trained, partial) if onnx else None
            files = RunFolder(Folder.at(partial))
            manifest = Manifest(
                **dict(trained.recipe),
                plugins=[code.write_plugin(plugin, partial) for plugin in trained.plugins],
                backbone_files=copy_backbone(method.backbone, partial),
                state=put_tensors(files, "state", method.state_dict()),
                exemplars=put_tensors(files, "exemplars", kept.pack()) if kept else None,
                images_in_state=bool(image_buffers(method)),
                reference_logits=reference_logits(method),
            )
            manifest.write(partial)
            finish(partial)
            _move_in(partial, target)
    return Written(manifest, kept, bool(memories(method)) and not kept, check)


def _exemplars(trained: Trained, wanted: bool | None) -> Exemplars | None:
    method = trained.method
    if not wanted and (buffers := image_buffers(method)):
        raise InputError(
            f"{method.name} keeps images in its state ({some(buffers)}), so its model would hold training images. "
            "To export them, add --exemplars."
        )
    if wanted is None:
        wanted = not ExemplarFormat.of(method).images
    return trained.read_exemplars() if wanted and memories(method) else None


def copy_model(folder: Path, target: Path, exemplars: bool) -> None:
    """Copy what `load` reads, and no earlier state. Training images are copied only with `exemplars`."""
    manifest = Manifest.read(folder)
    if manifest.images_in_state and not exemplars:
        raise InputError(f"{manifest.method} keeps training images in its state. To copy them, give exemplars=True.")
    if manifest.exemplars and not exemplars:
        with safe_open(folder / manifest.exemplars.name, "pt") as stored:
            names = stored.keys()
        if "features" not in names:
            manifest = manifest.model_copy(update={"exemplars": None})
    for name in (towers.FOLDER, *[code.FOLDER] * bool(manifest.plugins)):
        shutil.copytree(folder / name, target / name)
    for blob in manifest.blobs:
        shutil.copy(folder / blob.name, target)
    manifest.write(target)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be the only writer of a model's folder, and clear away what a killed writer left in it."""
    with FileLock(cache_folder("locks") / key_of(str(folder.resolve()))):
        for partial in list(folder.glob(f"{PARTIAL}*/")):
            was_moving = any(not path.name.startswith(PARTIAL) for path in folder.iterdir())
            if was_moving and (partial / FILE).exists() and not (folder / FILE).exists():
                _move_in(partial, folder)
            shutil.rmtree(partial)
        yield


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """A hidden folder in `target`, which is deleted afterwards."""
    try:
        target.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=PARTIAL, dir=target) as name:
            yield Path(name)
    except StorageError as error:
        raise StorageError(str(target), error.cause) from None
    except (OSError, SafetensorError) as error:
        raise StorageError(str(target), getattr(error, "strerror", None) or str(error)) from None


def _move_in(partial: Path, target: Path) -> None:
    """The manifest moves last, so that `target` is a model only once it is whole."""
    for path in sorted(partial.iterdir(), key=lambda path: path.name == FILE):
        path.rename(target / path.name)
