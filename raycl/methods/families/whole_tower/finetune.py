import torch.nn.functional as F

from raycl import Predictor, Task
from raycl.methods.shared import WholeTower, WholeTowerSettings, weight_decay


class Finetune(WholeTower, name="finetune"):
    """The lower bound: the whole image tower and a linear head learn each task, with nothing against forgetting.

    The loss is cross-entropy over all seen classes, on the new task's images alone. The optimiser is that of
    `icarl`, so the two differ only in what iCaRL adds.
    """

    Settings = WholeTowerSettings
    learns_online = "by_descent"

    settings: WholeTowerSettings

    def learn(self, task: Task) -> None:
        self.fit(
            task,
            lambda batch: {"cross_entropy": F.cross_entropy(self.head(self.encode(batch)), batch.labels)},
            self.sgd(self.head.parameters(), weight_decay(task)),
        )

    def predictor(self) -> Predictor:
        return lambda batch: self.head(self.encode(batch))
