"""`transformers:ID`, `transformers:ID@REVISION` and `transformers:FOLDER`."""

import re
import shutil
from pathlib import Path
from typing import Any

import torch
from PIL.Image import Resampling
from torch import Tensor, nn

from raycl.backbone.encoders import Encoders, ImageEncoder
from raycl.backbone.loaders.files import download_repository, weight_files, weights_digest
from raycl.backbone.preprocessing import labelled, overridden
from raycl.backbone.spec import BackboneInfo, BackboneSpec, Preprocess
from raycl.backbone.tower import Attention, Tower
from raycl.errors import InputError
from raycl.settings import absolute
from raycl.store.keys import key_of

PREFIX = FOLDER_PREFIX = "transformers:"
CONFIG, PROCESSOR = "config.json", "preprocessor_config.json"
WEIGHTS = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json")
"""The files that transformers looks for in a folder, in its order."""

CLASS_TOKEN = ("vit", "deit", "dinov2", "dinov2_with_registers")
"""Model types whose feature is the class token after the final norm. Edits can attach to their blocks."""
POOLED = ("resnet", "convnext", "convnextv2", "regnet", "swin", "swinv2")
"""Model types whose feature is the average over positions."""
WITH_DENSE_POOLER = ("vit", "deit")
"""Model types whose pooler is a dense layer that image classifiers never train.
They resample positions only when asked."""


class Features(nn.Module):
    def __init__(self, transformers_model: Any) -> None:
        super().__init__()
        self.transformers_model = transformers_model

    def forward(self, images: Tensor) -> Tensor:
        kind = self.transformers_model.config.model_type
        options = {"interpolate_pos_encoding": True} if kind in WITH_DENSE_POOLER else {}
        output = self.transformers_model(pixel_values=images, **options)
        return output.last_hidden_state[:, 0] if kind in CLASS_TOKEN else output.pooler_output.flatten(1)


def resolve(spec: BackboneSpec) -> BackboneInfo:
    _library()  # a missing extra is reported before any download
    name = spec.model[len(PREFIX) :].strip()
    if absolute(name).is_dir() or not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?(@.+)?", name):
        name = str(absolute(name))
    folder = _folder(name)
    config = _config(folder)
    if config.model_type not in CLASS_TOKEN + POOLED:
        raise InputError(
            f"{name} is a {config.model_type} model, and raycl reads {', '.join(CLASS_TOKEN + POOLED)} through "
            "transformers. Name its copy in timm, or for CLIP and SigLIP in open_clip.",
            "model",
        )
    default = _default_preprocessing(folder)
    preprocess = overridden(default, spec.preprocess)
    return BackboneInfo(
        model=PREFIX + name,
        label=labelled(Path(name).name if Path(name).is_absolute() else name, default, preprocess),
        identity=_identity(folder, preprocess),
        width=config.hidden_sizes[-1] if hasattr(config, "hidden_sizes") else config.hidden_size,
        image_blocks=config.num_hidden_layers if config.model_type in CLASS_TOKEN else 0,
        context_length=0,
        preprocess=preprocess,
    )


def fetch(info: BackboneInfo) -> str:
    return _identity(_folder(info.model.removeprefix(PREFIX)), info.preprocess)


def local_paths(info: BackboneInfo) -> list[Path]:
    path = Path(info.model.removeprefix(PREFIX))
    return [path] if path.is_absolute() else []


def load(info: BackboneInfo) -> Encoders:
    folder = _folder(info.model.removeprefix(PREFIX))
    # Without use_kernels=False, transformers may download compiled code from the Hub.
    model, report = _library().AutoModel.from_pretrained(
        folder, dtype=torch.float32, use_kernels=False, output_loading_info=True, **_options(_config(folder))
    )
    if lacking := sorted(key for key in report["missing_keys"] if not key.endswith("num_batches_tracked")):
        raise InputError(f"the weights of {info.label} lack {lacking[0]}, which would be random. Give a whole model.")
    return _encoders(info, model)


def outline(info: BackboneInfo) -> Encoders:
    config = _config(_folder(info.model.removeprefix(PREFIX)))
    return _encoders(info, _library().AutoModel.from_config(config, **_options(config)))


def save(info: BackboneInfo, model: Any, folder: Path) -> None:
    model.transformers_model.save_pretrained(folder)
    if (processor := _folder(info.model.removeprefix(PREFIX)) / PROCESSOR).exists():
        shutil.copyfile(processor, folder / PROCESSOR)


def _library() -> Any:
    try:
        import transformers
    except ImportError:
        raise InputError(
            "this backbone needs the `transformers` extra. Run `pip install '.[transformers]'` in raycl's folder, or "
            "`pip install transformers`, on every machine.",
            "model",
        ) from None
    # Its table of unused classifier weights and its progress bars would bury raycl's own output.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def _folder(name: str) -> Path:
    folder = Path(name) if Path(name).is_absolute() else download_repository(name, [CONFIG, PROCESSOR], PREFIX)
    if not (folder / CONFIG).is_file():
        raise InputError(f"{folder} has no {CONFIG}. Give a Hub id, or a folder that `save_pretrained` wrote.", "model")
    return folder


def _config(folder: Path) -> Any:
    try:
        return _library().AutoConfig.from_pretrained(folder, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{folder / CONFIG} cannot be used: {str(error).splitlines()[0]}", "model") from None


def _options(config: Any) -> dict[str, bool]:
    return {"add_pooling_layer": False} if config.model_type in WITH_DENSE_POOLER else {}


def _encoders(info: BackboneInfo, model: Any) -> Encoders:
    assert info.preprocess
    module = Features(model)
    return Encoders(module, ImageEncoder.of(module, find_tower, info.preprocess))


def find_tower(features: Features) -> Tower:
    model = features.transformers_model
    if model.config.model_type.startswith("dinov2"):
        return Tower(model.encoder.layer, lambda block: block.norm2, _attention, embeddings=model.embeddings)
    return Tower(model.layers, lambda block: block.layernorm_after, _attention, embeddings=model.embeddings)


def _attention(block: Any) -> Attention:
    attention = block.attention
    return Attention(
        attention,
        attention.num_attention_heads,
        project=lambda tokens: [attention.q_proj(tokens), attention.k_proj(tokens), attention.v_proj(tokens)],
        out=attention.o_proj,
        returns_weights=True,
    )


def _identity(folder: Path, preprocess: Preprocess | None) -> str:
    assert preprocess
    named = getattr(_config(folder), "transformers_weights", None)
    files = weight_files(folder, [named] if named else WEIGHTS)
    digests = [weights_digest(file) for file in (folder / CONFIG, *files)]
    return key_of(PREFIX, digests, preprocess.model_dump(mode="json"))


def _default_preprocessing(folder: Path) -> Preprocess:
    if not (folder / PROCESSOR).exists():
        return Preprocess()
    source = _library().AutoImageProcessor.from_pretrained(folder, trust_remote_code=False).to_dict()
    size, cropped = source["size"], source.get("do_center_crop") and source["crop_size"]
    resize = size.get("shortest_edge") or (size["height"], size["width"])
    crop = (cropped["height"], cropped["width"]) if cropped else resize
    if source.get("crop_pct"):  # ConvNeXt's processor, which ResNets use too, crops only below 384 pixels
        side = size["shortest_edge"]
        resize = int(side / source["crop_pct"]) if side < 384 else (side, side)
    normalised = source.get("do_normalize")
    return Preprocess.parse(
        {
            "resize": resize,
            "crop": crop[0] if isinstance(crop, tuple) and crop[0] == crop[1] else crop,
            "interpolation": Resampling(int(source["resample"])).name,
            "mean": source["image_mean"] if normalised else 0,
            "std": source["image_std"] if normalised else 1,
        }
    )
