"""open_clip's real architectures, with random weights. Nothing is downloaded."""

import copy
import math
import sys
from dataclasses import replace
from functools import cache
from unittest import mock

import numpy as np
import open_clip
import pytest
import torch
import torch.nn.functional as F
from PIL import Image

from raycl.backbone.loaders.open_clip_models import find_image_tower, find_text_tower, tokenizer
from raycl.backbone.model import Backbone
from raycl.backbone.spec import BackboneSpec
from raycl.backbone.tower import Edit
from raycl.backbone.weights import resolve
from raycl.blocks.adapters import Branch
from raycl.blocks.lora import LoRA
from raycl.blocks.prefixes import prefix_edits
from raycl.errors import InputError
from raycl.learning.examples import Pool
from raycl.learning.loading import ImageLoader
from raycl.learning.randomness import seeded
from raycl.methods.base import ClassText
from raycl.methods.loading.registry import find_method
from raycl.run.learner import build, next_task, teach
from raycl.run.measuring.evaluate import evaluating
from tests.support import CPU, raycl, write_sweep

SIGLIP = "ViT-B-16-SigLIP"
TAGS = {"ViT-B-32": "openai", "ViT-B-16": "laion2b_s34b_b88k", "ViT-L-14": "openai", SIGLIP: "webli", "RN50": "openai"}
CUTS = {
    "ViT-B-16": {"layers": 2, "image_size": 32},
    "ViT-L-14": {"layers": 2, "image_size": 28},
    SIGLIP: {"image_size": 32, "timm_model_kwargs": {"depth": 2, "img_size": 32}},
    "RN50": {"layers": [1, 1, 1, 1], "width": 16, "image_size": 32},
}
"""Fewer blocks and smaller images, for speed. ViT-B-32 is whole."""
TRANSFORMERS = [name for name in TAGS if name != "RN50"]
ATTACHING = ["l2p", "dualprompt", "coda_prompt", "ease", "lang_cl", "moe_adapters", "tsa"]
WHOLE_TOWER = ["finetune", "icarl", "slca"]
TEXTS = ["a cat.", "a blurry photo of the small aquarium fish, a type of pet."]


def weights_of(name):
    return resolve(BackboneSpec(model=name, pretrained=TAGS[name]))


@pytest.fixture(scope="module")
def untrained():
    @cache
    def load(name):
        config, create = open_clip.get_model_config(name), open_clip.create_model
        if name in CUTS:
            config["vision_cfg"] |= CUTS[name]
            config["text_cfg"] |= {"layers": 1, "vocab_size": 49408}  # the default tokenizer's

        def create_random(model, pretrained, force_quick_gelu, require_pretrained):
            towers = {key: config[key] for key in ("vision_cfg", "text_cfg")}
            return create(model, force_quick_gelu=force_quick_gelu, **towers)

        with mock.patch.object(open_clip, "create_model", create_random), seeded(0, CPU.device):
            backbone = Backbone(weights_of(name), CPU.device, "fp32")
        if name == SIGLIP:
            backbone.text.tokenizer = open_clip.SimpleTokenizer(context_length=64)
        return backbone

    yield load
    load.cache_clear()


@pytest.fixture(params=TRANSFORMERS)
def real(request, untrained):
    with seeded(0, CPU.device), torch.no_grad():
        yield untrained(request.param)


def images_for(backbone):
    return torch.randn(2, 3, *backbone.image_size)


def assert_close(ours, theirs):
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-4)


def test_with_every_edit_at_its_start_image_features_are_open_clips(real):
    tower, images = real.image_tower, images_for(real)
    branches = [Branch(tower, 8, "output"), Branch(tower, 8, "mlp"), LoRA(tower, 4)]
    edits = [edit for branch in branches for edit in branch.edits()]
    edits += [Edit("embedding", 0, torch.clone), Edit("input", 1, torch.clone)]
    edits += prefix_edits(torch.zeros(1, tower.depth, 2, 0, tower.width))
    theirs = real.model.encode_image(images)
    assert theirs.shape == (2, real.width)
    assert_close(real.encode_images(images, edits), theirs)
    assert_close(real.encode_images(images, tower=real.copy_image_tower()), theirs)


@pytest.mark.parametrize("name", ["ViT-L-14", SIGLIP])
@pytest.mark.parametrize("place", ["embedding", "input", "output", "mlp", "attention"])
def test_an_edit_changes_one_pass_only(untrained, name, place):
    real = untrained(name)
    images, noise = images_for(real), torch.randn(real.image_tower.width)
    plain = real.encode_images(images)

    def change(tokens, *keys_values):
        return [part + noise for part in keys_values] or tokens + noise

    assert (real.encode_images(images, [Edit(place, 1, change)]) - plain).abs().max() > 1e-2
    with pytest.raises(ZeroDivisionError):
        real.encode_images(images, [Edit(place, 1, lambda *_: 1 / 0)])
    assert torch.equal(real.encode_images(images), plain)


def test_text_features_are_open_clips(real):
    whole, tokens = real.text.tokenizer(TEXTS), real.tokenize(TEXTS)
    assert tokens.shape[1] == (64 if "SigLIP" in real.weights.label else 16)  # only a causal pass is shortened
    theirs = real.model.encode_text(whole)
    assert_close(real.encode_text(tokens), theirs)
    edits = Branch(real.text_tower, 8, "mlp").edits()
    assert_close(real.encode_text(tokens, edits), theirs)


@pytest.mark.parametrize("name", ["ViT-B-16", SIGLIP])
@pytest.mark.parametrize("packed_tokens", [1, 30, 256])  # a sequence for each text, two with a gap, and one for all
def test_texts_that_share_an_opening_equal_open_clips_one_by_one(untrained, monkeypatch, name, packed_tokens):
    monkeypatch.setattr("raycl.backbone.causal.PACKED_TOKENS", packed_tokens)
    real, texts = untrained(name), [*TEXTS, "a dog in the snow."]
    openings = torch.randn(2, 3, real.text_tower.width, generator=torch.Generator().manual_seed(0), requires_grad=True)
    theirs = []
    for opening in openings:

        def overwrite(_, __, embedded, opening=opening):
            return torch.cat([opening.expand(len(texts), -1, -1), embedded[:, 3:]], dim=1)

        with real.text.module.token_embedding.register_forward_hook(overwrite):
            theirs.append(real.model.encode_text(real.text.tokenizer(texts)))
    ours, theirs = real.encode_opened(real.tokenize(texts), openings), torch.stack(theirs)
    assert_close(ours, theirs)
    assert_close(*(torch.autograd.grad(features.sin().sum(), openings) for features in (ours, theirs)))


@pytest.mark.parametrize("name", ["ViT-B-16", SIGLIP])
def test_edited_attention_and_a_parallel_adapter_follow_their_formulas(untrained, name):
    tower = untrained(name).image_tower
    block, width = tower.blocks[1], tower.width
    if name == SIGLIP:
        first, second, out = block.norm1, block.norm2, block.attn.proj
        weight, bias = block.attn.qkv.weight, block.attn.qkv.bias
    else:
        first, second, out = block.ln_1, block.ln_2, block.attn.out_proj
        weight, bias = block.attn.in_proj_weight, block.attn.in_proj_bias
    with seeded(0, CPU.device), torch.no_grad():
        tokens, prefix, beside = torch.randn(2, 5, width), torch.randn(2, 1, 2, 3, width), torch.randn(width)
        lora = LoRA(tower, 4).updates[0]
        for update in (lora.key, lora.value):
            update.up.normal_()
        edits = [Edit("attention", 1, lora), *prefix_edits(prefix, 1), Edit("mlp", 1, lambda h: h * beside)]
        with tower.edited(edits):
            ours = block(tokens)

        merged = [part.up @ part.down.weight / 4 for part in (lora.key, lora.value)]
        weight = weight + torch.cat([torch.zeros(width, width), *merged])
        for image in range(2):
            queries, keys, values = (first(tokens[image]) @ weight.T + bias).split(width, dim=1)
            keys, values = torch.cat([prefix[image, 0, 0], keys]), torch.cat([prefix[image, 0, 1], values])
            heads = zip(*(part.split(64, dim=1) for part in (queries, keys, values)), strict=True)
            h = tokens[image] + out(torch.cat([(q @ k.T / math.sqrt(64)).softmax(1) @ v for q, k, v in heads], dim=1))
            assert_close(ours[image], h + block.mlp(second(h)) + h * beside)


@pytest.mark.parametrize("name", ["ViT-B-16", SIGLIP])
def test_a_compiled_tower_heeds_every_edit_and_its_copy_has_its_own_weights(untrained, name):
    plain, graphs = untrained(name), []
    compiled = copy.copy(plain)
    compiled._image = replace(plain.image, module=copy.deepcopy(plain.image.module))
    compiled.image_tower.compile()
    images, noise = images_for(plain), torch.randn(plain.image_tower.width)

    def passes(backbone):
        def change(tokens, *keys_values):
            return [part + noise for part in keys_values] or tokens + noise

        edits = [[Edit(place, 1, change)] for place in ("embedding", "input", "output", "mlp", "attention")]
        features = [backbone.encode_images(images, own) for own in ([], *edits, [])]
        tower = backbone.copy_image_tower()
        for parameter in tower.parameters():
            parameter.mul_(1.1)
        return [*features, backbone.encode_images(images, tower=tower)]

    # Tracing is what can miss an edit. The benchmark compares the generated kernels, which take a minute to build.
    with torch.no_grad(), torch.compiler.set_stance(force_backend=lambda graph, _: graphs.append(graph) or graph):
        assert_close(passes(compiled), passes(plain))
    assert 1 <= len(graphs) <= 2  # not one for each block or edit


def test_a_logit_bias_changes_no_probability(untrained):
    real = untrained(SIGLIP)
    images, tokens = images_for(real), real.tokenize(TEXTS)
    theirs, _ = real.model.get_logits(images, tokens)
    ours = real.scale * F.normalize(real.encode_images(images), dim=-1) @ real.embed_prompts(tuple(TEXTS)).T
    assert float(real.model.logit_bias) == -10
    assert_close(ours, theirs + 10)


@pytest.mark.parametrize("name", TRANSFORMERS)
def test_planning_knows_the_whole_architecture_without_loading_it(name):
    with torch.device("meta"):
        model = open_clip.create_model(name, device="meta")
    weights, image, text = (
        weights_of(name),
        find_image_tower(model.visual),
        find_text_tower(getattr(model, "text", model)),
    )
    assert (weights.image_blocks, weights.text_blocks) == (image.depth, text.depth)
    expected = {"ViT-L-14": (24, 1024, 768), SIGLIP: (12, 768, 768)}.get(name, (12, 768, 512))
    assert (image.depth, image.width, weights.width) == expected


def test_openais_weights_get_quick_gelu_under_either_name(untrained):
    plain, named = (resolve(BackboneSpec(model=m, pretrained="openai")) for m in ("ViT-B-16", "ViT-B-16-quickgelu"))
    laion = weights_of("ViT-B-16")
    assert plain == named
    assert plain.quick_gelu
    assert not laion.quick_gelu
    assert plain.identity != laion.identity
    assert type(untrained("ViT-L-14").image_tower.blocks[0].mlp.gelu).__name__ == "QuickGELU"


@pytest.mark.parametrize("name", ATTACHING)
def test_a_method_that_attaches_to_blocks_is_refused_on_a_resnet(tmp_path, name):
    file = write_sweep(tmp_path, backbone={"model": "RN50", "pretrained": "openai"}, methods=[name])
    result = raycl("run", file)
    assert result.exit_code == 2
    assert "RN50/openai offers 0" in " ".join(result.output.split())


def test_a_missing_tokenizer_is_explained():
    with mock.patch.dict(sys.modules, transformers=None), pytest.raises(InputError, match="pip install transformers"):
        tokenizer(weights_of(SIGLIP))
    offline = mock.patch.object(open_clip, "get_tokenizer", side_effect=OSError("no connection"))
    with offline, pytest.raises(InputError, match=r"no connection.*local-dir:FOLDER"):
        tokenizer(weights_of(SIGLIP))


@pytest.mark.parametrize("name", ["ViT-B-16", SIGLIP])
def test_an_attention_edit_keeps_the_text_towers_mask(untrained, name):
    real = untrained(name)
    tokens, same = real.tokenize(TEXTS), Edit("attention", 0, lambda _, keys, values: (keys, values))
    assert_close(real.encode_text(tokens, [same]), real.encode_text(tokens))


def test_no_token_sees_a_later_one_beside_a_prefix(untrained):
    tower = untrained("ViT-B-16").text_tower
    stream, mask = torch.randn(1, 4, tower.width), torch.full((4, 4), -torch.inf).triu(1)
    with tower.edited(prefix_edits(torch.randn(1, 1, 2, 3, tower.width))):
        whole, first = tower.blocks[0](stream, attn_mask=mask), tower.blocks[0](stream[:, :1])
    assert_close(whole[:, :1], first)


def test_edits_reach_a_trainable_copy(backbone):
    images, edits = images_for(backbone), [Edit("output", 0, lambda tokens: tokens.flip(-1))]
    edited = backbone.encode_images(images, edits, backbone.copy_image_tower())
    assert_close(edited, backbone.encode_images(images, edits))
    assert not torch.allclose(edited, backbone.encode_images(images))


def test_copying_the_backbone_alone_is_refused(backbone):
    teacher = copy.deepcopy(build(find_method("ncm"), find_method("ncm").Settings(), backbone, 0, 1, True))
    assert teacher.backbone is backbone
    with pytest.raises(InputError, match="copy_image_tower"):
        copy.deepcopy(backbone)


def in_bf16(backbone):
    half = copy.copy(backbone)
    half.precision, half.embedded = "bf16", {}
    return half


@pytest.mark.parametrize("name", ["ViT-B-16", SIGLIP])
def test_bf16_is_near_fp32(untrained, name):
    real = untrained(name)
    images, tokens, tower = images_for(real), real.tokenize(TEXTS), real.image_tower
    edits = prefix_edits(torch.randn(1, 2, 2, 3, tower.width))
    full, half = (
        torch.cat([each.encode_images(images), each.encode_images(images, edits), each.encode_text(tokens)])
        for each in (real, in_bf16(real))
    )
    assert half.dtype == torch.float32
    assert 0 < ((half - full).norm(dim=1) / full.norm(dim=1)).max() < 0.03


def learn_two_tasks(name, backbone):
    """With the method's own augmentation, and one task more than was planned. Returns its logits."""
    pixels = np.random.RandomState(0).randint(256, size=(8, 40, 48, 3), dtype=np.uint8)
    loader = ImageLoader(lambda row: Image.fromarray(pixels[row]), backbone)
    examples = Pool(torch.arange(8) // 2, CPU.device, loader=loader, prefetch=True).take()
    kind = find_method(name)
    small = {"epochs": 1, "components": 4, "pseudo_features": 4, "prompt_length": 1}
    settings = kind.Settings(**{key: value for key, value in small.items() if key in kind.Settings.model_fields})
    method = build(kind, settings, backbone, seed=0, tasks=1, per_image=True)
    for names in (("cat", "dog"), ("oak", "bus")):
        task = next_task(method, 2, examples)
        teach(method, [ClassText(word, (f"a {word}.",)) for word in names], task, seed=0)
    with evaluating(method):
        return examples.map(method.predictor())


@pytest.mark.parametrize("name", ATTACHING + WHOLE_TOWER)
def test_a_method_learns_beyond_its_plan_on_a_timm_tower_and_in_bf16(untrained, backbone, name):
    for each in (untrained(SIGLIP), in_bf16(backbone)):
        logits = learn_two_tasks(name, each)
        assert (logits.shape, logits.dtype) == ((8, 4), torch.float32)
        assert logits.isfinite().all()


@pytest.mark.parametrize("name", WHOLE_TOWER)
def test_a_method_that_trains_the_whole_tower_works_on_a_resnet(untrained, name):
    resnet = untrained("RN50")
    find_method(name).check(find_method(name).Settings(), resnet.weights, [2, 2])
    assert learn_two_tasks(name, resnet).isfinite().all()


def test_one_pass_gives_the_plain_and_the_unprojected_view(backbone):
    images, before = torch.randn(3, 3, *backbone.image_size), backbone.image_passes
    views = backbone.encode_views(images, ["plain", "unprojected"])
    assert backbone.image_passes - before == 3
    torch.testing.assert_close(views["plain"], backbone.model.encode_image(images))
