"""Find the loader of a backbone's name, and through it resolve, fetch, load and save that backbone."""

from pathlib import Path
from pickle import UnpicklingError
from typing import Protocol

import torch
from safetensors import SafetensorError

from raycl.backbone.encoders import Encoders
from raycl.backbone.loaders import no_model, open_clip_models, timm_models, transformers_models
from raycl.backbone.spec import BackboneInfo, BackboneSpec
from raycl.errors import InputError
from raycl.settings import match_name


class Loader(Protocol):
    """What each module of `loaders` provides. A loader owns its models' preprocessing and activation."""

    FOLDER_PREFIX: str
    """Followed by a folder that `save` wrote, this names the saved model."""

    def resolve(self, spec: BackboneSpec) -> BackboneInfo: ...

    def fetch(self, info: BackboneInfo) -> str:
        """Bring the files to this machine, and return the identity that they have here."""

    def local_paths(self, info: BackboneInfo) -> list[Path]: ...

    def load(self, info: BackboneInfo) -> Encoders: ...

    def outline(self, info: BackboneInfo) -> Encoders:
        """The architecture without weights. It is called with the meta device as torch's default."""

    def save(self, info: BackboneInfo, model: torch.nn.Module, folder: Path) -> None: ...


def loader_of(model: str) -> Loader:
    if match_name(model, [no_model.NAME]):
        return no_model
    by_prefix: dict[str, Loader] = {timm_models.PREFIX: timm_models, transformers_models.PREFIX: transformers_models}
    return next((loader for prefix, loader in by_prefix.items() if model.lower().startswith(prefix)), open_clip_models)


def resolve(spec: BackboneSpec) -> BackboneInfo:
    loader = loader_of(spec.model)
    if loader is not open_clip_models:
        for key in ("pretrained", "activation"):
            if getattr(spec, key):
                raise InputError(f"this key is for open_clip models; {spec.model} says it all. Remove it.", key)
    return loader.resolve(spec)


def fetch(info: BackboneInfo) -> None:
    """Download the weights if need be, so that a failure comes before any run starts."""
    if loader_of(info.model).fetch(info) != info.identity:
        raise InputError(f"the weights of {info.label} on this machine are not those that were planned with.")


def local_paths(info: BackboneInfo) -> list[Path]:
    """What a worker must be able to see. Empty if it can fetch the weights for itself."""
    return loader_of(info.model).local_paths(info)


def outline_encoders(info: BackboneInfo) -> Encoders:
    """The encoders on the meta device, where tensors have shapes and no values, for estimates of memory."""
    with torch.device("meta"):
        return loader_of(info.model).outline(info)


def load_encoders(info: BackboneInfo) -> Encoders:
    """The encoders, on the CPU. Building a model draws random numbers, which must not come from a run's generator."""
    try:
        with torch.random.fork_rng(devices=[]):
            return loader_of(info.model).load(info)
    except (RuntimeError, SafetensorError, UnpicklingError, EOFError) as error:
        cause = " ".join(str(error).split())[:200] or "the file ends early"
        raise InputError(
            f"the weights of {info.label} cannot be loaded ({cause}). Check that they are whole, and of this model."
        ) from error
