"""Keep a run from changing what later runs in its process share: torch's settings and the frozen backbone."""

from collections import ChainMap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

from raycl.backbone.model import Backbone
from raycl.errors import InputError, some
from raycl.learning.torch_state import changed_settings
from raycl.methods.base import Method
from raycl.methods.loading.registry import is_built_in

_prompts: WeakKeyDictionary[Backbone, dict[type[Method], dict[tuple[str, ...], Tensor]]] = WeakKeyDictionary()
"""The prompts that each user's method had embedded. It may have changed the backbone meanwhile, so none is shared."""
_INTEGERS = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
_MODULE_ATTRIBUTES = frozenset(vars(nn.Module()))


@contextmanager
def isolated(method: type[Method], backbone: Backbone) -> Iterator[Callable[[], None]]:
    """Yields a check that raises if the method has changed anything shared. Call it before storing a result.

    However the block ends, a changed backbone is loaded afresh for the next run. The contract suite shows that
    built-in methods change nothing, so they are spared the work.
    """
    if is_built_in(method):
        yield lambda: None
        return
    before, shared_prompts, attributes = _describe(backbone), backbone.embedded, set(vars(backbone))
    backbone.embedded = ChainMap(_prompts.setdefault(backbone, {}).setdefault(method, {}), shared_prompts)

    def changed_parts() -> list[str]:
        now = _describe(backbone)
        return [name for name in before | now if before.get(name) != now.get(name)]

    def check() -> None:
        if settings := changed_settings():
            raise InputError(
                f"{method.name} changed torch's {some(settings)} for the whole process. Remove that call: give "
                "tensors their dtype and device, and choose the arithmetic with the sweep's `precision`."
            )
        if parts := changed_parts():
            raise InputError(
                f"{method.name} changed {some(parts, 3)}, and all runs of a process share that backbone. Train "
                "`backbone.copy_image_tower()`, pass edits, and keep other values in the method."
            )

    try:
        yield check
    finally:
        backbone.embedded, backbone.spoiled = shared_prompts, True  # it stays spoiled if the comparison raises
        backbone.spoiled = bool(changed_parts())
        if backbone.spoiled or changed_settings():
            del _prompts[backbone]
        if not backbone.spoiled:
            for cached in set(vars(backbone)) - attributes:  # such as the weights that the fast path has cast
                delattr(backbone, cached)
            backbone.model.eval().requires_grad_(False).zero_grad()


def _describe(backbone: Backbone) -> dict[str, object]:
    """A value for each attribute, hook and weight, which differs once that part has changed."""
    owners = {f"backbone.model.{path}".rstrip("."): module for path, module in backbone.model.named_modules()}
    owners |= {"backbone": backbone, "backbone.text": backbone.text}
    if backbone.has_image_tower:
        owners["backbone.image"] = backbone.image
    described: dict[str, object] = {
        f"{path}.{name}": _identity(value)
        for path, owner in owners.items()
        for name, value in getattr(owner, "__dict__", {}).items()
        if _is_watched(owner, name, value)
    }
    tensors = dict(backbone.model.named_parameters()) | dict(backbone.model.named_buffers())
    sums = torch.stack([_checksum(tensor) for tensor in tensors.values()]).tolist() if tensors else []
    return {f"backbone.model.{name}": total for name, total in zip(tensors, sums, strict=True)} | described


def _is_watched(owner: object, name: str, value: object) -> bool:
    if name in ("image_passes", "embedded", "spoiled", "training"):
        return False
    if isinstance(owner, nn.Module):  # some keep caches in other attributes, which their first pass fills
        return name in _MODULE_ATTRIBUTES or (name[0] != "_" and (callable(value) or isinstance(value, int | float)))
    return not isinstance(getattr(type(owner), name, None), cached_property)


def _identity(value: object) -> object:
    if isinstance(value, dict):  # torch keeps a module's children, parameters and hooks in these
        return [(key, id(item)) for key, item in value.items()]
    return value if isinstance(value, bool | int | float | str) else id(value)


def _checksum(tensor: Tensor) -> Tensor:
    """Sums of the bits, which take one pass on the tensor's device. The second notices values that swapped places."""
    bits = tensor.detach().reshape(-1).view(_INTEGERS[tensor.element_size()])
    return torch.stack([bits.sum(dtype=bits.dtype), bits[::7].sum()]).long()
