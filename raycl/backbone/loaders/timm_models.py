"""`timm:NAME`, `timm:hf-hub:ID` and `timm:local-dir:FOLDER`. The feature is what timm gives with `num_classes=0`."""

import json
import math
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_model

from raycl.backbone.encoders import Encoders, ImageEncoder
from raycl.backbone.loaders import plain_vits
from raycl.backbone.loaders.files import HUB, LOCAL, download_failed, download_repository, weight_files, weights_digest
from raycl.backbone.preprocessing import height_width, labelled, overridden
from raycl.backbone.spec import BackboneInfo, BackboneSpec, Preprocess
from raycl.backbone.tower import Attention, Tower
from raycl.errors import InputError, suggest
from raycl.settings import absolute, match_name
from raycl.store.keys import key_of

PREFIX = "timm:"
FOLDER_PREFIX = PREFIX + LOCAL
CONFIG = "config.json"
WEIGHTS = (
    *("model.safetensors", "pytorch_model.bin", "pytorch_model.pth", "model.pth", "open_clip_model.safetensors"),
    *("open_clip_pytorch_model.safetensors", "open_clip_pytorch_model.bin", "open_clip_pytorch_model.pth"),
)
"""The files that timm looks for in a folder, in its order."""


def resolve(spec: BackboneSpec) -> BackboneInfo:
    name = _full_name(spec.model[len(PREFIX) :].strip())
    config, files = _describe(name)
    default = _default_preprocessing(config["pretrained_cfg"])
    preprocess = overridden(default, spec.preprocess)
    with torch.device("meta"):
        model = _create(config["architecture"], **_arguments(config, preprocess))
    label = Path(name).name if name.startswith(LOCAL) else name.removeprefix(HUB)
    return BackboneInfo(
        model=PREFIX + name,
        label=labelled(label, default, preprocess),
        identity=_identity(name, files, preprocess),
        width=getattr(model, "head_hidden_size", model.num_features),
        image_blocks=editable_blocks(model),
        context_length=0,
        preprocess=preprocess,
    )


def editable_blocks(model: Any) -> int:
    from timm.models.vision_transformer import Block, VisionTransformer

    plain = isinstance(model, VisionTransformer) and all(type(block) is Block for block in model.blocks)
    return len(model.blocks) if plain else 0


def find_tower(model: Any) -> Tower:
    return Tower(model.blocks, lambda block: block.norm2, _attention, first_norm=model.norm_pre)


def _attention(block: Any) -> Attention:
    attention = block.attn
    return Attention(
        attention,
        attention.num_heads,
        project=lambda tokens: attention.qkv(tokens).chunk(3, dim=-1),
        out=attention.proj,
        query_norm=attention.q_norm,
        key_norm=attention.k_norm,
        out_norm=attention.norm,
    )


def fetch(info: BackboneInfo) -> str:
    name = info.model.removeprefix(PREFIX)
    config, files = _describe(name)
    if not files and (repository := config["pretrained_cfg"].get("hf_hub_id")):
        download_repository(repository, [CONFIG], FOLDER_PREFIX)
    return _identity(name, files, info.preprocess)


def local_paths(info: BackboneInfo) -> list[Path]:
    return [Path(info.model.removeprefix(FOLDER_PREFIX))] if info.model.startswith(FOLDER_PREFIX) else []


def load(info: BackboneInfo) -> Encoders:
    assert info.preprocess
    name = info.model.removeprefix(PREFIX)
    config, files = _describe(name)
    source = f"{LOCAL}{files[0].parent}" if files else name
    try:
        model = _create(source, pretrained=True, **_arguments(config, info.preprocess))
    except OSError as error:  # the few weights that are not on the Hub are downloaded only now
        raise download_failed(name, error, FOLDER_PREFIX) from None
    return Encoders(model, ImageEncoder.of(model, find_tower, info.preprocess, plain_vits.of_timm(model)))


def outline(info: BackboneInfo) -> Encoders:
    assert info.preprocess
    config, _ = _describe(info.model.removeprefix(PREFIX))
    model = _create(config["architecture"], **_arguments(config, info.preprocess))
    return Encoders(model, ImageEncoder.of(model, find_tower, info.preprocess))


def save(info: BackboneInfo, model: Any, folder: Path) -> None:
    assert info.preprocess
    config, _ = _describe(info.model.removeprefix(PREFIX))
    kept = ("input_size", "fixed_input_size", "interpolation", "crop_pct", "crop_mode", "mean", "std")
    saved = {
        "architecture": config["architecture"],
        "model_args": _arguments(config, info.preprocess),
        "pretrained_cfg": {key: value for key, value in config["pretrained_cfg"].items() if key in kept}
        | {"num_classes": 0},
    }
    folder.mkdir(parents=True)
    (folder / CONFIG).write_text(json.dumps(saved, indent=1))
    save_model(model, str(folder / "model.safetensors"))


def _full_name(name: str) -> str:
    """The current name with its tag, because the weights behind an untagged name change between timm's releases."""
    import timm

    if name.startswith(LOCAL):
        return f"{LOCAL}{absolute(name.removeprefix(LOCAL))}"
    if name.startswith(HUB):
        return name
    name, tagged = name.removeprefix("timm/"), timm.list_pretrained()
    renamed = timm.models.get_deprecated_models()
    if old := match_name(name, renamed):
        name = renamed[old] or name
    if (architecture := match_name(name, timm.list_models())) and timm.is_model_pretrained(architecture):
        name = f"{architecture}.{_published(architecture)['tag']}"
    if known := match_name(name, tagged):
        return known
    raise InputError(f"timm has no pretrained model {name}. {suggest(name, tagged)}", "model")


def _describe(name: str) -> tuple[dict[str, Any], list[Path]]:
    """The model's `config.json`, and the files that identify it: none for a name, whose tag does."""
    if not name.startswith((LOCAL, HUB)):
        return {"architecture": name.partition(".")[0], "pretrained_cfg": _published(name)}, []
    if name.startswith(HUB):
        folder = download_repository(name.removeprefix(HUB), [CONFIG], FOLDER_PREFIX)
    else:
        folder = Path(name.removeprefix(LOCAL))
    try:
        config = json.loads((folder / CONFIG).read_bytes())
        config["pretrained_cfg"] = _published(config["architecture"]) | config["pretrained_cfg"]
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"{folder} has no usable {CONFIG} ({error}). Give a timm model's folder.", "model") from None
    return config, [folder / CONFIG, *weight_files(folder, WEIGHTS)]


def _published(name: str) -> dict[str, Any]:
    """timm's record of a model's weights and preprocessing."""
    import timm

    if (record := timm.get_pretrained_cfg(name)) is None:
        raise InputError(f"timm {timm.__version__} has no model {name}. Upgrade timm.", "model")
    return record.to_dict()


def _identity(name: str, files: list[Path], preprocess: Preprocess | None) -> str:
    assert preprocess
    return key_of(PREFIX, list(map(weights_digest, files)) or name, preprocess.model_dump(mode="json"))


def _default_preprocessing(source: dict[str, Any]) -> Preprocess:
    """The steps of timm's evaluation transform. Its rarer ways of resizing are left for the user to replace."""
    height, width = source["input_size"][1:]
    scaled = [math.floor(side / source["crop_pct"]) for side in (height, width)]
    resize = {"squash": scaled, "center": scaled[0] if height == width else None}.get(source["crop_mode"])
    crop = height if height == width else (height, width)
    return Preprocess.parse({"resize": resize, "crop": crop} | {k: source[k] for k in ("interpolation", "mean", "std")})


def _arguments(config: dict[str, Any], preprocess: Preprocess) -> dict[str, Any]:
    """A model with position embeddings is built for the crop's size, to which timm resamples them."""
    arguments = {key: config[key] for key in ("global_pool",) if key in config} | config.get("model_args", {})
    if config["pretrained_cfg"].get("fixed_input_size"):
        arguments["img_size"] = height_width(preprocess.crop)
    return arguments | {"num_classes": 0}


def _create(name: str, **arguments: Any) -> Any:
    import timm

    return timm.create_model(name, **arguments)
