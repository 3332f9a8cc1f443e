"""PROOF against the plain calculation, one image at a time."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from raycl.learning.examples import Batch
from raycl.run.measuring.evaluate import evaluating
from tests.support import finish, restored, run_of, state_of


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    finish(finished := run_of(tmp_path_factory.mktemp("proof"), "proof", {"epochs": 1, "lr": 0.01}))
    return finished


def project(layers, features):
    return sum(layer(features) for layer in layers)


def unit(features):
    return features / features.norm(dim=-1, keepdim=True)


def prompts(method):
    """Of shape (classes, templates, width)."""
    backbone = method.backbone
    return torch.stack([backbone.encode_text(backbone.tokenize(concept.prompts)) for concept in method.concepts])


def fuse(method, train, images, texts):
    """a′, t′ and p′ of each image, by torch's own attention layer."""
    fusion, attention = method.fusion, nn.MultiheadAttention(64, 1)
    attention.in_proj_weight.copy_(torch.cat([fusion.query.weight, fusion.key.weight, fusion.value.weight]))
    attention.out_proj = fusion.out
    means = torch.stack([unit(train.features[train.labels == label]).mean(0) for label in range(10)])
    shared = [texts, unit(project(method.image, means)), *method.contexts]
    sequences = [torch.cat([image[None], *shared]) for image in images]
    fused = torch.stack([fusion.norm(tokens + attention(tokens, tokens, tokens)[0]) for tokens in sequences])
    assert fused.shape[1] == 1 + 10 + 10 + 3 * 3
    return fused[:, 0], fused[:, 1:11], fused[:, 11:21]


def test_the_loss_is_two_fused_cross_entropies_and_clips_own(run):
    method, train, _ = restored(run)
    batch = Batch(train.pool, train.rows[::17])
    with evaluating(method):
        first = prompts(method)[:, 0]
        images, texts = unit(project(method.image, batch.features)), unit(project(method.text, first))
        fused, *sides = fuse(method, train, images, texts)
        expected = sum(F.cross_entropy(fused @ side.mean(0).T, batch.labels) for side in sides)
        pairs, own = method.log_scale.exp() * images @ texts[batch.labels].T, torch.arange(len(batch))
        expected += (F.cross_entropy(pairs, own) + F.cross_entropy(pairs.T, own)) / 2
        torch.testing.assert_close(sum(method.loss(batch, first).values()), expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("per_image", [True, False])
def test_a_score_sums_three_matches_and_only_the_published_protocol_averages_over_the_batch(run, per_image):
    method, train, test = restored(run)
    method.per_image = per_image
    with evaluating(method):
        images = project(method.image, test.features)
        texts = unit(unit(project(method.text, prompts(method))).mean(1))
        fused, *sides = fuse(method, train, images, texts)
        sides = sides if per_image else [side.mean(0).expand_as(side) for side in sides]
        expected = images @ texts.T + sum(torch.einsum("bd,bcd->bc", fused, side) for side in sides)
        torch.testing.assert_close(test.map(method.predictor()), expected, rtol=1e-4, atol=1e-3)


def test_old_image_projections_and_contexts_are_frozen_and_all_else_learns(run):
    first, second = state_of(run, 0), state_of(run, 1)
    unchanged = {name for name in first if torch.equal(first[name], second[name])}
    assert unchanged == {"image.0.weight", "image.0.bias", "contexts.0"}
