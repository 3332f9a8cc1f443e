"""Teach a method the tiny stream, and note the loss of each update and the test scores after each task."""

from dataclasses import dataclass, field
from fnmatch import fnmatch

import torch

from raycl.learning.examples import Batch, Pool
from raycl.learning.loading import ImageLoader
from raycl.learning.task import Task
from raycl.methods.base import ClassText
from raycl.methods.loading.registry import built_in_methods
from raycl.run.learner import build
from tests.methods.authors.towers.tiny import NAMES, TASKS, TRAIN_PER_CLASS, fixed_draws, pictures, uniform

SCORES = {
    "logits": lambda logits, scale: logits,
    "unscaled": lambda logits, scale: logits / scale,
    "probabilities": lambda logits, scale: logits.softmax(1),
    "exponentials": lambda logits, scale: logits.exp(),
    "squared_distances": lambda logits, scale: 2 - 2 * logits / scale,
}
"""From raycl's logits and the backbone's logit scale to the form in which other code scores the classes."""


@dataclass
class Case:
    backbone: str
    settings: dict
    first_values: dict = field(default_factory=dict)
    """For a pattern of parameters' names, the bound of the uniform values from which they start."""
    scores_are: str = "logits"
    templates: tuple = ("a photo of a {}.",)
    per_image: bool = True
    classes_return: bool = False
    """Whether every task has images of all the classes, in place of two new classes."""
    losses: list = field(default_factory=list)
    scores: list = field(default_factory=list)
    """What the other code gave: for each task, the scores of one test image of each class, row after row."""

    def rows(self, index):
        """A task's training images."""
        rows = torch.arange(len(NAMES) * TRAIN_PER_CLASS)
        return rows[index::TASKS] if self.classes_return else rows.chunk(TASKS)[index]


class Trace:
    def __init__(self, name, case, backbone, references):
        kind, self.case = built_in_methods()[name], case
        self.losses, self.scores, self.first_values = [], [], {}
        supplied = {key: path for key, path in references.items() if key in kind.Settings.model_fields}
        settings = kind.Settings.parse({"augment": "none"} | supplied | case.settings)
        labels = torch.arange(len(NAMES)).repeat_interleave(TRAIN_PER_CLASS)
        loader = ImageLoader(pictures("train", TRAIN_PER_CLASS).__getitem__, backbone)
        train = Pool(labels, backbone.device, loader=loader)
        test = Pool(None, backbone.device, loader=ImageLoader(pictures("test", 1).__getitem__, backbone))
        with fixed_draws(), torch.no_grad():
            self.method = build(kind, settings, backbone, 0, TASKS, case.per_image, len(NAMES))
            for index in range(TASKS):
                examples = train.take(case.rows(index))
                new_classes = range(len(self.method.concepts), examples.labels.max() + 1)
                self._teach(self.method, Task(index, new_classes, examples))
                logits = self.method.eval().predictor()(Batch(test, torch.arange(len(NAMES))))
                self.scores.append(SCORES[case.scores_are](logits, backbone.scale).flatten().tolist())

    def _teach(self, method, task):
        if method.stage:
            self._teach(method.stage, task)
        names = [NAMES[label] for label in task.classes]
        method.add_task([ClassText(name, tuple(text.format(name) for text in self.case.templates)) for name in names])
        for name, parameter in self.method.named_parameters():
            for pattern, bound in self.case.first_values.items():
                if fnmatch(name, pattern) and name not in self.first_values:
                    self.first_values[name] = bound * uniform(name, parameter.shape)
                    parameter.copy_(self.first_values[name])
        method.train()
        if method.stage:
            method.stage.eval()
        task.after_update = lambda: self.losses.append(float(task.last_loss))
        method.learn(task)
