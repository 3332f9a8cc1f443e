"""Search trials that differ only in `Method.prediction_settings` learn each task once in a process."""

from collections.abc import Sequence

from torch import Tensor

from raycl.learning import workers
from raycl.learning.task import Task
from raycl.methods.base import ClassText, Method
from raycl.methods.loading.registry import is_built_in
from raycl.run.learner import teach
from raycl.run.spec import Run
from raycl.store.keys import key_of

LIMIT = 2**30
"""Bytes of host memory for the states kept."""

_states: dict[str, dict[int, dict[str, Tensor]]] = {}
"""A method's state by search, and by task."""


def teach_or_reuse(run: Run, method: Method, concepts: Sequence[ClassText], task: Task) -> None:
    """Like `teach`. Final runs always learn, so that their training times are real. So does a user's method,
    whose tensors may not be all of its state."""
    unread = vars(type(method)).get("prediction_settings")  # not inherited: a subclass's `learn` may read them
    if not unread or not is_built_in(type(method)) or run.scored_on == "test" or workers.count() > 1:
        teach(method, concepts, task, run.seed)
        return
    read = {name: value for name, value in run.values.items() if name not in unread}
    search = key_of(run.spec.model_dump(mode="json") | {"settings": read})
    if (state := _states.get(search, {}).get(task.index)) is not None:
        method.add_task(concepts)
        method.restore(state)
    else:
        teach(method, concepts, task, run.seed)
        _keep(search, task.index, method)


def _keep(search: str, index: int, method: Method) -> None:
    """Older searches make room. One that is too large by itself keeps its first tasks."""
    state, by_task = method.state_dict(), _states.setdefault(search, {})
    while _size(state) + sum(_size(kept) for tasks in _states.values() for kept in tasks.values()) > LIMIT:
        if (oldest := next((other for other in _states if other != search), None)) is None:
            return
        del _states[oldest]
    by_task[index] = {name: tensor.to("cpu", copy=True) for name, tensor in state.items()}


def _size(state: dict[str, Tensor]) -> int:
    return sum(tensor.nbytes for tensor in state.values())
