import numpy as np
import pytest
import torch

from raycl.blocks.gaussians import RIDGE, ClassGaussians

DRAWS = 40_000


def fitted(*tasks):
    gaussians = ClassGaussians()
    for classes in tasks:
        gaussians.grow()
        gaussians.fit([torch.tensor(features, dtype=torch.float32) for features in classes])
    return gaussians


def draw(gaussians, count=DRAWS, shift=None):
    examples = gaussians.sample(count, torch.Generator().manual_seed(0), shift)
    return [part.numpy() for part in examples.per_class(examples.features, range(len(gaussians.mean_CD)))]


def test_pseudo_features_have_each_classs_mean_and_covariance():
    random = np.random.RandomState(0)
    # More images than dimensions, fewer, and classes of unequal size within a task.
    classes = [random.randn(size, 6) @ random.randn(6, 6) / 2 + 5 * random.randn(6) for size in (50, 3, 4)]
    for real, drawn in zip(classes, draw(fitted(classes[:2], classes[2:])), strict=True):
        covariance = np.cov(real.T) + RIDGE * np.eye(6)
        assert len(drawn) == DRAWS
        np.testing.assert_allclose(drawn.mean(0), real.mean(0), atol=4 * np.sqrt(covariance.max() / DRAWS))
        np.testing.assert_allclose(np.cov(drawn.T), covariance, atol=0.03 * covariance.max())


@pytest.mark.parametrize("images", [1, 5])
def test_a_class_of_one_image_or_of_identical_ones_has_only_the_ridge(images):
    point = np.array([3.0, -700.1, 0.0, 1e-3])
    [drawn] = draw(fitted([np.tile(point, (images, 1))]))
    np.testing.assert_allclose(drawn.mean(0, dtype=float), point, atol=1e-3)
    np.testing.assert_allclose(np.cov(drawn.T), RIDGE * np.eye(4), atol=0.05 * RIDGE)


def test_a_shift_moves_one_sample_and_not_the_gaussians():
    gaussians, shift = fitted([np.eye(3), 2 * np.eye(3)]), torch.tensor([[1.0, 2, 3], [0, 0, -1]])
    moved, plain = draw(gaussians, 5, shift), draw(gaussians, 5)
    np.testing.assert_allclose(np.subtract(moved, plain), shift[:, None].expand(2, 5, 3), atol=1e-6)


def test_draws_of_chosen_classes_have_those_classes_moments():
    generator, gaussians = torch.Generator().manual_seed(0), ClassGaussians()
    classes = [label + (1 + label) * torch.randn(size, 3, generator=generator) for label, size in enumerate((2, 2, 9))]
    for own in (classes[:2], classes[2:]):
        gaussians.grow()
        gaussians.fit(own)
    for drawn, real in zip(gaussians.draw([2, 0], 50_000, generator), (classes[2], classes[0]), strict=True):
        torch.testing.assert_close((drawn.mean(0), drawn.T.cov()), (real.mean(0), real.T.cov()), rtol=0.05, atol=0.15)
