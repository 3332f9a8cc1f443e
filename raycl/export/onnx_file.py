"""Write a method as model.onnx, with its preprocessing, and check that file against the method.

The predictor is traced for one image, and ONNX's `Scan` applies that graph to each image of a batch. A predictor may
therefore use `len(batch)` freely, and no image's logits can depend on another's.
"""

import importlib.util
import json
import logging
import math
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from io import StringIO
from pathlib import Path
from typing import Any, NamedTuple

import torch
from PIL.Image import Image
from torch import Tensor, nn

from raycl.backbone.model import Backbone, load_backbone
from raycl.backbone.preprocessing import height_width
from raycl.errors import InputError
from raycl.export.trained import Trained, agree, batch_of, logits_of, predicting, rebuild, reference_images
from raycl.methods.base import Method

MODEL, WEIGHTS, SETTINGS, SCRIPT = FILES = ("model.onnx", "model.onnx.data", "preprocess.json", "predict.py")
OPSET = 18
LARGEST_FILE = 1_900_000_000
"""In bytes of weights. ONNX's format ends at 2 GB, so larger weights go into a separate file."""
CHECKED_IMAGES = 64
NEAR_TIES = 1 / 32
"""The share of images that may differ: where two prompts or branches all but tie, rounding chooses between them."""
CPU = torch.device("cpu")


class OnnxCheck(NamedTuple):
    """What the written file was compared on."""

    images: int
    are_real: bool
    """False if the run's images were out of reach, and drawn ones stood in."""
    same_labels: int
    """How many of the images it gave the label that the method gives, in the run's precision."""


def require_onnx() -> None:
    if missing := [name for name in ("onnx", "onnxscript", "onnxruntime") if not importlib.util.find_spec(name)]:
        raise InputError(f"ONNX export needs {', '.join(missing)}. Run `pip install {' '.join(missing)}`.")


def write_onnx(trained: Trained, folder: Path) -> OnnxCheck:
    """Raises an InputError that says why, if the method cannot be exported or the file predicts otherwise."""
    require_onnx()
    import onnx

    from raycl.export import standalone

    method = _on_cpu_in_fp32(trained)
    settings = _preprocessing(method.backbone) | {
        "bit_depth": trained.recipe.bit_depth or 16,
        "classes": [concept.name for concept in method.concepts],
        "task_sizes": list(map(len, method.tasks)),
    }
    (folder / SETTINGS).write_text(json.dumps(settings, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
    shutil.copyfile(standalone.__file__, folder / SCRIPT)

    model = _trace(method)
    _scan_over_batch(model, method)
    is_large = sum(weights.ByteSize() for weights in model.graph.initializer) > LARGEST_FILE
    onnx.save(model, folder / MODEL, save_as_external_data=is_large, location=WEIGHTS)
    del model

    real = trained.read_test_images(CHECKED_IMAGES)
    images = real or reference_images(CHECKED_IMAGES)
    logits_BC, expected_BC = _run(folder, images, method), logits_of(method, images)
    if (wrong := int((~agree(logits_BC, expected_BC)).sum())) > NEAR_TIES * len(images):
        raise _cannot(
            method,
            f"the traced graph gives other logits than the method for {wrong} of {len(images)} images. That happens "
            "if the predictor reads other images of its batch, draws random numbers, or keeps something between calls",
        )
    if method is not trained.method:
        expected_BC = logits_of(trained.method, images)
    return OnnxCheck(len(images), bool(real), int((logits_BC.argmax(1) == expected_BC.argmax(1)).sum()))


def _on_cpu_in_fp32(trained: Trained) -> Method:
    method, backbone = trained.method, trained.method.backbone
    if (backbone.device, backbone.precision) == (CPU, "fp32"):
        return method
    return rebuild(type(method), trained.recipe, load_backbone(backbone.weights, CPU, "fp32"), method.state_dict())


def _preprocessing(backbone: Backbone) -> dict[str, Any]:
    """The keys of `Preprocess`, with `crop` as a height and a width."""
    if given := backbone.weights.preprocess:
        return given.model_dump(mode="json") | {"crop": height_width(given.crop)}
    import open_clip
    from open_clip.transform import PreprocessCfg

    published = PreprocessCfg(**open_clip.get_model_preprocess_cfg(backbone.model))
    height, width = crop = height_width(published.size)
    if published.resize_mode != "squash" and (published.resize_mode, height) != ("shortest", width):
        raise InputError(
            f"{backbone.weights.label} pads its images or fits them to an oblong, which {SETTINGS} cannot describe. "
            "Give the sweep's backbone a `preprocess` with `resize`, or leave out --onnx."
        )
    resize = crop if published.resize_mode == "squash" else height
    interpolation = "bilinear" if published.interpolation == "bilinear" else "bicubic"
    return {
        "resize": resize,
        "crop": crop,
        "interpolation": interpolation,
        "mean": published.mean,
        "std": published.std,
    }


class _OneImage(nn.Module):
    """From a preprocessed image to its logits. It holds the modules so that their weights keep their names."""

    def __init__(self, method: Method) -> None:
        super().__init__()
        self.method, self.backbone, self.predictor = method, method.backbone.model, method.predictor()

    def forward(self, image: Tensor) -> Tensor:
        return self.predictor(batch_of(self.method, image[None], same_path=True))[0].float()


def _trace(method: Method) -> Any:
    """The ONNX model for one image."""
    image = method.backbone.preprocess(reference_images(1)[0])
    with predicting(method), _plain_operations(), _quietly():
        module = _OneImage(method).eval()
        module(image)  # fills the caches that would otherwise keep the tracer's stand-in tensors
        try:
            exported = torch.export.export(module, (image,), strict=False)
            program = torch.onnx.export(
                exported,
                opset_version=OPSET,
                input_names=["image"],
                output_names=["image_logits"],
                custom_translation_table={torch.ops.aten._cdist_forward.default: _cdist},
                verbose=False,
            )
        except Exception as error:  # the exporter raises many kinds, and a user's predictor any
            raise _cannot(method, _cause_of(error)) from error
    assert program
    return program.model_proto


def _cdist(x1: Any, x2: Any, p: float = 2.0, compute_mode: int | None = None) -> Any:
    """`torch.cdist` in ONNX's operators, which torch's exporter lacks. The arguments have torch's names."""
    from onnxscript import opset18

    op: Any = opset18  # its operators also take Python's numbers and lists, which their annotations omit
    gaps = op.Abs(op.Sub(op.Unsqueeze(x1, [-2]), op.Unsqueeze(x2, [-3])))
    if p == math.inf:
        return op.ReduceMax(gaps, [-1], keepdims=0)
    powers = op.Mul(gaps, gaps) if p == 2 else op.Pow(gaps, op.CastLike(p, gaps))
    return op.Pow(op.ReduceSum(powers, [-1], keepdims=0), op.CastLike(1 / p, gaps))


def _scan_over_batch(model: Any, method: Method) -> None:
    """Make the graph the body of a `Scan`. The weights stay outside, where the body can read them."""
    from onnx import TensorProto, helper

    graph = model.graph
    for described in (graph, *graph.node, *graph.value_info, *graph.input, *graph.output, *graph.initializer):
        del described.metadata_props[:]  # they hold stack traces, with this machine's paths
    weights = {tensor.name for tensor in graph.initializer}
    shapes = [value for value in graph.value_info if value.name not in weights]
    body = helper.make_graph(graph.node, "one_image", graph.input, graph.output, value_info=shapes)
    for replaced in (graph.node, graph.input, graph.output, graph.value_info):
        del replaced[:]
    graph.node.append(helper.make_node("Scan", ["images"], ["logits"], body=body, num_scan_inputs=1))
    size, classes = method.backbone.image_size, len(method.concepts)
    graph.input.append(helper.make_tensor_value_info("images", TensorProto.FLOAT, ["batch", 3, *size]))
    graph.output.append(helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", classes]))


def _run(folder: Path, images: list[Image], method: Method) -> Tensor:
    """The logits as a user gets them: from the written file, with the written preprocessing."""
    from raycl.export.standalone import Classifier

    try:
        return torch.from_numpy(Classifier(folder).logits(images))
    except Exception as error:  # onnxruntime's errors share no class below this one
        raise _cannot(method, f"onnxruntime cannot run its graph ({_first_line(error)})") from error


def _cause_of(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    if "data-dependent" in str(error):
        return (
            "its predictor lets a tensor's values steer Python, as with `if`, `.item()` or `.tolist()`, and a graph "
            "has one path for all images. Where `batch.same_path` is set, compute every case and choose with "
            "torch.where or an index"
        )
    return f"its predictor cannot be traced ({type(error).__name__}: {_first_line(error)})"


def _first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0][:300]


def _cannot(method: Method, cause: str) -> InputError:
    return InputError(f"{method.name} cannot be exported to ONNX: {cause}. Without --onnx it exports as a raycl model.")


@contextmanager
def _plain_operations() -> Iterator[None]:
    """Switch off the fused kernels of torch's attention and of `FastTower`, which ONNX has no operators for."""
    one_dnn, attention = torch.backends.mkldnn.enabled, torch.backends.mha.get_fastpath_enabled()
    torch.backends.mkldnn.enabled = False  # type: ignore[assignment]
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        yield
    finally:
        torch.backends.mkldnn.enabled = one_dnn
        torch.backends.mha.set_fastpath_enabled(attention)


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter prints hundreds of lines about its internals, and on a failure its partial graph."""
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(StringIO()):
            yield
    finally:
        logging.disable(logging.NOTSET)
