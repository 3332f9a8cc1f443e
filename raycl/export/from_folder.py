"""Open the method in a model's folder."""

from pathlib import Path

import torch

from raycl.errors import InputError
from raycl.export.code import read_plugin, require_same_source, stored_method
from raycl.export.exemplars import Exemplars
from raycl.export.manifest import FILE, Manifest, Recipe, earlier_folder
from raycl.export.towers import open_backbone
from raycl.export.trained import Trained, restore_checked
from raycl.store.checkpoints import get_tensors
from raycl.store.folder import Folder
from raycl.store.runs import RunFolder


def open_folder(folder: Path, device: torch.device, step: int | None = None, trust_code: bool = False) -> Trained:
    """With `step`, the model as it was after that task, before `learn` taught it more."""
    manifest = Manifest.read(home := _home_of(folder, step))
    files = RunFolder(Folder.at(home))
    stored = [read_plugin(folder, entry) for entry in manifest.plugins]
    where = " and ".join(str(folder / entry) for entry in manifest.plugins)
    kind, plugins = stored_method(manifest.method, stored, trust_code, where)
    require_same_source(kind, plugins, manifest)

    recipe = Recipe(**{name: getattr(manifest, name) for name in Recipe.model_fields})
    if stored and not plugins:  # the program's class stands in for the stored code, so it must prove itself
        recipe = recipe.model_copy(update={"source": stored[-1].fingerprint})
    backbone, state = open_backbone(manifest, folder, device), get_tensors(files, manifest.state)
    method, recipe = restore_checked(kind, plugins, recipe, backbone, state, manifest.reference_logits)

    def read_exemplars() -> Exemplars | None:
        return Exemplars.unpack(get_tensors(files, manifest.exemplars)) if manifest.exemplars else None

    return Trained(recipe, method, plugins, read_exemplars, read_test_images=lambda count: [])


def _home_of(folder: Path, step: int | None) -> Path:
    """The folder with the manifest and the state of `step`."""
    learned = len(Manifest.read(folder).tasks)
    if step in (None, learned):
        return folder
    kept = [number for number in range(1, learned) if (earlier_folder(folder, number) / FILE).is_file()]
    if step not in kept:
        steps = ", ".join(map(str, [*kept, learned]))
        raise InputError(f"the model has its state after these tasks only: {steps}. Give one of those.", "step")
    return earlier_folder(folder, step)
