"""open_clip's names and tags, files of weights, `hf-hub:ID`, `local-dir:FOLDER`, and the demo's model."""

import json
import zipfile
from functools import partial
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from raycl.backbone.demo import demo_folder
from raycl.backbone.encoders import Encoders, ImageEncoder, TextEncoder
from raycl.backbone.loaders import plain_vits, timm_models
from raycl.backbone.loaders.files import HUB, LOCAL, download_failed, weight_files, weights_digest
from raycl.backbone.preprocessing import height_width, labelled, normaliser, overridden
from raycl.backbone.spec import BackboneInfo, BackboneSpec, Preprocess
from raycl.backbone.tower import Attention, Tower
from raycl.errors import InputError, suggest
from raycl.settings import absolute, match_name
from raycl.store.keys import key_of

DEMO = "demo-digits"
FOLDER_PREFIX = LOCAL
CONFIG = "open_clip_config.json"
WEIGHTS = (
    *("open_clip_model.safetensors", "open_clip_pytorch_model.safetensors", "open_clip_pytorch_model.bin"),
    *("open_clip_pytorch_model.pth", "model.safetensors", "pytorch_model.bin", "pytorch_model.pth", "model.pth"),
)
"""The files that open_clip looks for in a folder, in its order."""

OPENAI_PREPROCESSING = {
    "mean": (0.48145466, 0.4578275, 0.40821073),
    "std": (0.26862954, 0.26130258, 0.27577711),
    "interpolation": "bicubic",
    "resize_mode": "shortest",
}
"""What open_clip applies where a model's source states nothing."""


class WithoutTokens(nn.Module):
    """CoCa's image tower also returns the tokens that its captioner reads."""

    def __init__(self, visual: nn.Module) -> None:
        super().__init__()
        self.visual = visual

    def forward(self, images: Tensor) -> Tensor:
        return self.visual(images)[0]


def resolve(spec: BackboneSpec) -> BackboneInfo:
    if match_name(spec.model, [DEMO]):
        return _from_folder(spec, demo_folder(), DEMO, f"{DEMO} (a toy, not CLIP)")
    if spec.model.startswith(LOCAL):
        folder = absolute(spec.model.removeprefix(LOCAL))
        return _from_folder(spec, folder, f"{LOCAL}{folder}", folder.name)
    if spec.model.startswith(HUB):
        repository = spec.model.removeprefix(HUB)
        weights = _download_weights(repository)
        return _from_folder(spec, weights.parent, spec.model, repository, weights)
    return _from_name(spec)


def fetch(info: BackboneInfo) -> str:
    import open_clip

    if info.pretrained and not local_paths(info):
        try:
            open_clip.download_pretrained(open_clip.get_pretrained_cfg(info.model, info.pretrained))
        except (OSError, RuntimeError) as error:
            raise download_failed(info.label, error, LOCAL) from None
    activation = "quick_gelu" if info.quick_gelu else "gelu"
    preprocess = info.preprocess
    if info.pretrained and local_paths(info) and preprocess is None:  # for a file, None stands for OpenAI's
        preprocess = _as_preprocess({}, open_clip.get_model_config(info.model))
    spec = BackboneSpec(model=info.model, pretrained=info.pretrained, activation=activation, preprocess=preprocess)
    return resolve(spec).identity


def local_paths(info: BackboneInfo) -> list[Path]:
    if info.model.startswith(LOCAL):
        return [Path(info.model.removeprefix(LOCAL))]
    return [Path(info.pretrained)] if info.pretrained and Path(info.pretrained).is_absolute() else []


def load(info: BackboneInfo) -> Encoders:
    import open_clip  # here, because the import takes seconds that planning and reports need not spend

    model = open_clip.create_model(
        _name(info), info.pretrained, force_quick_gelu=info.quick_gelu, require_pretrained=True
    )
    # SigLIP's logit bias is left out: it is the same for every class, so no softmax or argmax sees it.
    return _encoders(info, model, model.logit_scale.exp().item())


def outline(info: BackboneInfo) -> Encoders:
    import open_clip

    return _encoders(info, open_clip.create_model(_name(info), load_weights=False, device="meta"), scale=1.0)


def _encoders(info: BackboneInfo, model: Any, scale: float) -> Encoders:
    import open_clip
    from open_clip.transform import PreprocessCfg, image_transform_v2

    visual = WithoutTokens(model.visual).eval() if getattr(model.visual, "output_tokens", False) else model.visual
    if info.preprocess:
        image = ImageEncoder.of(visual, find_image_tower, info.preprocess, plain_vits.of_open_clip(visual))
    else:
        config = PreprocessCfg(**open_clip.get_model_preprocess_cfg(model))
        normalise = normaliser(Preprocess(mean=config.mean, std=config.std))
        prepare = image_transform_v2(config, is_train=False)
        size = config.input_size[1:]
        image = ImageEncoder(visual, find_image_tower, size, prepare, normalise, plain_vits.of_open_clip(visual))
    return Encoders(model, image, TextEncoder(model, find_text_tower, partial(tokenizer, info)), scale)


def find_image_tower(visual: Any) -> Tower:
    from open_clip.timm_model import TimmModel

    if isinstance(visual, WithoutTokens):
        return find_image_tower(visual.visual)
    if isinstance(visual, TimmModel):
        return timm_models.find_tower(visual.trunk)
    return Tower(visual.transformer.resblocks, lambda block: block.ln_2, _attention, first_norm=visual.ln_pre)


def find_text_tower(text: Any) -> Tower:
    return Tower(text.transformer.resblocks, lambda block: block.ln_2, _attention)


def _attention(block: Any) -> Attention:
    attention = block.attn
    return Attention(
        attention,
        attention.num_heads,
        project=lambda tokens: F.linear(tokens, attention.in_proj_weight, attention.in_proj_bias).chunk(3, dim=-1),
        out=attention.out_proj,
        query_norm=attention.ln_q,
        key_norm=attention.ln_k,
        out_norm=attention.ln_inner,
    )


def save(info: BackboneInfo, model: Any, folder: Path) -> None:
    import open_clip
    from open_clip.push_to_hf_hub import save_for_hf

    # The configuration records the activation, which a tag or the sweep file may have chosen.
    config = open_clip.get_model_config(_name(info)) | {"quick_gelu": info.quick_gelu}
    save_for_hf(model, tokenizer(info), config, folder, safe_serialization=True)


def tokenizer(info: BackboneInfo) -> Any:
    import open_clip

    try:
        return open_clip.get_tokenizer(_name(info))
    except ImportError as error:
        raise InputError(
            f"the tokenizer of {info.label} needs a package that is missing ({error}). "
            "Run `pip install transformers sentencepiece` on every machine.",
            "backbone",
        ) from None
    except OSError as error:
        raise InputError(
            f"the tokenizer of {info.label} cannot be loaded ({str(error).splitlines()[0]}). Point this "
            f"key at {LOCAL}FOLDER, where the folder holds the tokenizer's files beside the weights.",
            "backbone",
        ) from None


def _name(info: BackboneInfo) -> str:
    return f"{LOCAL}{demo_folder()}" if info.model == DEMO else info.model


def _from_name(spec: BackboneSpec) -> BackboneInfo:
    import open_clip

    model = match_name(spec.model.replace("/", "-"), open_clip.list_models())
    if model is None:
        others = "A model of timm or transformers is written timm:NAME or transformers:ID."
        nearest = suggest(spec.model, [*open_clip.list_models(), DEMO])
        raise InputError(f"unknown model {spec.model}. {nearest} {others}", "model")
    config = open_clip.get_model_config(model)
    family = model.removesuffix("-quickgelu")
    sources = {
        tag: open_clip.get_pretrained_cfg(family, tag) for tag in open_clip.list_pretrained_tags_by_model(family)
    }
    if spec.pretrained is None:
        raise InputError(f"{model} needs weights. {suggest('', sources) if sources else 'Give a file.'}", "pretrained")
    if tag := match_name(spec.pretrained, sources):
        # The tag decides the activation: with the other one, weights load without complaint and score lower.
        quick_gelu = sources[tag].get("quick_gelu", False)
        if spec.activation and quick_gelu != (spec.activation == "quick_gelu"):
            raise InputError(f"the weights {tag} were trained with the other one. Remove this key.", "activation")
        identity = key_of(family, tag, quick_gelu, [sources[tag].get(name) for name in OPENAI_PREPROCESSING])
        info = _info(config, family, tag, quick_gelu, f"{family}/{tag}", identity)
        return _with_preprocessing(info, _as_preprocess(sources[tag], config), spec.preprocess)
    file = absolute(spec.pretrained)
    if not file.is_file():
        raise InputError(
            f"{spec.pretrained} is no file, and no tag of {model}. {suggest(spec.pretrained, sources)}", "pretrained"
        )
    return _from_file(spec, model, config, file, list(sources.values()))


def _from_file(spec: BackboneSpec, model: str, config: Any, file: Path, published: list[Any]) -> BackboneInfo:
    """A file records no activation or preprocessing. Where the `published` weights differ, the entry must say."""
    family = model.removesuffix("-quickgelu")
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            if any(name.endswith("/constants.pkl") for name in archive.namelist()):
                raise InputError(
                    f"{file} is a TorchScript archive, as OpenAI's own files are, and loading one runs its code. "
                    "Use `pretrained: openai`, or save its state_dict as a .safetensors file.",
                    "pretrained",
                )
    if not (spec.activation or config.get("quick_gelu")) and any(source.get("quick_gelu") for source in published):
        raise _activation_needed(file, family)
    quick_gelu = _uses_quick_gelu(spec, config)
    alike = [source for source in published if source.get("quick_gelu", False) == quick_gelu] or published or [{}]
    preprocess, *others = (overridden(_as_preprocess(source, config), spec.preprocess) for source in alike)
    if keys := [name for name, value in preprocess if any(getattr(other, name) != value for other in others)]:
        choices = dict.fromkeys(json.dumps(each.model_dump(include=set(keys))) for each in (preprocess, *others))
        raise InputError(
            f"published weights of {family} differ in their {' and '.join(keys)}. "
            f"Give what {file.name} was trained with, such as {' or '.join(choices)}.",
            "preprocess",
        )
    identity, openai = key_of(family, quick_gelu, weights_digest(file)), _as_preprocess({}, config)
    info = _info(config, model, str(file), quick_gelu, f"{family}/{file.stem}", identity)
    labelled_info = _with_preprocessing(info, openai, preprocess)
    return labelled_info if spec.preprocess else labelled_info.model_copy(update={"label": info.label})


def _from_folder(spec: BackboneSpec, folder: Path, model: str, label: str, weights: Path | None = None) -> BackboneInfo:
    """`weights` is the file that open_clip downloads. Its folder in the cache may hold others."""
    try:
        config = json.loads((folder / CONFIG).read_bytes())
        model_config = config["model_cfg"]
    except (OSError, ValueError, KeyError) as error:
        raise InputError(
            f"{folder} has no usable {CONFIG} ({error}). Give an open_clip model's folder.", "model"
        ) from None
    quick_gelu = _uses_quick_gelu(spec, model_config)
    if not (spec.activation or quick_gelu):
        if model.startswith(HUB):
            quick_gelu = _is_published_with_quick_gelu(label)
        elif model != DEMO and "quick_gelu" not in model_config and (family := _quick_gelu_family(model_config)):
            raise _activation_needed(folder / CONFIG, family)
    digests = [weights_digest(file) for file in ([weights] if weights else weight_files(folder, WEIGHTS))]
    info = _info(model_config, model, None, quick_gelu, label, key_of(config, quick_gelu, digests))
    return _with_preprocessing(info, _as_preprocess(config.get("preprocess_cfg", {}), model_config), spec.preprocess)


def _uses_quick_gelu(spec: BackboneSpec, config: Any) -> bool:
    if config.get("quick_gelu") and spec.activation == "gelu":
        raise InputError(f"the configuration of {spec.model} has QuickGELU. Remove this key.", "activation")
    return bool(config.get("quick_gelu")) or spec.activation == "quick_gelu"


def _activation_needed(file: Path, family: str) -> InputError:
    return InputError(
        f"{file} does not say which activation the weights were trained with, and {family} is trained with either. "
        "Give quick_gelu, which OpenAI's weights have, or gelu, which is open_clip's default.",
        "activation",
    )


def _is_published_with_quick_gelu(repository: str) -> bool:
    """Whether one of open_clip's tags has its weights in this repository, and says QuickGELU."""
    import open_clip

    sources = (open_clip.get_pretrained_cfg(*name_and_tag) for name_and_tag in open_clip.list_pretrained())
    prefix = f"{repository.lower()}/"
    return any(source.get("quick_gelu") and source.get("hf_hub", "").lower().startswith(prefix) for source in sources)


def _quick_gelu_family(config: Any) -> str | None:
    """The name of this image tower in open_clip, if that name also comes with QuickGELU."""
    import open_clip

    vision = config.get("vision_cfg", {})
    for name in open_clip.list_models():
        if name.endswith("-quickgelu"):
            known = open_clip.get_model_config(name)["vision_cfg"]
            if all(vision.get(key) == value for key, value in known.items()):
                return name.removesuffix("-quickgelu")
    return None


def _as_preprocess(source: dict[str, Any], config: Any) -> Preprocess:
    """open_clip's preprocessing settings in raycl's terms. Its `longest` mode pads, which these cannot express."""
    values = {name: source.get(name) or default for name, default in OPENAI_PREPROCESSING.items()}
    height, width = size = height_width(config.get("vision_cfg", {}).get("image_size", 224))
    resize = {"squash": size, "shortest": height if height == width else None}.get(str(values.pop("resize_mode")))
    return Preprocess.parse({"resize": resize, "crop": height if height == width else size, **values})


def _with_preprocessing(info: BackboneInfo, default: Preprocess, changes: Preprocess | None) -> BackboneInfo:
    if changes is None or (used := overridden(default, changes)) == default:
        return info
    if used.crop != default.crop:
        raise InputError(f"{info.label} reads {default.crop} pixels. Use that, or remove this key.", "preprocess.crop")
    identity = key_of(info.identity, used.model_dump(mode="json"))
    return info.model_copy(
        update={"preprocess": used, "identity": identity, "label": labelled(info.label, default, used)}
    )


def _info(config: Any, model: str, pretrained: str | None, quick_gelu: bool, label: str, identity: str) -> BackboneInfo:
    text, vision = config.get("text_cfg", {}), config.get("vision_cfg", {})
    foreign_text = "hf_model_name" in text or text.get("text_arch") == "modern"
    if "multimodal_cfg" in config:
        if vision.get("timm_model_name"):
            raise InputError(f"{label} pools its image features outside the image tower. Choose another.", "model")
        identity = key_of(identity, "unnormalised")  # stores from release 0.1 hold CoCa's features at unit length
    return BackboneInfo(
        model=model,
        pretrained=pretrained,
        quick_gelu=quick_gelu,
        label=label,
        identity=identity,
        width=config["embed_dim"],
        image_blocks=_image_blocks(vision),
        text_blocks=0 if foreign_text else text.get("layers", 12),
        context_length=text.get("context_length", 77),
    )


def _image_blocks(vision: dict[str, Any]) -> int:
    if name := vision.get("timm_model_name"):
        import timm

        with torch.device("meta"):
            return timm_models.editable_blocks(timm.create_model(name))
    layers = vision.get("layers", 12)
    return layers if isinstance(layers, int) else 0


def _download_weights(repository: str) -> Path:
    from huggingface_hub import hf_hub_download
    from open_clip.pretrained import download_pretrained_from_hf

    try:
        hf_hub_download(repository, CONFIG)
        return Path(download_pretrained_from_hf(repository))
    except (OSError, ValueError) as error:
        raise download_failed(repository, error, LOCAL) from None
