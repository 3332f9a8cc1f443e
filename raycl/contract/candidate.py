"""A method under test, and the ways in which checks run it."""

import copy
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import torch
import torch.nn.functional as F
from torch import Tensor

from raycl.backbone.model import Backbone
from raycl.backbone.spec import BackboneSpec, Precision
from raycl.backbone.weights import resolve
from raycl.contract import toys
from raycl.errors import InputError
from raycl.learning.examples import Examples
from raycl.learning.task import Task
from raycl.methods.base import Method
from raycl.methods.state import lost_state
from raycl.plan.experiments import Experiment
from raycl.plan.plan import make_plan
from raycl.plan.schema import SweepFile
from raycl.run.learner import build_for, next_task, restore, teach
from raycl.run.loop import execute
from raycl.run.machine import Machine
from raycl.run.measuring.evaluate import evaluating
from raycl.run.measuring.scored import Scored
from raycl.run.pools import open_examples
from raycl.run.spec import Run
from raycl.store.checkpoints import load_checkpoint
from raycl.store.runs import Step

DEMO = "demo-digits"
SMALL = {"epochs": 3, "batch_size": 15, "augment": "none", "memory": 40}
"""Settings for the toy task, as far as a method has them."""


class Inapplicable(Exception):
    """The method makes no such promise."""


def small_settings(method: type[Method]) -> dict[str, Any]:
    return {name: value for name, value in SMALL.items() if name in method.Settings.model_fields}


class Bench:
    """What all candidates share: a folder for data and runs, a device and a precision."""

    def __init__(self, folder: Path, device: str = "cpu", precision: Precision = "fp32") -> None:
        if device == "cuda" and not torch.cuda.is_available():
            raise InputError("torch finds no GPU on this machine. Test on the CPU.")
        self.folder, self.precision = folder, precision
        self.machine = Machine(torch.device("cpu"))
        if device == "cuda":
            self.machine = Machine(torch.device("cuda", torch.cuda.current_device()), gpus=1)
        self.pristine = copy.deepcopy(self.backbone.model.state_dict())

    @property
    def backbone(self) -> Backbone:
        return self.machine.load(resolve(BackboneSpec(model=DEMO)), self.precision)

    @cached_property
    def digits(self) -> dict[str, Any]:
        return toys.awkward_digits(self.folder / "digits")

    @cached_property
    def domains(self) -> dict[str, Any]:
        return toys.two_domains(self.folder / "domains")

    @cached_property
    def timm_vit(self) -> str:
        return toys.timm_vit(self.folder / "timm")

    @property
    def tolerance(self) -> float:
        """How far rounding may move a logit, as a share of the largest. CUDA convolves in TF32."""
        return 5e-2 if self.precision != "fp32" else 5e-3 if self.machine.gpus else 2e-4


class Learner(NamedTuple):
    method: Method
    train: Examples
    test: Examples
    """The test examples, with the labels that `logits` hides."""

    def logits(self, examples: Examples, batches: Sequence[Tensor] | None = None) -> Tensor:
        """The method's logits for these examples, on the CPU."""
        with evaluating(self.method):
            return Scored.of(examples).without_memo().examples.map(self.method.predictor(), batches).float().cpu()


@dataclass(eq=False)
class Candidate:
    bench: Bench
    name: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    plugins: Sequence[Path] = ()

    def experiment(self, dataset: Mapping[str, Any], backbone: str = DEMO, **entry: Any) -> Experiment:
        keys = {
            "name": "contract",
            "output": str(self.bench.folder / "output"),
            "plugins": list(map(str, self.plugins)),
            "backbone": backbone,
            "precision": self.bench.precision,
            "datasets": [dataset],
            "methods": [{"name": self.name, "params": dict(self.settings), **entry}],
            "checkpoints": "all",
        }
        with _without_cautions():
            [experiment] = make_plan(SweepFile.parse(keys)).experiments
        return experiment

    def plan(self, dataset: Mapping[str, Any], backbone: str = DEMO) -> Run:
        return self.experiment(dataset, backbone).run({}, 0, "test")

    @cached_property
    def run(self) -> Run:
        return self.plan(self.bench.digits)

    @cached_property
    def steps(self) -> list[Step]:
        """The run's steps. The first access trains it."""
        return self.finish(self.run)

    def finish(self, run: Run) -> list[Step]:
        execute(run, self.bench.machine)
        return run.output.run(run.key).steps()

    def untaught(self, run: Run) -> Learner:
        machine = self.bench.machine
        backbone = machine.load(run.inputs.weights, run.inputs.precision)
        return Learner(build_for(run, backbone), *open_examples(run, backbone, machine))

    def restored(self, step: int = -1) -> Learner:
        """The method as `run` stored it after one of its steps."""
        if lost_state(self.steps):
            raise Inapplicable("Its checkpoints lack some of its state, as said above.")
        stored, learner = self.steps[step], self.untaught(self.run)
        state = load_checkpoint(self.run.output.run(self.run.key), stored.checkpoint)
        restore(learner.method, self.run.inputs.concepts_by_task[: stored.step], state)
        return learner

    def teaching(self, run: Run) -> Iterator[tuple[Learner, Task]]:
        """The method after each of the run's tasks. Nothing is scored or stored."""
        learner = self.untaught(run)
        for concepts, data in zip(run.inputs.concepts_by_task, run.inputs.stream.task_data, strict=True):
            task = next_task(
                learner.method, len(concepts), learner.train, data.train, run.micro_batch, run.inputs.stream.online
            )
            teach(learner.method, concepts, task, run.seed)
            yield learner, task

    def final_logits(self, run: Run) -> Tensor:
        *_, (learner, _) = self.teaching(run)
        return learner.logits(learner.test)


@contextmanager
def _without_cautions() -> Iterator[None]:
    """Planning warns that the toy tasks are tiny, which they are meant to be."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(before)


@contextmanager
def noiseless() -> Iterator[None]:
    """One epoch, with no dropout or drawn noise in a loss. Every optimiser becomes plain SGD, so that a parameter's
    change is the sum of its gradients: Adam would hide a wrong scale, and magnify rounding where a gradient is zero."""
    fit, attend = Task.fit, F.scaled_dot_product_attention

    def without_dropout(
        q: Tensor, k: Tensor, v: Tensor, attn_mask: Any = None, dropout_p: float = 0, *rest: Any, **options: Any
    ) -> Tensor:
        return attend(q, k, v, attn_mask, 0.0, *rest, **options)

    def quiet_fit(self: Task, data: Any, loss: Any, optimizer: torch.optim.Optimizer, **options: Any) -> None:
        def quiet_loss(batch: Any) -> Any:
            with (
                mock.patch.object(F, "dropout", lambda tensor, *_, **__: tensor),
                mock.patch.object(F, "scaled_dot_product_attention", without_dropout),
                mock.patch.object(torch, "randn_like", torch.zeros_like),
                mock.patch.object(Tensor, "normal_", lambda tensor, *_, **__: tensor.zero_()),
            ):
                return loss(batch)

        parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
        options["epochs"] = 1
        fit(self, data, quiet_loss, torch.optim.SGD(parameters, 0.005), **options)

    with mock.patch.object(Task, "fit", quiet_fit):
        yield
