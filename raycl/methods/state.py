"""Name what `learn` leaves outside parameters and buffers, which no checkpoint brings back."""

import logging
import pickle
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from types import FunctionType, MethodType, ModuleType

import torch
from torch import Tensor, nn

from raycl.backbone.model import Backbone
from raycl.errors import InputError, some
from raycl.learning.examples import Pool
from raycl.learning.task import Task
from raycl.methods.base import Method
from raycl.methods.copies import is_copy, note_copy, original_of
from raycl.methods.loading.registry import is_built_in
from raycl.store.keys import digest
from raycl.store.runs import Step

log = logging.getLogger(__name__)

LOST = ", which no checkpoint brings back"
"""The words by which a step's note says that its checkpoint is incomplete. Stored steps hold them."""
REMEDY = (
    "Keep such state in a buffer (register_buffer) or in a local variable, and create the modules and parameters that "
    "you train in setup or grow."
)
_MODULE_ATTRIBUTES = frozenset(vars(nn.Module()))


@contextmanager
def watching_state(method: Method, trained: Collection[Tensor] = ()) -> Iterator[list[str]]:
    """Afterwards the list names each attribute that changed inside, and that a checkpoint does not bring back.

    `trained` holds by then the parameters that were trained inside.
    """
    before = _unstored(method)
    grown = {path for path, module in method.named_modules() if not is_copy(module)}
    attached = set(_attached(method, grown))
    lost: list[str] = []
    yield lost
    modules = {path: module for path, module in method.named_modules() if path in grown}
    for path in _attached(method, grown):
        attached.add(path)
        if _can_be_rebuilt(method, path, modules, trained):
            note_copy(method.get_submodule(path))
        else:
            lost.append(path)
    after = _unstored(method)
    changed = [name for name in before | after if before.get(name) != after.get(name) and name not in attached]
    lost += [name for name in changed if not any(name.startswith(f"{other}.") for other in (*changed, *attached))]


@contextmanager
def noting_lost_state(method: Method, task: Task) -> Iterator[None]:
    """Wraps `learn`. The contract suite shows that built-in methods resume exactly, so they are spared the work."""
    if is_built_in(type(method)):
        yield
        return
    with watching_state(method, task.trained) as lost:
        yield
    if lost:
        log.warning(
            f"{method.name}.learn changes {some([f'self.{name}' for name in lost])}{LOST}. The figures are right, "
            f"but the run cannot be exported, and if interrupted it learns again from the first task. {REMEDY}"
        )


def lost_state(steps: Iterable[Step]) -> str | None:
    """A clause on what the checkpoints of these steps lack, if they lack anything."""
    return next((note.partition(LOST)[0] + LOST for step in steps for note in step.notes if LOST in note), None)


def require_whole_state(steps: Iterable[Step], use: str) -> None:
    if clause := lost_state(steps):
        raise InputError(f"{clause}, so {use} would give other results. {REMEDY}")


def _attached(method: Method, grown: Collection[str]) -> list[str]:
    """The outermost modules that `setup` and `grow` did not create."""
    return [path for path, _ in method.named_modules() if path not in grown and path.rpartition(".")[0] in grown]


def _can_be_rebuilt(method: Method, path: str, grown: Mapping[str, nn.Module], trained: Collection[Tensor]) -> bool:
    """Whether `attach_copies` would make a module that is like the one at `path` in all but its stored values."""
    module, original = method.get_submodule(path), original_of(path, method.state_dict(), grown)
    if original is None or any(parameter in trained for parameter in module.parameters()):
        return False
    ours, theirs = _unstored(module), _unstored(original)
    older = path.rpartition(".")[2] if module in original.modules() else None  # as in `original_of`
    return all(ours.get(key) == theirs.get(key) for key in ours | theirs if older not in key.split("."))


def _unstored(root: nn.Module) -> dict[str, object]:
    """A summary of each plain attribute's value, of each module's class, and of each parameter's shape."""
    stored = root.state_dict(keep_vars=True)
    known = {id(value): path for path, value in (*stored.items(), *root.named_modules())}
    found: dict[str, object] = {}
    for path, module in root.named_modules():
        prefix = f"{path}." if path else ""
        found[path] = type(module)
        found |= {prefix + name: parameter.shape for name, parameter in module.named_parameters(recurse=False)}
        buffers = {name: value for name, value in module.named_buffers(recurse=False) if prefix + name not in stored}
        for name, value in (vars(module) | buffers).items():
            if name not in _MODULE_ATTRIBUTES and value is not None:
                found[prefix + name] = _summary(value, known)
    return found


def _summary(value: object, known: dict[int, str]) -> object:
    class Summariser(pickle.Pickler):
        def persistent_id(self, part: object) -> str | None:
            if id(part) in known:
                return known[id(part)]
            if isinstance(part, Backbone | Pool | ModuleType | type):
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
