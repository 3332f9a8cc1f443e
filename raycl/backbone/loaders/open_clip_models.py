"""open_clip's names and tags, files of weights, `hf-hub:ID`, `local-dir:FOLDER`, and the demo's model."""

import json
import zipfile
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from raycl.backbone.demo import demo_folder
from raycl.backbone.encoders import Encoders, ImageEncoder, TextEncoder
from raycl.backbone.loaders import plain_vits
from raycl.backbone.loaders.files import HUB, LOCAL, download_failed, weight_files, weights_digest
from raycl.backbone.loaders.timm_models import editable_blocks
from raycl.backbone.preprocessing import height_width, labelled, normaliser, overridden
from raycl.backbone.spec import BackboneInfo, BackboneSpec, Preprocess
from raycl.errors import InputError, suggest
from raycl.settings import absolute, match_name
from raycl.store.keys import key_of

DEMO = "demo-digits"
FOLDER_PREFIX = LOCAL
CONFIG = "open_clip_config.json"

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
        return _from_folder(spec, _download_repository(repository), spec.model, repository)
    return _from_name(spec)


def fetch(info: BackboneInfo) -> str:
    if info.pretrained and not local_paths(info):
        import open_clip

        try:
            open_clip.download_pretrained(open_clip.get_pretrained_cfg(info.model, info.pretrained))
        except (OSError, RuntimeError) as error:
            raise download_failed(info.label, error, LOCAL) from None
    activation = "quick_gelu" if info.quick_gelu else "gelu"
    spec = BackboneSpec(model=info.model, pretrained=info.pretrained, activation=activation, preprocess=info.preprocess)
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
        image = ImageEncoder.of(visual, info.preprocess, plain_vits.of_open_clip(visual))
    else:
        own = PreprocessCfg(**open_clip.get_model_preprocess_cfg(model))
        normalise = normaliser(Preprocess(mean=own.mean, std=own.std))
        prepare = image_transform_v2(own, is_train=False)
        image = ImageEncoder(visual, own.input_size[1:], prepare, normalise, plain_vits.of_open_clip(visual))
    return Encoders(model, image, TextEncoder(model, partial(tokenizer, info)), scale)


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
    return _from_file(spec, model, config, file, [_as_preprocess(source, config) for source in sources.values()])


def _from_file(spec: BackboneSpec, model: str, config: Any, file: Path, published: list[Preprocess]) -> BackboneInfo:
    """A file of weights does not record its preprocessing, so that comes from the model's published weights."""
    family = model.removesuffix("-quickgelu")
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            if any(name.endswith("/constants.pkl") for name in archive.namelist()):
                raise InputError(
                    f"{file} is a TorchScript archive, as OpenAI's own files are, and loading one runs its code. "
                    "Use `pretrained: openai`, or save its state_dict as a .safetensors file.",
                    "pretrained",
                )
    quick_gelu, cautions = _activation(spec, config, "openai" in str(file).lower(), str(file))
    identity = key_of(family, quick_gelu, weights_digest(file))
    openai = _as_preprocess({}, config)
    candidates = list(dict.fromkeys(overridden(each, spec.preprocess) for each in published or [openai]))
    preprocess = candidates[0] if len(candidates) == 1 else overridden(openai, spec.preprocess)
    if len(candidates) > 1:
        keys = [name for name, value in candidates[0] if any(getattr(other, name) != value for other in candidates)]
        doubt = f"published weights of {family} differ in their {' and '.join(keys)}"
        if preprocess not in candidates:
            raise InputError(f"{doubt}. Give the values that {file.name} was trained with.", "preprocess")
        cautions.append(f"{file.name} gets OpenAI's preprocessing, but {doubt}. State them in `backbone.preprocess`.")
    info = _info(config, model, str(file), quick_gelu, f"{family}/{file.stem}", identity, cautions)
    labelled_info = _with_preprocessing(info, openai, preprocess)
    return labelled_info if spec.preprocess else labelled_info.model_copy(update={"label": info.label})


def _from_folder(spec: BackboneSpec, folder: Path, model: str, label: str) -> BackboneInfo:
    try:
        config = json.loads((folder / CONFIG).read_bytes())
        model_config = config["model_cfg"]
    except (OSError, ValueError, KeyError) as error:
        raise InputError(
            f"{folder} has no usable {CONFIG} ({error}). Give an open_clip model's folder.", "model"
        ) from None
    quick_gelu, cautions = _activation(spec, model_config, label.lower().endswith("openai"), label)
    identity = key_of(config, quick_gelu, [weights_digest(file) for file in weight_files(folder)])
    info = _info(model_config, model, None, quick_gelu, label, identity, cautions)
    return _with_preprocessing(info, _as_preprocess(config.get("preprocess_cfg", {}), model_config), spec.preprocess)


def _activation(spec: BackboneSpec, config: Any, named_openai: bool, name: str) -> tuple[bool, list[str]]:
    """Whether the model uses QuickGELU, and a caution if only its name suggests so."""
    if config.get("quick_gelu"):
        if spec.activation == "gelu":
            raise InputError(f"the configuration of {spec.model} has QuickGELU. Remove this key.", "activation")
        return True, []
    if spec.activation or not named_openai:
        return spec.activation == "quick_gelu", []
    return True, [
        f'{name} has "openai" in its name, so it runs with QuickGELU, as OpenAI\'s weights must. '
        "State it with `backbone.activation: quick_gelu`, or `gelu` if these are other weights."
    ]


def _as_preprocess(source: dict[str, Any], config: Any) -> Preprocess:
    """open_clip's preprocessing settings in raycl's terms. Its `longest` mode pads, which these cannot express."""
    values = {name: source.get(name) or default for name, default in OPENAI_PREPROCESSING.items()}
    height, width = size = height_width(config.get("vision_cfg", {}).get("image_size", 224))
    resize = {"squash": size, "shortest": height if height == width else None}.get(str(values.pop("resize_mode")))
    return Preprocess.parse({"resize": resize, "crop": height if height == width else size, **values})


def _with_preprocessing(info: BackboneInfo, own: Preprocess, changes: Preprocess | None) -> BackboneInfo:
    if changes is None or (used := overridden(own, changes)) == own:
        return info
    if used.crop != own.crop:
        raise InputError(f"{info.label} reads {own.crop} pixels. Use that, or remove this key.", "preprocess.crop")
    identity = key_of(info.identity, used.model_dump(mode="json"))
    return info.model_copy(update={"preprocess": used, "identity": identity, "label": labelled(info.label, own, used)})


def _info(
    config: Any,
    model: str,
    pretrained: str | None,
    quick_gelu: bool,
    label: str,
    identity: str,
    cautions: list[str] | None = None,
) -> BackboneInfo:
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
        cautions=tuple(cautions or ()),
    )


def _image_blocks(vision: dict[str, Any]) -> int:
    if name := vision.get("timm_model_name"):
        import timm

        with torch.device("meta"):
            return editable_blocks(timm.create_model(name))
    layers = vision.get("layers", 12)
    return layers if isinstance(layers, int) else 0


def _download_repository(repository: str) -> Path:
    from huggingface_hub import hf_hub_download
    from open_clip.pretrained import download_pretrained_from_hf

    try:
        hf_hub_download(repository, CONFIG)
        return Path(download_pretrained_from_hf(repository)).parent
    except (OSError, ValueError) as error:
        raise download_failed(repository, error, LOCAL) from None
