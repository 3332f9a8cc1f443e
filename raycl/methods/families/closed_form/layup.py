"""N: examples, M: the joined tokens' width, C: classes."""

import warnings

import torch
import torch.nn.functional as F
from pydantic import Field, PositiveFloat
from torch import Tensor

from raycl import Method, MethodSettings, Needs, Predictor, Task
from raycl.methods.families.closed_form.ridge import add_to_gram, lower_gram, register_gram, solve_ridge

RIDGES = tuple(10 ** (power / 2) for power in range(-8, 7))
FOLDS = 4


class LayUp(Method, name="layup"):
    """LayUP without its first-task tuning: ridge regression on the joined class tokens of the last blocks.

    Ahrens et al., Read Between the Layers, arXiv:2312.08888. The sums are in double precision, and the source's
    smallest ridge, 1e-8, is not tried. A task too small for four folds takes the largest ridge. Scores are multiplied
    by the backbone's logit scale, which the source, taking no softmax, does not need.
    """

    class Settings(MethodSettings):
        blocks: tuple[int, ...] = Field(
            (-1,), min_length=1, description="The blocks whose class tokens are joined. Planning fills in the last six."
        )
        ridge: PositiveFloat | None = Field(
            None, description="λ. By default, the most accurate of 15 in a four-fold cross-validation on each task."
        )

    space = {"ridge": {"low": 1e-2, "high": 1e4, "log": True}}
    returning_classes = True
    predicts_while_learning = False
    why_not = {"learns_online": "It chooses its ridge by cross-validation on a whole task."}

    settings: Settings
    sums_MC: Tensor
    weight_MC: Tensor

    @classmethod
    def defaults_for_tower(cls, image_blocks: int) -> dict[str, object]:
        return {"blocks": tuple(range(1, image_blocks + 1)[-6:])} if image_blocks else {}

    @classmethod
    def needs(cls, settings: Settings) -> Needs:
        return Needs(image_blocks=1, blocks=settings.blocks)

    def setup(self) -> None:
        width = len(self.settings.blocks) * self.backbone.image_tower.width
        register_gram(self, width, torch.float64)
        self.register_buffer("sums_MC", torch.zeros(width, 0, dtype=torch.float64))
        self.register_buffer("weight_MC", torch.zeros(0, dtype=torch.float64))

    def grow(self) -> None:
        self.sums_MC = F.pad(self.sums_MC, (0, len(self.tasks[-1])))

    def learn(self, task: Task) -> None:
        tokens_NM = task.train.blocks.flatten(1).double()
        target_NC = F.one_hot(task.train.labels, len(self.concepts)).to(tokens_NM)
        self.sums_MC += tokens_NM.T @ target_NC
        gram_MM = add_to_gram(self, tokens_NM)
        ridge = self.settings.ridge or self.best_ridge(gram_MM, tokens_NM, target_NC, task.train.labels)
        self.weight_MC = solve_ridge(gram_MM, self.sums_MC, ridge)

    def best_ridge(self, gram_MM: Tensor, tokens_NM: Tensor, target_NC: Tensor, labels_N: Tensor) -> float:
        """Each fold of the task is taken out of the sums of all tasks, and scored."""
        from sklearn.model_selection import StratifiedKFold

        if labels_N.unique(return_counts=True)[1].max() < FOLDS:
            return RIDGES[-1]
        accuracy = tokens_NM.new_zeros(len(RIDGES))
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # that a small class misses some folds
            folds = [fold.tolist() for _, fold in StratifiedKFold(FOLDS).split(labels_N.numpy(), labels_N.numpy())]
        for fold in folds:
            held, target = tokens_NM[fold], target_NC[fold]
            gram, sums = gram_MM - lower_gram(held), self.sums_MC - held.T @ target
            for index, ridge in enumerate(RIDGES):
                predicted = (held @ solve_ridge(gram, sums, ridge)).argmax(1)
                accuracy[index] += (predicted == target.argmax(1)).double().mean()
        return RIDGES[int(accuracy.argmax())]

    def predictor(self) -> Predictor:
        return lambda batch: (self.backbone.scale * batch.blocks.flatten(1).double() @ self.weight_MC).float()
