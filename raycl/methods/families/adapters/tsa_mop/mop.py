from collections.abc import Sequence

from raycl import ClassGaussians, ClassText, Method, Needs, Predictor, Task
from raycl.methods.families.adapters.tsa_mop.mixture import Mixture
from raycl.methods.families.adapters.tsa_mop.settings import TEMPLATES, MopSettings


class Mop(Method, name="mop"):
    """The mixture of projectors alone, on frozen features: an ablation of `tsa_mop`, arXiv:2512.09441."""

    version = 3
    Settings = MopSettings
    space = {"projectors": {"low": 1, "high": 8}, "pseudo_features": {"choices": [64, 128, 256, 512]}}
    templates = TEMPLATES
    returning_classes = True

    @classmethod
    def needs(cls, settings: MopSettings) -> Needs:
        return Needs(augmented=False, text=True)

    def setup(self) -> None:
        self.mixture = Mixture(self.backbone.width, self.settings)
        self.gaussians = ClassGaussians()

    def grow(self) -> None:
        self.gaussians.grow()
        self.mixture.untrained = len(self.tasks) == 1

    def learn(self, task: Task) -> None:
        self.gaussians.update(task, task.train.features)
        self.mixture.calibrate(task, self.gaussians, self)

    def predictor(self) -> Predictor:
        return self.by_name(self.concepts)

    def by_name(self, concepts: Sequence[ClassText]) -> Predictor:
        text_CD = self.text_features(concepts)
        return lambda batch: self.cosine_logits(self.mixture(batch.features), text_CD)

    def text_norms(self) -> float:
        return 1.0
