"""Estimate the GPU memory of a run, without a GPU, weights or images.

The method is built on torch's meta device, whose tensors have shapes and no values. Its loss is called on one batch,
and the tensors that autograd keeps for the backward pass are added up.
"""

import math
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.optim import SGD, Optimizer
from torch.overrides import TorchFunctionMode

from raycl.backbone.model import Backbone
from raycl.backbone.spec import BackboneInfo
from raycl.learning.examples import IMAGE_BATCH, Pool
from raycl.learning.loading import PLAIN, Augmentation, Crop, Draw, ImageLoader
from raycl.learning.parts import Part, Update, run_deferred
from raycl.learning.randomness import seeded_everywhere
from raycl.learning.task import Loss, Task
from raycl.methods.base import Method, layout_of
from raycl.run.learner import build_for
from raycl.run.pools import DEVICE_BYTES
from raycl.run.spec import Run
from raycl.store.keys import key_of

META = torch.device("meta")
CONTEXT_BYTES = 2**29
"""The bytes of CUDA itself and its libraries' workspaces."""
SLACK = 1.1
"""A factor for the gaps in torch's allocator."""
HALF_SHARE = 0.6
"""The share of the activations' size left in bf16 or fp16, where the inputs of norms stay in single precision."""
LIVE_AT_ONCE = 4
"""How many tensors of the largest size a pass is taken to hold, beside those that autograd keeps."""
_NOT_THE_CAUSE = (__file__, str(Path(torch.__file__).parent))


class NoEstimate(Exception):
    """The method could not be built or called on tensors without values. The message gives the error and its place."""


_estimates: dict[str, int] = {}


def gpu_bytes(run: Run, workers: int = 1) -> int:
    """One worker's peak, in this run or its first stage. Raises NoEstimate."""
    inputs = run.inputs
    shape = (inputs.weights.identity, inputs.weights.width, inputs.precision, inputs.stream.sizes, run.micro_batch)
    key = key_of(run.method_name, run.spec.source, run.values, shape, workers)
    if key not in _estimates:
        try:
            _estimates[key] = _model_bytes(run, workers)
        except Exception as error:  # missing values surface as any kind of error, as does a bug in the method
            raise NoEstimate(_cause(error)) from error
    peak = round(CONTEXT_BYTES + SLACK * (_estimates[key] + _feature_bytes(run)))
    return max(peak, gpu_bytes(run.stage, workers)) if run.stage else peak


def _cause(error: Exception) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    *_, frame = (each for each in frames if each is frames[0] or not each.filename.startswith(_NOT_THE_CAUSE))
    message = str(error).strip().partition("\n")[0]
    return f"on tensors without values, {frame.filename}, line {frame.lineno}, raised {type(error).__name__}: {message}"


def _feature_bytes(run: Run) -> int:
    """A split's features stay on the host if they are large."""
    stream, row = run.inputs.stream, 4 * run.inputs.weights.width * run.needs.features
    return min(2 * len(stream.train) * row, DEVICE_BYTES) + 2 * min(len(stream.test) * row, DEVICE_BYTES)


def _model_bytes(run: Run, workers: int) -> int:
    backbone, concepts, sizes = _skeleton(run.inputs.weights), run.inputs.concepts, run.inputs.stream.sizes
    on_images = not run.inputs.stream.feature_width
    with _WithoutValues(), seeded_everywhere(0, META), torch.no_grad():
        # Two tasks stand for all: the classes of all but the largest, and then those of the largest.
        old = len(concepts) - max(sizes)
        states: list[int] = []
        with META:
            method = build_for(run, backbone)
            for task_concepts in filter(None, (concepts[:old], concepts[old:])):
                for part in filter(None, (method.stage, method)):
                    part.add_task(task_concepts)
                states.append(_bytes([*method.parameters(), *method.buffers()]))
        state = states[0] + (states[-1] - states[0]) * (len(sizes) - 1)
        training = _Training()
        if run.needs.images or run.needs.through_text:
            training = _first_update(method, run.micro_batch, workers, on_images)
    activations = max(training.activations, _encoding_bytes(backbone) if on_images else 0)
    activations *= 1 if run.inputs.precision == "fp32" else HALF_SHARE
    # The state counts twice, for a teacher's copy or a solver's workspace.
    return round(_bytes(backbone.model.parameters()) + 2 * state + training.fixed + activations)


@dataclass
class _Training(BaseException):
    """Raised to leave `learn` with the figures of its first update."""

    activations: float = 0
    fixed: int = 0
    """Gradients, the optimiser's state, and the whole batch's images."""


def _first_update(method: Method, micro_batch: int | None, workers: int, on_images: bool) -> _Training:
    backbone, classes = method.backbone, method.tasks[-1]
    features_VND = torch.empty(2, len(classes), layout_of(method).total_width, device=META)
    loader = _BlankImages(_no_image, backbone) if on_images else None
    pool = Pool(torch.tensor(classes), META, features_VND, loader, prefetch=on_images, layout=layout_of(method))
    held = [*backbone.model.parameters(), *backbone.model.buffers(), *method.parameters(), *method.buffers()]

    class Measured(Task):
        def fit(self, data: Any, loss: Loss, optimizer: Optimizer, **options: Any) -> None:
            share, augment = math.ceil(options["batch_size"] / workers), options.get("augment", PLAIN)
            task_pool = (data(torch.Generator()) if callable(data) else data).pool
            activations = _kept_for_backward(
                loss, task_pool, min(share, micro_batch or share), augment, classes.stop, held
            )
            trained = _bytes(parameter for group in optimizer.param_groups for parameter in group["params"])
            moments = bool(optimizer.defaults["momentum"]) if isinstance(optimizer, SGD) else 2
            images = 2 * share * 4 * 3 * math.prod(backbone.image_size) if on_images else 0
            raise _Training(activations, trained * (1 + moments + 2 * (workers > 1)) + images)

    try:
        method.learn(Measured(len(method.tasks) - 1, classes, pool.take()))
    except _Training as training:
        return training
    return _Training()


def _kept_for_backward(loss: Loss, pool: Pool, size: int, augment: Augmentation, seen: int, held: list[Tensor]) -> int:
    """The bytes of one batch's activations. A loss that fills a reservoir is called again, as it then replays."""
    known = {id(storage): storage for storage in (tensor.untyped_storage() for tensor in held)}
    kept: dict[int, torch.UntypedStorage] = {}

    def keep(tensor: Tensor) -> None:
        if id(storage := tensor.untyped_storage()) not in known:
            kept[id(storage)] = storage

    for _ in range(2):
        [batch] = pool.take(torch.zeros(size, dtype=torch.long)).shuffled(size, torch.Generator(), augment)
        part = Part.of(batch, Update(0, augment, seen))
        kept.clear()
        with torch.enable_grad(), torch.autograd.graph.saved_tensors_hooks(keep, lambda nothing: nothing):
            loss(part)
        run_deferred([part])
        if not part.deferred:
            break
    sizes = [storage.nbytes() for storage in kept.values()]
    return sum(sizes) + LIVE_AT_ONCE * max(sizes, default=0)


@cache
def _encoding_bytes(backbone: Backbone) -> int:
    """The bytes of a batch of images that passes the tower without gradients."""
    with _WithoutValues() as mode, torch.no_grad():
        backbone.encode_images(torch.empty(IMAGE_BATCH, 3, *backbone.image_size, device=META))
    return LIVE_AT_ONCE * mode.largest


def _bytes(tensors: Iterable[Tensor]) -> int:
    return sum(tensor.nbytes for tensor in tensors)


class _Skeleton(Backbone):
    def tokenize(self, texts: Sequence[str]) -> Tensor:
        with torch.device("cpu"):  # their length decides the text tower's memory
            return super().tokenize(texts)

    def embed_prompts(self, prompts: tuple[str, ...]) -> Tensor:
        return torch.empty(len(prompts), self.width, device=META)


@cache
def _skeleton(weights: BackboneInfo) -> Backbone:
    return _Skeleton(weights, META, "fp32")


class _BlankImages(ImageLoader):
    def batches(self, draws: Sequence[Sequence[Draw]], crop: Crop | None = None) -> Iterator[Tensor]:
        return (torch.empty(len(batch), 3, *self.backbone.image_size, device=META) for batch in draws)


def _no_image(row: int) -> Any:
    raise NotImplementedError


class _FusedAttention(torch.autograd.Function):
    """Keeps what CUDA's kernel does. On the meta device torch would keep every attention weight too."""

    @staticmethod
    def forward(context: Any, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        batch, heads, length, _ = queries.shape
        mixed = queries.new_empty(max(batch, len(keys)), length, heads, values.shape[-1]).transpose(1, 2)
        context.save_for_backward(queries, keys, values, mixed)
        return mixed


_ANSWERS: dict[str, Callable[[Tensor], object]] = {
    "item": lambda tensor: 1,
    "__int__": lambda tensor: 1,
    "__float__": lambda tensor: 1.0,
    "__bool__": lambda tensor: True,
    "tolist": lambda tensor: torch.arange(tensor.numel(), device="cpu").reshape(tensor.shape).tolist(),
    "cpu": lambda tensor: tensor if tensor.is_floating_point() else torch.zeros_like(tensor, device="cpu"),
    "bincount": torch.empty_like,
    "nonzero": lambda tensor: tensor.new_empty(tensor.numel(), tensor.dim(), dtype=torch.long),
}
"""Stand-ins for the values of a meta tensor. They are the costly case: entries all differ, and none is zero."""


class _WithoutValues(TorchFunctionMode):
    largest = 0
    """The bytes of the largest tensor made so far."""

    def __torch_function__(self, function: Any, types: Any, arguments: Any = (), options: Any = None) -> Any:
        if arguments and isinstance(first := arguments[0], Tensor) and first.is_meta:
            if answer := _ANSWERS.get(function.__name__):
                return answer(first)
            if function is F.scaled_dot_product_attention and first.dim() == 4 and len(arguments) >= 3:
                return _FusedAttention.apply(*arguments[:3])
        result = function(*arguments, **(options or {}))
        if isinstance(result, Tensor):
            self.largest = max(self.largest, result.untyped_storage().nbytes())
        return result
