"""The papers' methods beyond class-incremental CLIP: on backbones without text, on domains, and on tiny tasks."""

import pytest
import torch
import torch.nn.functional as F

from raycl.errors import InputError
from raycl.run.measuring.evaluate import evaluating
from tests.data.miniatures import miniature
from tests.methods.contract import CASES
from tests.methods.towers import QUICK, assert_close, linear, some, taught
from tests.miniature_backbones import timm_backbone
from tests.support import DIGITS, DOMAINS, finish, fresh, learn_next, plan_of, run_of

WITHOUT_TEXT = ["l2p", "dualprompt", "coda_prompt", "ease", "slca", "icarl", "finetune"]
WITH_TEXT = ["clap", "clap_joint", "clap_coop", "coop", "maple", "attriclip", "clip_adapter", "pr_clip", "proof"]
WITH_TEXT += ["lang_cl", "moe_adapters"]
ONE_TASK_A_CLASS = ["ease", "lang_cl", "proof"]
FEW = DIGITS | {"tasks": 2, "train_per_class": 4, "test_per_class": 2}


@pytest.fixture(scope="module")
def vit(tmp_path_factory):
    return timm_backbone(tmp_path_factory.mktemp("vit"))


@pytest.fixture(scope="module")
def resnet(tmp_path_factory):
    return timm_backbone(tmp_path_factory.mktemp("resnet"), "resnet")


def assert_trains_and_predicts(state):
    method = state.method
    assert method.predictor()(some(state.test)).isfinite().sum() == 9 * 10
    for fit in state.fits:
        parameters = [parameter for group in fit.optimizer.param_groups for parameter in group["params"]]
        examples = fit.data(torch.Generator()) if callable(fit.data) else fit.data
        gradients = torch.autograd.grad(fit.loss(some(examples)), parameters, materialize_grads=True)
        assert sum(bool(gradient.any()) for gradient in gradients) > len(parameters) / 2


@pytest.mark.parametrize("name", WITHOUT_TEXT)
def test_on_a_resnet_the_whole_tower_trains_and_prompts_and_adapters_are_refused(tmp_path, resnet, name):
    if name in ("slca", "icarl", "finetune"):
        assert_trains_and_predicts(taught(tmp_path, name, 2, dataset=FEW, backbone=resnet))
    else:
        with pytest.raises(InputError, match="Transformer blocks"):
            run_of(tmp_path, name, backbone=resnet)


@pytest.mark.parametrize("name", WITH_TEXT)
def test_a_method_that_reads_text_is_refused_on_a_plain_vit(tmp_path, vit, name):
    with pytest.raises(InputError, match="text tower"):
        run_of(tmp_path, name, backbone=vit)


def test_on_a_plain_vit_l2ps_head_starts_at_zero_and_reads_the_mean_of_the_prompts_outputs(tmp_path, vit):
    method, train, test = fresh(run := run_of(tmp_path, "l2p", QUICK | {"top_k": 2}, FEW, backbone=vit))
    learn_next(method, run, train)
    model, batch = method.backbone.model, some(test)
    chosen = (F.normalize(batch.features) @ F.normalize(method.keys).T).topk(2).indices
    patches = torch.cat([model.cls_token.expand(9, 1, -1), model.patch_embed(batch.images)], 1) + model.pos_embed
    outputs = model.norm(model.blocks(torch.cat([method.prompts[chosen].flatten(1, 2), patches], 1)))
    assert_close(method.encode(batch, vote=False)[0], outputs[:, :10].mean(1))
    assert_close(method.predictor()(batch), linear(method.head.layers, outputs[:, :10].mean(1)))

    method.add_task(run.inputs.concepts_by_task[1])
    assert [bool(layer.weight.any()) for layer in method.head.layers] == [True, False]


def test_slca_renews_the_final_norm_of_its_own_copy_of_a_plain_vit(tmp_path, vit):
    run = run_of(tmp_path, "slca", QUICK, FEW, backbone=vit)
    model = fresh(run)[0].backbone.model
    with pytest.MonkeyPatch.context() as patch:
        for norm in (model.norm, model.blocks[-1].norm2):
            patch.setattr(norm, "weight", torch.nn.Parameter(torch.full((48,), 3.0), requires_grad=False))
        tower = fresh(run)[0].tower
        assert [norm.weight.mean().item() for norm in (tower.norm, tower.blocks[-1].norm2, model.norm)] == [1, 3, 3]


def test_clap_gains_on_zero_shot_over_domains(tmp_path):
    ours = finish(run_of(tmp_path, *CASES["clap-small"], DOMAINS))[-1]
    untaught = finish(run_of(tmp_path, "zero_shot", dataset=DOMAINS))[-1]
    assert ours.metrics["accuracy"] > untaught.metrics["accuracy"] + 10


@pytest.mark.parametrize("name", ONE_TASK_A_CLASS)
def test_a_method_that_ties_a_class_to_one_task_says_so_for_domains(tmp_path, name):
    with pytest.raises(InputError, match="one task that brought it"):
        run_of(tmp_path, name, dataset=DOMAINS)


@pytest.mark.parametrize(("name", "scores"), [("clap", False), ("proof", False), ("coop", True), ("pr_clip", True)])
def test_future_classes_join_the_seen_ones_only_where_their_scores_compare(tmp_path, name, scores):
    method, train, test = fresh(run := run_of(tmp_path, name, QUICK, FEW | {"scenario": "open"}))
    learn_next(method, run, train)
    future, batch = run.inputs.concepts_by_task[1], some(test)
    with evaluating(method):
        among_all = method.among_all(future)
        assert (among_all is not None) == scores
        if scores:
            assert_close(among_all(batch), torch.cat([method.predictor()(batch), method.by_name(future)(batch)], 1))


def test_mops_count_of_pseudo_features_for_a_benchmark_does_not_reach_slca(tmp_path):
    dataset = miniature("skin40", tmp_path) | {"tasks": 5}
    plan = plan_of(tmp_path / "out", methods=["slca", "mop"], datasets=[dataset])
    assert [experiment.settings({}).pseudo_features for experiment in plan.experiments] == [256, 100]
