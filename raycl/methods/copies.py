"""Modules that `learn` attaches as copies of others, as in `self.old = copy.deepcopy(self.network)`.

`grow` does not create them, so a method that is being restored lacks them. Each is rebuilt from the module whose
parameters have the same names and shapes, and then takes its stored values.
"""

import copy
from collections.abc import Iterator, Mapping
from typing import Any
from weakref import WeakSet

from torch import Tensor, nn

_copies: WeakSet[nn.Module] = WeakSet()


def original_of(path: str, state: Mapping[str, Tensor], grown: Mapping[str, nn.Module]) -> nn.Module | None:
    """Of the `grown` modules, the one of which `state` holds a copy under `path`."""
    stored = {key.removeprefix(f"{path}."): tensor.shape for key, tensor in state.items() if key.startswith(f"{path}.")}
    for place, module in grown.items():
        # A copy of a module that holds it, such as the whole method, may hold an older copy in its turn.
        older = path.rpartition(".")[2] if not place or path.startswith(f"{place}.") else None
        wanted, present = (
            {key: shape for key, shape in shapes.items() if older not in key.split(".")}
            for shapes in (stored, {key: tensor.shape for key, tensor in module.state_dict().items()})
        )
        buffers = dict(module.named_buffers())  # which `learn` may have created or reshaped since
        parameters = {key: shape for key, shape in present.items() if key not in buffers}
        if wanted and parameters.items() <= wanted.items() and wanted.keys() <= present.keys():
            return module
    return None


def attach_copies(method: nn.Module, state: Mapping[str, Tensor]) -> None:
    """Replace the method's copies by a frozen one for each stored module that `grow` does not create."""
    grown = {path: module for path, module in method.named_modules() if not is_copy(module)}
    for owner in grown.values():
        for name, child in list(owner.named_children()):
            if is_copy(child):
                setattr(owner, name, None)
    made: dict[int, Any] = {}
    for key in state:
        owner, path = method, ""
        for name in key.split(".")[:-1]:
            path += name
            if (module := getattr(owner, name, None)) is None:
                if (original := original_of(path, state, grown)) is None:
                    break  # loading the state then says what is missing
                module = copy.deepcopy(original, dict(made)).requires_grad_(False)
                setattr(owner, name, module)
                note_copy(module)
                made[id(module)] = None  # so that a later copy of its owner leaves it out
            owner, path = module, f"{path}."


def note_copy(module: nn.Module) -> None:
    _copies.update(module.modules())


def is_copy(module: nn.Module) -> bool:
    return module in _copies


def teachers(method: nn.Module) -> Iterator[nn.Module]:
    """The copies that stand in an attribute, which the next task's replaces. Those in a list are a growing model."""
    for owner in method.modules():
        if not isinstance(owner, nn.ModuleList | nn.ModuleDict | nn.Sequential):
            yield from (child for child in owner.children() if child in _copies)
