"""CoOp, MaPLe and AttriCLIP against passes written out block by block, over all 77 positions."""

import json
from itertools import combinations
from types import SimpleNamespace
from unittest import mock

import open_clip
import pytest
import torch
import torch.nn.functional as F
from safetensors.torch import save_file

from raycl.backbone.demo import CONFIG
from raycl.backbone.model import Backbone
from raycl.backbone.spec import BackboneSpec
from raycl.backbone.weights import resolve
from raycl.errors import InputError
from raycl.learning.examples import Batch
from raycl.methods.base import ClassText
from raycl.methods.loading.registry import find_method
from tests.methods.clap_support import (
    BATCH,
    CONCEPTS,
    TRAIN,
    assert_same_with_gradients,
    grown,
    loss_of,
    made,
    teach_next,
)
from tests.support import run_of

NAMES = [concept.name for concept in CONCEPTS[:9]]


@pytest.fixture(scope="module")
def deep(tmp_path_factory):
    """Random weights, with four blocks in each tower."""
    folder, config = tmp_path_factory.mktemp("deep"), json.loads(json.dumps(CONFIG))
    for tower in ("vision_cfg", "text_cfg"):
        config["model_cfg"][tower]["layers"] = 4
    torch.manual_seed(0)
    save_file(open_clip.CLIP(**config["model_cfg"]).state_dict(), folder / "open_clip_model.safetensors")
    (folder / "open_clip_config.json").write_text(json.dumps(config))
    return Backbone(resolve(BackboneSpec(model=f"local-dir:{folder}")), torch.device("cpu"), "fp32")


def plain_text(backbone, text, prompts):
    """`prompts` overwrite the positions after the start token: the first its embeddings, the others a block's input."""
    model, tokens = backbone.model, open_clip.tokenize([text])[0]

    def overwritten(stream, prompt):
        return torch.cat([stream[:1], prompt, stream[1 + len(prompt) :]])

    stream = overwritten(model.token_embedding(tokens), prompts[0]) + model.positional_embedding
    for index, block in enumerate(model.transformer.resblocks):
        if 0 < index < len(prompts):
            stream = overwritten(stream, prompts[index])
        stream = block(stream[None], attn_mask=model.attn_mask)[0]
    return model.ln_final(stream[tokens.argmax()]) @ model.text_projection


def cosines(backbone, images, texts):
    return backbone.scale * F.normalize(images, dim=-1) @ F.normalize(torch.stack(texts), dim=-1).T


@pytest.mark.parametrize("text_adapter", [False, True])
def test_coop_puts_its_context_before_the_name(deep, text_adapter):
    method = grown("coop", deep, text_adapter=text_adapter)
    context, adapter = method.prompts.context_LW, method.prompts.adapter
    assert context.shape == (16, 32)
    texts = [plain_text(deep, "X " * 16 + f"{name}.", [context]) for name in NAMES]
    if text_adapter:
        assert (adapter.bias == 0.01).all()
        texts = [adapter.weight @ text + adapter.bias for text in texts]
    logits = cosines(deep, BATCH.features, texts)
    assert_same_with_gradients(method.predictor()(BATCH), logits, method.parameters())
    torch.testing.assert_close(loss_of(method, BATCH), F.cross_entropy(logits, BATCH.labels))
    assert method.prepared.shape == (9, 1 + 16 + 3)


def test_coop_scores_unlearned_names_of_any_length(deep):
    method, names = grown("coop", deep), ["cat", "american three-toed woodpecker"]
    texts = [plain_text(deep, "X " * 16 + f"{name}.", [method.prompts.context_LW]) for name in names]
    logits = method.by_name([ClassText(name, ()) for name in names])(BATCH)
    torch.testing.assert_close(logits, cosines(deep, BATCH.features, texts))


@pytest.mark.parametrize("text_adapter", [False, True])
def test_coop_keeps_its_context_unless_it_has_the_text_adapter(backbone, text_adapter):
    method = made("coop", backbone, epochs=1, text_adapter=text_adapter)
    teach_next(method)
    before = method.prompts.context_LW.clone()
    method.add_task(CONCEPTS[4:7])
    assert torch.equal(method.prompts.context_LW, before) != text_adapter


def test_maple_prompts_the_early_blocks_of_both_towers(deep):
    method, visual = grown("maple", deep), deep.model.visual
    prompts, couplings = list(method.prompts.by_block), method.prompts.couplings
    assert len(prompts) == 3
    assert torch.equal(prompts[0], deep.model.token_embedding(open_clip.tokenize(["a photo"])[0, 1:3]))
    assert torch.equal(couplings[1].weight, couplings[2].weight)
    assert not torch.equal(couplings[0].weight, couplings[1].weight)

    images, features = torch.randn(2, 3, 16, 16), []
    for image in images:
        patches = visual.conv1(image).flatten(1).T
        stream = torch.cat([visual.class_embedding[None], patches]) + visual.positional_embedding
        stream = visual.ln_pre(torch.cat([stream, couplings[0](prompts[0])]))
        for index, block in enumerate(visual.transformer.resblocks):
            if index in (1, 2):
                stream = torch.cat([stream[:17], couplings[index](prompts[index])])
            stream = block(stream[None])[0]
        features.append(visual.ln_post(stream[0]) @ visual.proj)
    texts = [plain_text(deep, f"a photo of a {name}.", prompts) for name in NAMES]
    logits = method.predictor()(SimpleNamespace(images=images))
    assert_same_with_gradients(logits, cosines(deep, torch.stack(features), texts), method.parameters())


def test_maple_is_refused_on_a_backbone_shallower_than_its_prompts(tmp_path):
    with pytest.raises(InputError, match="text tower"):
        run_of(tmp_path, "maple", {"prompt_depth": 2})


def test_attriclip_has_the_papers_loss_and_encodes_equal_selections_once(deep):
    method = grown("attriclip", deep)
    keys, pool = method.prompts.keys_PD, method.prompts.pool_PLW
    assert (keys.shape, pool.shape) == ((10, 64), (10, 12, 32))
    batch = Batch(TRAIN.pool, torch.tensor([7, 8, 7, 16, 17, 8]))
    losses, selections = [], set()
    for image, label in zip(F.normalize(batch.features, dim=-1), batch.labels, strict=True):
        best = sorted(range(10), key=lambda key: -(keys[key] @ image).item())[:3]
        selections.add(tuple(best))
        joined = torch.cat([pool[key] for key in best])
        texts = [plain_text(deep, "x " * 36 + f"{name}.", [joined]) for name in NAMES[7:]]
        pull = 1 - sum(F.cosine_similarity(keys[key], image, dim=0) for key in best) / 3
        losses.append(F.cross_entropy(cosines(deep, image, texts), label - 7) + 0.7 * pull)
    alone = [plain_text(deep, "x " * 36 + ".", [prompt]) for prompt in pool]
    push = torch.stack([F.cosine_similarity(one, other, dim=0).abs() for one, other in combinations(alone, 2)]).mean()

    with mock.patch.object(deep.model.transformer, "forward", wraps=deep.model.transformer.forward) as tower:
        loss = sum(method.loss(batch, among=range(7, 9)).values())
    assert_same_with_gradients(loss, torch.stack(losses).mean() + 0.3 * push, method.parameters())
    assert 1 < len(selections) < len(batch)
    # Both names, each with a stop and an end token, follow one copy of a selection.
    assert [call.args[0].shape[:2] for call in tower.call_args_list] == [(len(selections), 1 + 36 + 2 * 3), (10, 39)]


def test_attriclip_encodes_a_selection_once_for_a_whole_test_set(backbone):
    predict = grown("attriclip", backbone).predictor()
    first = predict(BATCH)
    with mock.patch.object(backbone, "encode_opened", side_effect=AssertionError):
        torch.testing.assert_close(predict(BATCH[torch.tensor([5, 2])]), first[[5, 2]])


@pytest.mark.parametrize("params", [{"top_k": 4, "pool_size": 3}, {"prompt_length": 24}])
def test_attriclip_refuses_a_selection_that_does_not_fit(params):
    with pytest.raises(InputError, match="top_k"):
        find_method("attriclip").Settings.parse(params)


@pytest.mark.parametrize(
    ("name", "too_long", "fitting"), [("attriclip", 12, 8), ("clap_attriclip", 9, 8), ("coop", 25, 24)]
)
def test_prompts_must_leave_room_for_a_name_in_a_short_text_tower(backbone, name, too_long, fitting):
    method, short = find_method(name), backbone.weights.model_copy(update={"context_length": 32})
    method.check(method.Settings(prompt_length=fitting), short, [2, 2])
    with pytest.raises(InputError, match="reads only 32 in all"):
        method.check(method.Settings(prompt_length=too_long), short, [2, 2])


def test_a_name_that_the_learned_tokens_push_out_of_the_text_draws_a_warning(backbone, caplog):
    prompts = made("coop", backbone, prompt_length=48).prompts
    fitting, long = (ClassText(" ".join([word] * count), ()) for word, count in (("cat", 77 - 48 - 3), ("dog", 28)))
    prompts.prepare([fitting])
    assert not caplog.text
    prompts.prepare([fitting, long])
    assert "dog" in caplog.text
    assert "cat" not in caplog.text
