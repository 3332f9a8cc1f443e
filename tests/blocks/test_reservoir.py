import pytest
import torch
from scipy.stats import chisquare

from raycl.blocks.reservoir import Reservoir
from raycl.learning.examples import Examples
from raycl.learning.randomness import seeded
from raycl.learning.task import Task

TRAIN = Examples.from_features(torch.arange(40.0)[:, None], torch.arange(40) // 10)
"""An example's one feature is its row."""


def filled(reservoir, seed=0, micro_batch=None, draws=None):
    weight = torch.zeros((), requires_grad=True)
    for index, classes in enumerate([range(2), range(2, 4)]):

        def loss(batch, width=classes.stop):
            reservoir.offer(batch, copies=batch.features.expand(-1, width))
            if draws is not None and reservoir.size and torch.is_grad_enabled():
                draws.append([reservoir.draw(batch), reservoir.draw(batch)])
            return weight * 0

        task = Task(index, classes, TRAIN.of_classes(classes), micro_batch=micro_batch)
        with seeded(2 * seed + index, torch.device("cpu")):
            task.fit(task.train, loss, torch.optim.SGD([weight]), epochs=1, batch_size=10)
    return reservoir


def test_every_offered_example_is_equally_likely_to_be_kept():
    kept = torch.stack([filled(Reservoir(12), seed).rows for seed in range(100)])
    assert all(len(set(rows)) == 12 for rows in kept.tolist())
    assert chisquare(kept.flatten().bincount(minlength=40)).pvalue > 0.01
    assert float((kept < 20).float().mean()) == pytest.approx(0.5, abs=0.04)


def test_extras_stay_with_their_examples_and_narrower_ones_are_padded():
    reservoir = filled(Reservoir(12))
    expected = [[row] * 2 + [row if row >= 20 else 0] * 2 for row in reservoir.rows.tolist()]
    assert (reservoir.extras.copies.tolist(), int(reservoir.offered)) == (expected, 40)


def test_a_quota_for_each_class_grows_with_the_seen_classes():
    assert filled(Reservoir(1000, per_class=3)).size == 12


def test_draws_are_independent_without_repeats_and_the_same_in_micro_batches():
    whole, divided = [], []
    kept = [filled(Reservoir(12), 0, size, draws).state_dict() for size, draws in ((None, whole), (4, divided))]
    torch.testing.assert_close(*kept)
    for (first, extras), (second, _) in whole:
        assert len(set(first.rows.tolist())) == 10
        assert torch.equal(extras["copies"][:, 0], first.features[:, 0])
        assert not torch.equal(first.rows, second.rows)
    assert torch.equal(*(torch.cat([own[1][0].rows for own in draws]) for draws in (whole, divided)))
