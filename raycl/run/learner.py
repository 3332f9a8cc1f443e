"""Build, teach and restore a method, with the same random numbers wherever that happens."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from raycl.backbone.model import Backbone
from raycl.blocks.head import GrowingHead
from raycl.data.streams.options import Online
from raycl.errors import InputError
from raycl.learning.examples import Examples
from raycl.learning.online import OnlineTask
from raycl.learning.randomness import seeded, seeded_everywhere
from raycl.learning.task import Task
from raycl.methods.base import ClassText, Method
from raycl.methods.copies import attach_copies
from raycl.methods.loading.registry import is_built_in
from raycl.methods.settings import MethodSettings
from raycl.methods.state import noting_lost_state
from raycl.run.prompt_faults import prompt_fault
from raycl.run.spec import Run
from raycl.store.keys import seed_of


def build(
    method: type[Method],
    settings: MethodSettings,
    backbone: Backbone,
    seed: int,
    tasks: int,
    per_image: bool,
    classes: int = 0,
) -> Method:
    """`tasks` and `classes` are those of the whole stream."""
    with seeded_everywhere(seed_of(seed, "setup"), backbone.device):
        return method(settings, backbone, tasks, per_image, classes).to(backbone.device)


def build_for(run: Run, backbone: Backbone) -> Method:
    per_image, (tasks, classes) = run.protocol == "per_image", run.inputs.stream.planned
    method = build(run.method, run.settings, backbone, run.seed, tasks, per_image, classes)
    if not is_built_in(run.method):
        method.prompt_fault = prompt_fault(run.inputs)
    return method


def next_task(
    method: Method,
    classes: int,
    train: Examples,
    rows: range | None = None,
    micro_batch: int | None = None,
    online: Online | None = None,
) -> Task:
    """The task that brings so many new classes. It has the examples of `train` in `rows`, or else of those classes."""
    new, precision = range(len(method.concepts), len(method.concepts) + classes), method.backbone.precision
    examples = train.of_classes(new) if rows is None else train[(train.rows >= rows.start) & (train.rows < rows.stop)]
    task = Task(
        len(method.tasks),
        new,
        examples,
        scale_loss=precision == "fp16",
        micro_batch=micro_batch,
        half_precision=precision != "fp32",
    )
    return OnlineTask.of(task, online, int((train.rows < rows.start).sum()) if rows else 0) if online else task


def teach(method: Method, concepts: Sequence[ClassText], task: Task, seed: int) -> None:
    """Grow the method and let it learn. Each task has its own seed, so resuming needs no generator's state."""
    if method.stage and len(method.stage.tasks) == task.index:
        teach(method.stage, concepts, task, seed)
    seeded_by = vars(type(method)).get("draws_like") or method.name
    with seeded_everywhere(seed_of(seed, seeded_by, task.index), method.backbone.device), torch.no_grad():
        if not isinstance(task, OnlineTask):
            method.add_task(concepts)
            _learn(method, task)
        elif method.learns_online == "by_sums":
            _teach_by_sums(method, concepts, task)
        else:
            _teach_by_descent(method, concepts, task)


def _learn(method: Method, task: Task) -> None:
    method.train()
    if method.stage:
        method.stage.eval()
    with noting_lost_state(method, task):
        method.learn(task)


def _teach_by_sums(method: Method, concepts: Sequence[ClassText], task: OnlineTask) -> None:
    """The method meets each class with its first image. Its `tasks` end up as if it had grown once."""
    first, parts = task.classes.start, _parts_of(method)
    for portion in task.portions():
        method.add_task(concepts[portion.classes.start - first : portion.classes.stop - first])
        if _parts_of(method) != parts:  # resuming calls `grow` once a task, and would build another model
            raise InputError(
                f'{method.name}.grow adds modules or parameters, and with `learns_online = "by_sums"` it is called '
                "several times a task. Keep the sums in buffers."
            )
        _learn(method, portion)
        method.tasks[task.index :] = [range(first, portion.classes.stop)]


def _parts_of(method: Method) -> tuple[int, list[torch.Size]]:
    return len(list(method.modules())), [parameter.shape for parameter in method.parameters()]


def _teach_by_descent(method: Method, concepts: Sequence[ClassText], task: OnlineTask) -> None:
    """The method grows for the whole task, but its heads have outputs only for the classes that have arrived."""
    method.add_task(concepts)
    heads = [module for module in method.modules() if isinstance(module, GrowingHead)]

    def reveal() -> None:
        for head in heads:
            head.arrived = task.seen if task.seen < task.classes.stop else None

    task.on_arrival = reveal
    _learn(method, task)
    if task.arrived < len(task.train):
        raise InputError(
            f'{method.name}.learn never calls `fit`. If it only adds up sums, declare `learns_online = "by_sums"`.'
        )


def restore(method: Method, tasks: Sequence[Sequence[ClassText]], state: Mapping[str, Tensor]) -> None:
    """Bring `method` to its stored state after `tasks`."""
    with seeded(0, method.backbone.device):
        _grow(method, tasks)
    attach_copies(method, state)
    method.restore(state)


def _grow(method: Method, tasks: Sequence[Sequence[ClassText]]) -> None:
    for concepts in tasks[len(method.tasks) :]:
        if method.stage:
            _grow(method.stage, tasks[: len(method.tasks) + 1])
        method.add_task(concepts)
