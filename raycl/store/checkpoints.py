"""Tensors in a run's folder, as safetensors files. Nothing is pickled."""

from collections.abc import Mapping

import torch
from safetensors.torch import load, save
from torch import Tensor

from raycl.store.keys import digest, key_of
from raycl.store.runs import Blob, Checkpoint, RunFolder


def put_tensors(run: RunFolder, stem: str, tensors: Mapping[str, Tensor]) -> Blob:
    # safetensors refuses tensors that share memory, so each is copied.
    copies = {name: tensor.to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}
    return run.put(stem, save(copies))


def get_tensors(run: RunFolder, blob: Blob) -> dict[str, Tensor]:
    return load(run.get(blob))


def save_checkpoint(run: RunFolder, step: int, state: Mapping[str, Tensor], previous: Checkpoint) -> Checkpoint:
    """Write the tensors that differ from `previous`, and refer to its files for the rest."""
    hashes = {name: _hash(tensor) for name, tensor in state.items()}
    homes = {name: previous.files[index] for name, (index, old) in previous.tensors.items() if hashes.get(name) == old}
    if changed := {name: tensor for name, tensor in state.items() if name not in homes}:
        homes |= dict.fromkeys(changed, put_tensors(run, f"step-{step:03d}", changed))
    files = {blob: index for index, blob in enumerate(dict.fromkeys(homes.values()))}
    return Checkpoint(files=list(files), tensors={name: (files[homes[name]], hashes[name]) for name in state})


def load_checkpoint(run: RunFolder, checkpoint: Checkpoint) -> dict[str, Tensor]:
    """A method's state, by name. Raises Damaged if a file is missing or altered."""
    files = [get_tensors(run, blob) for blob in checkpoint.files]
    return {name: files[index][name] for name, (index, _) in checkpoint.tensors.items()}


def _hash(tensor: Tensor) -> str:
    raw = tensor.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy().data
    return key_of(str(tensor.dtype), tensor.shape, digest(raw))
