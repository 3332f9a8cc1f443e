"""Each loader against its own library, on miniature models. Nothing is downloaded."""

import json
import math
import shutil
import sys
from unittest import mock

import numpy as np
import open_clip
import pytest
import timm
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file, save_file

import raycl as api
from raycl.backbone.demo import demo_folder
from raycl.backbone.loaders import open_clip_models, timm_models
from raycl.backbone.model import Backbone
from raycl.backbone.spec import BackboneSpec, Preprocess
from raycl.backbone.tower import Edit
from raycl.backbone.weights import fetch, resolve
from raycl.blocks.prefixes import prefix_edits
from raycl.errors import InputError
from raycl.export.towers import copy_backbone, open_backbone
from tests.miniature_backbones import CPU, TRANSFORMERS, timm_backbone, transformers_backbone
from tests.support import DIGITS, finish, plan_of, run_of, sweep_values

PICTURE = Image.fromarray(np.random.RandomState(0).randint(256, size=(30, 44, 3), dtype=np.uint8))


def info_of(model, **keys):
    return resolve(BackboneSpec.parse({"model": model, **keys}))


def loaded(model, **keys):
    return Backbone(info_of(model, **keys), CPU, "fp32")


def features_of(backbone, edits=()):
    return backbone.encode_images(backbone.preprocess(PICTURE)[None], edits)


def assert_close(ours, theirs):
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-5)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    root = tmp_path_factory.mktemp("models")
    return {f"timm-{kind}": timm_backbone(root / f"timm-{kind}", kind) for kind in ("vit", "resnet")} | {
        kind: transformers_backbone(root / kind, kind) for kind in TRANSFORMERS
    }


@pytest.mark.parametrize("kind", ["timm-vit", "timm-resnet"])
def test_features_are_timms(models, kind):
    theirs = timm.create_model(models[kind].removeprefix("timm:"), pretrained=True, num_classes=0).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(theirs))
    ours = loaded(models[kind])
    assert torch.equal(features_of(ours), theirs(transform(PICTURE)[None]))
    assert features_of(ours).shape == (1, ours.width)
    assert ours.weights.image_blocks == (2 if kind == "timm-vit" else 0)


@pytest.mark.parametrize("kind", TRANSFORMERS)
def test_features_are_those_that_transformers_own_classifier_reads(models, kind):
    folder = models[kind].removeprefix("transformers:")
    theirs, read = transformers.AutoModelForImageClassification.from_pretrained(folder, use_kernels=False), []
    theirs.classifier.register_forward_pre_hook(lambda _, inputs: read.append(inputs[0].flatten(1)))
    theirs(**transformers.AutoImageProcessor.from_pretrained(folder, backend="pil")(PICTURE, return_tensors="pt"))
    ours = loaded(models[kind])
    assert_close(features_of(ours), read[0][:, : ours.width])  # DINOv2's appends the mean of the patch tokens
    assert features_of(ours).shape == (1, ours.width)


@pytest.mark.parametrize("kind", ["timm-vit", "vit", "deit", "dinov2", "dinov2_with_registers"])
@pytest.mark.parametrize("place", ["embedding", "input", "output", "mlp", "attention"])
def test_edits_attach_to_every_vit(models, kind, place):
    backbone = loaded(models[kind])
    plain, noise = features_of(backbone), torch.linspace(-1, 1, backbone.image_tower.width)

    def edited(strength):
        def change(tokens, *keys_values):
            kept = 0 * tokens if place == "mlp" else tokens
            return [part + strength * noise for part in keys_values] or kept + strength * noise

        return features_of(backbone, [Edit(place, 1, change)])

    assert_close(edited(0), plain)
    assert (edited(1) - plain).abs().max() > 1e-2
    assert torch.equal(features_of(backbone), plain)


def test_a_prefix_and_an_adapter_on_dinov2_follow_their_formulas(models):
    tower = loaded(models["dinov2"]).image_tower
    block, attention = tower.blocks[1], tower.blocks[1].attention
    generator = torch.Generator().manual_seed(0)
    tokens, prefix = torch.randn(1, 5, 32, generator=generator), torch.randn(1, 1, 2, 3, 32, generator=generator)
    with tower.edited([*prefix_edits(prefix, 1), Edit("mlp", 1, torch.sin)]):
        ours = block(tokens)[0]

    normed = block.norm1(tokens[0])
    keys, values = (torch.cat([prefix[0, 0, i], p(normed)]) for i, p in enumerate((attention.k_proj, attention.v_proj)))
    heads = zip(*(part.split(16, dim=1) for part in (attention.q_proj(normed), keys, values)), strict=True)
    h = tokens[0] + 0.5 * attention.o_proj(
        torch.cat([(q @ k.T / math.sqrt(16)).softmax(1) @ v for q, k, v in heads], 1)
    )
    assert_close(ours, h + 0.5 * block.mlp(block.norm2(h)) + h.sin())  # the adapter is outside the LayerScale of 0.5


@pytest.mark.parametrize("kind", ["timm-vit", "vit", "dinov2", "timm-resnet"])
def test_preprocess_is_applied_keyed_and_exported(models, kind, tmp_path):
    changes = {"resize": [24, 28], "crop": 24, "interpolation": "bilinear", "mean": 0, "std": [0.5, 1, 1]}
    backbone = loaded(models[kind], preprocess=changes)
    pixels = np.asarray(PICTURE.resize((28, 24), Image.Resampling.BILINEAR))[:, 2:26] / 255 / [0.5, 1, 1]
    assert_close(backbone.preprocess(PICTURE), torch.tensor(pixels).float().permute(2, 0, 1))
    assert backbone.weights.identity != info_of(models[kind]).identity
    assert "resize 24/28, crop 24" in backbone.weights.label

    manifest = mock.Mock(backbone_files=copy_backbone(backbone, tmp_path), precision="fp32")
    assert torch.equal(features_of(open_backbone(manifest, tmp_path, CPU)), features_of(backbone))


def test_an_open_clip_model_takes_preprocess_too(tmp_path):
    backbone = loaded("demo-digits", preprocess={"resize": 20, "mean": 0.1})
    assert backbone.weights.identity != info_of("demo-digits").identity
    fetch(backbone.weights)
    manifest = mock.Mock(backbone_files=copy_backbone(backbone, tmp_path), precision="fp32")
    assert torch.equal(features_of(open_backbone(manifest, tmp_path, CPU)), features_of(backbone))
    assert not torch.allclose(features_of(backbone), features_of(loaded("demo-digits")))


def test_stating_a_models_own_preprocessing_changes_nothing(models):
    assert info_of(models["dinov2"], preprocess={"resize": 20, "crop": [16, 16]}) == info_of(models["dinov2"])
    assert info_of("demo-digits", preprocess={"mean": 0.5, "crop": 16}) == info_of("demo-digits")


def test_a_timm_name_resolves_to_its_tag_without_a_download():
    info = info_of("timm:resnet18")
    assert info == info_of("TIMM:timm/ResNet18.a1_in1k")
    assert (info.label, info.width, info.has_text) == ("resnet18.a1_in1k", 512, False)
    assert (info.preprocess.resize, info.preprocess.crop) == (235, 224)
    assert info.identity != info_of("timm:resnet18.tv_in1k", preprocess=info.preprocess).identity


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"model": "timm:resnet18.a1_in1kk"}, "Did you mean resnet18.a1_in1k?"),
        ({"model": "timm:resnet18", "pretrained": "a1_in1k"}, "pretrained: this key is for open_clip"),
        ({"model": "timm:resnet18", "preprocess": {"resize": 112}}, "a crop of 224 does not fit"),
        ({"model": "timm:resnet18", "preprocess": {"mean": [124, 116, 104]}}, "Divide these values by 255"),
        ({"model": "transformers:/no/such/folder"}, "has no config.json"),
        ({"model": "demo-digits", "preprocess": {"resize": 32, "crop": 32}}, "reads 16 pixels"),
        ({"model": "ViT-B-16", "pretrained": "openai", "activation": "gelu"}, "trained with the other one"),
        ({"model": "resnet18.a1_in1k"}, "timm:NAME"),
    ],
)
def test_mistakes_are_explained(keys, message):
    with pytest.raises(InputError) as caught:
        info_of(**keys)
    assert message in str(caught.value)


def test_the_missing_extra_is_named(models):
    with mock.patch.dict(sys.modules, transformers=None), pytest.raises(InputError, match="`transformers` extra"):
        info_of(models["vit"])


def test_damaged_changed_and_incomplete_weights_are_refused(tmp_path):
    model = transformers_backbone(tmp_path)
    planned, file = info_of(model), tmp_path / "model.safetensors"
    save_file({name: tensor for name, tensor in load_file(file).items() if "cls_token" not in name}, file)
    with pytest.raises(InputError, match="not those that were planned with"):
        fetch(planned)
    with pytest.raises(InputError, match="cls_token, which would be random"):
        loaded(model)
    file.write_bytes(file.read_bytes()[:-100])
    with pytest.raises(InputError, match="cut short or damaged"):
        info_of(model)


def test_a_method_that_needs_text_is_refused_when_planning(models, tmp_path):
    with pytest.raises(InputError, match=r"methods\[1\]: zero_shot reads class names with a text tower"):
        plan_of(tmp_path, backbone=models["timm-vit"], methods=["ncm", "zero_shot"])


def test_prompts_are_no_part_of_a_key_without_text(models, tmp_path):
    datasets = (DIGITS, DIGITS | {"templates": ["a {}"]})
    assert len({run_of(tmp_path, "ncm", dataset=each, backbone=models["timm-vit"]).key for each in datasets}) == 1


def test_a_methods_own_preprocessing_changes_its_runs_alone(models, tmp_path):
    methods = ["ncm", {"name": "ncm", "label": "raw", "preprocess": {"mean": 0, "std": 1}}]
    plain, raw = plan_of(tmp_path, backbone=models["timm-vit"], methods=methods).experiments
    assert plain.weights.label == raw.weights.label
    everywhere = {"model": models["timm-vit"], "preprocess": {"mean": 0, "std": 1}}
    assert (
        plain.run({}, 0, "test").key != raw.run({}, 0, "test").key == run_of(tmp_path, "ncm", backbone=everywhere).key
    )


def test_backbone_none_reads_features_of_any_width(tmp_path):
    random, datasets, expected = np.random.RandomState(0), [], []
    for width in (3, 7):
        (root := tmp_path / str(width)).mkdir()
        (root / "classes.txt").write_text("a\nb\nc\nd\n")
        centres, labels = random.randn(4, width), np.arange(40) % 4
        train, test = (centres[labels] + random.randn(40, width) for _ in range(2))
        np.savez(root / "train.npz", features=train, labels=labels)
        np.savez(root / "test.npz", features=test, labels=labels)
        means = np.stack([train[labels == label].mean(0) for label in range(4)])
        expected.append(100 * np.mean((test @ means.T / np.linalg.norm(means, axis=1)).argmax(1) == labels))
        datasets.append({"name": f"width{width}", "root": str(root), "tasks": 2})
    results = api.run_sweep(sweep_values(tmp_path / "out", backbone="None", datasets=datasets), ray=False)
    assert results.summary["last_mean"].tolist() == pytest.approx(expected)
    with pytest.raises(InputError, match="it holds images"):
        plan_of(tmp_path, backbone="none")


@pytest.mark.parametrize("kind", ["timm-resnet", "dinov2"])
def test_a_run_learns_on_each_library(models, kind, tmp_path):
    assert finish(run_of(tmp_path, "lda", backbone=models[kind]))[-1].metrics["accuracy"] > 25  # chance is 10


def weights_file(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.save({}, path)
    return str(path)


def test_a_file_of_weights_gets_its_models_preprocessing(tmp_path):
    file = weights_file(tmp_path / "mine.pt")
    siglip = info_of("ViT-B-16-SigLIP", pretrained=file)
    half = (0.5, 0.5, 0.5)
    assert siglip.preprocess == Preprocess(resize=(224, 224), crop=224, interpolation="bicubic", mean=half, std=half)
    assert siglip.label == "ViT-B-16-SigLIP/mine"
    fetch(siglip)

    with pytest.raises(InputError, match=r"preprocess: .* differ in their mean and std"):
        info_of("ViT-L-14", pretrained=file, activation="gelu")  # LAION's weights have a mean of 0.5, DataComp's not
    openai = {"mean": open_clip.OPENAI_DATASET_MEAN, "std": open_clip.OPENAI_DATASET_STD}
    stated = [
        info_of("ViT-L-14", pretrained=file, activation="gelu", preprocess=given)
        for given in (openai, siglip.preprocess)
    ]
    assert stated[0].identity != stated[1].identity
    for info in stated:
        fetch(info)


@pytest.mark.parametrize("path", ["openai_vs_laion/laion2b.pt", "ViT-B-16.pt"])
def test_a_path_never_decides_the_activation(tmp_path, path):
    file = weights_file(tmp_path / path)
    with pytest.raises(InputError, match=r"^activation: "):
        info_of("ViT-B-16", pretrained=file)
    gelu, quick = (info_of("ViT-B-16", pretrained=file, activation=name) for name in ("gelu", "quick_gelu"))
    assert (gelu.quick_gelu, quick.quick_gelu) == (False, True)
    assert quick.identity == info_of("ViT-B-16-quickgelu", pretrained=file).identity
    assert not info_of("ViT-B-16-SigLIP", pretrained=file).quick_gelu


def test_a_folder_that_may_hold_openais_weights_must_state_its_activation(tmp_path, monkeypatch):
    file, config = weights_file(tmp_path / "open_clip_pytorch_model.bin"), open_clip.get_model_config("ViT-B-16")
    (tmp_path / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    with pytest.raises(InputError, match=r"^activation: "):
        info_of(f"local-dir:{tmp_path}")
    assert not info_of(f"local-dir:{tmp_path}", activation="gelu").quick_gelu

    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_: None)
    monkeypatch.setattr("open_clip.pretrained.download_pretrained_from_hf", lambda _: file)
    assert info_of("hf-hub:timm/vit_base_patch16_clip_224.openai").quick_gelu
    other = info_of("hf-hub:someone/better-than-openai")
    save_file({"a": torch.ones(1)}, tmp_path / "open_clip_model.safetensors")  # a cached file that is not loaded
    assert not other.quick_gelu and info_of(other.model) == other


@pytest.mark.parametrize("library", ["open_clip", "timm", "transformers"])
def test_the_identity_follows_the_file_that_the_library_loads(models, tmp_path, library):
    model, names = {
        "open_clip": (f"local-dir:{demo_folder()}", open_clip_models.WEIGHTS),
        "timm": (models["timm-vit"], timm_models.WEIGHTS),
        "transformers": (models["vit"], ("model.safetensors", "pytorch_model.bin")),
    }[library]
    prefix, _, source = model.rpartition(":")
    folder = shutil.copytree(source, tmp_path / "copy")
    [original] = folder.glob("*.safetensors")
    state, model = load_file(original.rename(folder / "a_spare.safetensors")), f"{prefix}:{folder}"

    def write(name, factor):
        save = save_file if name.endswith(".safetensors") else torch.save
        save({key: tensor * factor for key, tensor in state.items()}, folder / name)

    outcomes = []
    for number, name in enumerate(reversed(names)):  # each new file comes before all that are there
        write(name, 1 + number / 10)
        outcomes.append((info_of(model).identity, tuple(features_of(loaded(model))[0].tolist())))
    assert [len(set(column)) for column in zip(*outcomes, strict=True)] == [len(names)] * 2
    write(names[-1], 3)
    assert info_of(model).identity == outcomes[-1][0]


def test_a_folder_with_several_unusual_files_of_weights_is_refused(tmp_path):
    shutil.copy(demo_folder() / "open_clip_config.json", tmp_path)
    for name in ("epoch_1.pth", "epoch_2.pth"):
        weights_file(tmp_path / name)
    with pytest.raises(InputError, match=r"several files of weights: epoch_1\.pth, epoch_2\.pth"):
        info_of(f"local-dir:{tmp_path}")


def test_an_old_timm_name_means_the_weights_that_timm_gives_it():
    assert info_of("timm:vit_base_patch16_224_in21k") == info_of("timm:vit_base_patch16_224.augreg_in21k")
    assert info_of("timm:tf_efficientnet_b0_ns").label == "tf_efficientnet_b0.ns_jft_in1k"


def test_published_weights_keep_the_identities_that_stores_hold():
    assert info_of("ViT-B-16-quickgelu", pretrained="openai").identity == "46f0b416c0b83257ba93"
    assert info_of("timm:vit_base_patch16_224.augreg_in21k").identity == "13dec0f6dba68f23dde3"


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_a_torchscript_archive_is_refused_when_planning(tmp_path):
    torch.jit.trace(torch.nn.Linear(1, 1), torch.zeros(1)).save(tmp_path / "ViT-B-16.pt")
    with pytest.raises(InputError, match=r"TorchScript.*`pretrained: openai`"):
        info_of("ViT-B-16", pretrained=str(tmp_path / "ViT-B-16.pt"))


def test_cocas_features_are_unnormalised_and_its_copy_gives_them_too(tmp_path):
    config = open_clip.get_model_config("coca_ViT-B-32") | {"embed_dim": 16}
    config["vision_cfg"] |= {"layers": 1, "width": 64, "image_size": 32}
    for tower in ("text_cfg", "multimodal_cfg"):
        config[tower] |= {"layers": 1, "width": 16}
    (tmp_path / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    theirs = open_clip.CoCa(**{key: value for key, value in config.items() if key != "custom_text"}).eval()
    torch.save(theirs.state_dict(), tmp_path / "open_clip_pytorch_model.bin")
    ours = loaded(f"local-dir:{tmp_path}")
    images, tokens = torch.randn(2, 3, 32, 32), ours.tokenize(["a cat"])
    assert_close(ours.encode_images(images), theirs.encode_image(images, normalize=False))
    assert_close(ours.encode_images(images, tower=ours.copy_image_tower()), ours.encode_images(images))
    assert_close(ours.encode_text(tokens), theirs.encode_text(tokens, normalize=False))

    (tmp_path / "open_clip_pytorch_model.bin").write_bytes(b"PK\x03\x04 cut short")
    with pytest.raises(InputError, match="cannot be loaded"):
        loaded(f"local-dir:{tmp_path}")


@pytest.mark.parametrize("kind", ["demo-digits", "timm-vit", "vit", "dinov2"])
def test_on_the_meta_device_a_backbone_has_its_shapes_and_no_weights(models, kind):
    model = models.get(kind, kind)
    outline = Backbone(info_of(model), torch.device("meta"), "bf16")
    assert [p.shape for p in outline.model.parameters()] == [p.shape for p in loaded(model).model.parameters()]
    assert outline.encode_images(torch.empty(3, 3, 16, 16, device="meta")).shape == (3, outline.width)
