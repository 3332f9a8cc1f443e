"""The contract suite on CUDA, in each precision."""

import pytest
import torch

from raycl.contract.candidate import Bench, Candidate
from raycl.contract.checks import CHECKS
from tests.methods.contract import CASES, hold_to


@pytest.fixture(scope="module", params=["fp32", "bf16", "fp16"])
def bench(request, tmp_path_factory):
    return Bench(tmp_path_factory.mktemp(request.param), "cuda", request.param)


@pytest.fixture(scope="module", params=CASES)
def candidate(request, bench):
    return Candidate(bench, *CASES[request.param])


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
def test_the_contract(candidate, check):
    hold_to(check, candidate)


def test_features_are_near_a_cpus(bench, backbone):
    images = torch.randn(8, 3, *backbone.image_size, generator=torch.Generator().manual_seed(0))
    ours, theirs = bench.backbone.encode_images(images.cuda()).cpu(), backbone.encode_images(images)
    assert ((ours - theirs).norm(dim=1) / theirs.norm(dim=1)).max() < bench.tolerance
