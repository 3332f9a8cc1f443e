import torch.nn.functional as F

from raycl import Predictor, Task
from raycl.methods.shared import ClassMeans, update_means


class NearestClassMean(ClassMeans, name="ncm"):
    """SimpleCIL: the class whose mean frozen feature is nearest by cosine.

    Zhou et al., Revisiting Class-Incremental Learning with Pre-Trained Models, arXiv:2303.07338.
    """

    learns_online = "by_sums"

    def learn(self, task: Task) -> None:
        update_means(self.mean_CD, self.count_C, task.train.features, task.train.labels)

    def predictor(self) -> Predictor:
        unit_CD = F.normalize(self.mean_CD, dim=-1)
        return lambda batch: self.cosine_logits(batch.features, unit_CD)
