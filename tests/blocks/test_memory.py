import numpy as np
import pytest
import torch
from scipy.special import logsumexp, softmax
from scipy.stats import entropy
from torch import nn

from raycl.blocks.memory import SCORES, Memory, herd
from raycl.errors import InputError
from raycl.learning.examples import Examples
from raycl.learning.randomness import seeded
from raycl.learning.task import Task
from raycl.methods.base import ClassText
from raycl.methods.replay import ReplayMethod
from raycl.methods.settings import ReplaySettings

SIZES = [12, 12, 12, 2, 12, 12]
LABELS = torch.arange(6).repeat_interleave(torch.tensor(SIZES))
FEATURES = torch.randn(len(LABELS), 6, generator=torch.Generator().manual_seed(0))
TRAIN = Examples.from_features(FEATURES, LABELS)
TASKS = [Task(k, range(2 * k, 2 * k + 2), TRAIN.of_classes(range(2 * k, 2 * k + 2))) for k in range(3)]


class FeaturesAsLogits(ReplayMethod):
    def setup(self):
        self.dropout = nn.Dropout(0.5)

    def predictor(self):
        assert self.per_image
        return lambda batch: self.dropout(batch.features[:, : len(self.concepts)])


def exemplars_after_each_task(backbone, seed=0, features=None, **settings):
    method = FeaturesAsLogits(ReplaySettings(memory=12, **settings), backbone, 3, per_image=False)
    kept = []
    with seeded(seed, backbone.device):
        for task in TASKS:
            method.add_task([ClassText("any", ())] * 2)
            method.update_memory(task, features)
            kept.append([method.memory.rows[LABELS[method.memory.rows] == label].tolist() for label in range(6)])
    assert method.dropout.training and not method.per_image
    return kept


def test_herding_takes_the_example_that_brings_the_mean_nearest():
    features = np.random.RandomState(0).randn(40, 5) * np.linspace(1, 9, 40)[:, None] + 1
    unit = features / np.linalg.norm(features, axis=1, keepdims=True)
    picks = []
    for _ in range(15):
        distance = {i: np.linalg.norm(unit.mean(0) - unit[[*picks, i]].mean(0)) for i in range(40) if i not in picks}
        picks.append(min(distance, key=distance.get))
    assert herd(torch.from_numpy(features), 15).tolist() == picks


@pytest.mark.parametrize("selector", ["herding", "random", "entropy", "energy"])
@pytest.mark.parametrize(("per_class", "quotas"), [(None, [6, 3, 2]), (5, [5, 5, 5])])
def test_each_class_keeps_its_quota_and_no_dropped_example_returns(backbone, selector, per_class, quotas):
    kept = exemplars_after_each_task(backbone, selector=selector, memory_per_class=per_class)
    for step, quota in enumerate(quotas):
        seen = 2 * step + 2
        assert [len(set(rows)) for rows in kept[step]] == [min(quota, n) for n in SIZES[:seen]] + [0] * (6 - seen)
    assert set(kept[2][0]) <= set(kept[1][0]) <= set(kept[0][0])


def test_a_shrinking_quota_drops_the_last_picks():
    memory = Memory(12)
    for task in TASKS:
        memory.update(task, task.train.features)
    assert memory.rows[:2].tolist() == herd(FEATURES[:12], 6)[:2].tolist()


def test_herding_reads_the_features_that_a_method_gives(backbone):
    kept = exemplars_after_each_task(backbone, features=lambda batch: batch.features[:, :3])
    assert kept[0][0] == herd(FEATURES[:12, :3], 6).tolist() != herd(FEATURES[:12], 6).tolist()


def test_random_exemplars_follow_the_seed(backbone):
    first, again, other = (exemplars_after_each_task(backbone, seed, selector="random") for seed in (0, 0, 1))
    assert first == again != other


@pytest.mark.parametrize(
    ("selector", "score"), [("entropy", lambda row: entropy(softmax(row))), ("energy", lambda row: -logsumexp(row))]
)
def test_scored_selectors_rank_old_exemplars_again(backbone, selector, score):
    kept = exemplars_after_each_task(backbone, selector=selector)
    candidates = range(12)
    for step, quota in enumerate([6, 3, 2]):
        candidates = sorted(candidates, key=lambda row: -score(FEATURES[row, : 2 * step + 2].numpy()))[:quota]
        assert kept[step][0] == candidates


def test_scores_of_several_draws():
    logits_NMC = np.random.RandomState(0).randn(4, 7, 3)
    expected = {
        "entropy": [entropy(softmax(draws.mean(0))) for draws in logits_NMC],
        "energy": [-np.mean([logsumexp(draw) for draw in draws]) for draws in logits_NMC],
        "variance": [-np.trace(np.cov(softmax(draws, axis=1).T, bias=True)) for draws in logits_NMC],
    }
    for name, score in SCORES.items():
        assert score(torch.from_numpy(logits_NMC)).tolist() == pytest.approx(expected[name])


def test_a_deterministic_method_refuses_variance():
    with pytest.raises(InputError, match="selector: variance"):
        ReplaySettings.parse({"selector": "Variance"})
