"""Name what `learn` leaves outside parameters and buffers, which a resumed run and an exported model would lack."""

import logging
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from types import FunctionType, MethodType, ModuleType

import torch
from torch import Tensor, nn

from raycl.backbone.model import Backbone
from raycl.errors import some
from raycl.learning.examples import Pool
from raycl.methods.base import Method
from raycl.methods.loading.registry import is_built_in
from raycl.store.keys import digest

log = logging.getLogger(__name__)

_TORCHS_OWN = frozenset(vars(nn.Module()))


@contextmanager
def watching_state(method: Method) -> Iterator[list[str]]:
    """Afterwards the list names each attribute that changed inside, and that a checkpoint does not bring back."""
    before = _unstored(method)
    lost: list[str] = []
    yield lost
    after = _unstored(method)
    changed = [name for name in {**before, **after} if before.get(name) != after.get(name)]
    lost += [name for name in changed if not any(name.startswith(f"{other}.") for other in changed)]


@contextmanager
def warning_of_lost_state(method: Method) -> Iterator[None]:
    """Wraps `learn`. The contract suite shows that built-in methods resume exactly, so they are spared the work."""
    if is_built_in(type(method)):
        yield
        return
    with watching_state(method) as lost:
        yield
    if lost:
        log.warning(describe_lost(method, lost))


def describe_lost(method: Method, lost: list[str]) -> str:
    return (
        f"{method.name}.learn changes {some([f'self.{name}' for name in lost])}, which no checkpoint brings back, so a "
        "resumed run or an exported model may give other results. Keep such state in a buffer (register_buffer) "
        "or in a local variable, and create modules and parameters in setup or grow."
    )


def _unstored(method: Method) -> dict[str, object]:
    """A summary of each plain attribute's value. Modules and parameters count by their existence alone."""
    stored = method.state_dict(keep_vars=True)
    known = {id(value) for value in (*stored.values(), *method.modules())}
    found: dict[str, object] = {}
    for path, module in method.named_modules():
        prefix = f"{path}." if path else ""
        if path and next(module.parameters(), None) is not None:
            found[path] = "module"
        found |= {prefix + name: "parameter" for name, _ in module.named_parameters(recurse=False)}
        buffers = {name: value for name, value in module.named_buffers(recurse=False) if prefix + name not in stored}
        for name, value in (vars(module) | buffers).items():
            if name not in _TORCHS_OWN and value is not None:
                found[prefix + name] = _summary(value, known)
    return found


def _summary(value: object, known: set[int]) -> object:
    class Summariser(pickle.Pickler):
        def persistent_id(self, part: object) -> str | None:
            if id(part) in known or isinstance(part, Backbone | Pool | ModuleType | type):
                return str(id(part))
            if isinstance(part, FunctionType | MethodType):
                return part.__qualname__
            if isinstance(part, Tensor):
                return digest(part.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy().data)
            return None

    try:
        Summariser(file := BytesIO()).dump(value)
    except Exception:  # a user's object may refuse in any way; only its replacement is then noticed
        return id(value)
    return digest(file.getbuffer())
