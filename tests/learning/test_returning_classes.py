"""The building blocks under `scenario: domain`."""

import pytest
import torch
import torch.nn.functional as F

from raycl.blocks.gaussians import ClassGaussians
from raycl.blocks.head import GrowingHead
from raycl.blocks.memory import Memory
from raycl.learning.examples import Examples
from raycl.learning.task import Task
from raycl.methods.base import ClassText, Method

# The second task lacks class 1 and brings class 2. The third brings nothing new.
PRESENT, NEW = [[0, 1], [0, 2], [0, 1]], [range(2), range(2, 3), range(3, 3)]
LABELS = torch.tensor(PRESENT).flatten().repeat_interleave(8)
DOMAINS = torch.arange(3).repeat_interleave(16)
FEATURES = torch.stack([10.0 * DOMAINS, LABELS.float()], 1)
TASKS = [Task(k, NEW[k], Examples.from_features(FEATURES, LABELS)[k == DOMAINS]) for k in range(3)]


class Blocks(Method):
    def setup(self):
        self.memory, self.gaussians, self.head = Memory(18), ClassGaussians(), GrowingHead(2)

    def grow(self):
        self.gaussians.grow()
        self.head.grow(len(self.tasks[-1]))

    def learn(self, task):
        self.memory.update(task, task.train.features)
        self.gaussians.update(task, task.train.features)


@pytest.fixture
def method(backbone):
    """It is restored from its state before each task."""
    state = None
    for task in TASKS:
        method = Blocks(None, backbone, 3)
        for new in NEW[: task.index]:
            method.add_task([ClassText("any", ())] * len(new))
        if state:
            method.restore(state)
        method.add_task([ClassText("any", ())] * len(task.classes))
        method.learn(task)
        state = method.state_dict()
    return method


def test_a_class_divides_its_quota_among_the_tasks_that_brought_it(method):
    rows = method.memory.rows
    by_domain = [DOMAINS[rows][LABELS[rows] == label].bincount(minlength=3).tolist() for label in range(3)]
    assert (by_domain, method.count_exemplars()) == ([[2, 2, 2], [3, 0, 3], [0, 6, 0]], 18)


def test_a_sample_is_of_different_kept_examples(method):
    rows = set(method.memory.sample(TASKS[-1], 5).rows.tolist())
    assert len(rows) == 5
    assert rows < set(method.memory.rows.tolist())


def test_a_class_is_the_mixture_of_its_gaussians(method):
    assert method.gaussians.mean_CD.tolist() == [[10, 0], [10, 1], [10, 2]]
    drawn = method.gaussians.sample(6, torch.Generator().manual_seed(0))
    assert torch.equal(drawn.features[:, 1].round().long(), drawn.labels)
    domains = drawn.per_class((drawn.features[:, 0] / 10).round().long(), range(3))
    assert [own.bincount(minlength=3).tolist() for own in domains] == [[2, 2, 2], [3, 0, 3], [0, 6, 0]]


def test_the_head_compares_the_classes_that_a_task_holds(method):
    head = method.head
    assert [list(head.layers_of(task)) for task in TASKS[1:]] == [list(head.layers), [head.layers[0]]]
    for task in TASKS[1:]:
        features, labels = task.train.features, task.train.labels
        expected = F.cross_entropy(head(features)[:, PRESENT[task.index]], (labels > 0).long())
        torch.testing.assert_close(head.loss_within(task, features, labels), expected)
