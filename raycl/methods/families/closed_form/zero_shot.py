from collections.abc import Sequence

from raycl import ClassText, Method, MethodSettings, Needs, Predictor


class ZeroShot(Method, name="zero_shot"):
    """Continual-CLIP: the frozen model, with the seen classes' prompts. Nothing is learned.

    Thengane et al., CLIP Model is an Efficient Continual Learner, arXiv:2210.03114. The source uses one
    template; this uses the dataset's ensemble, as the CLAP paper's row does.
    """

    names_with_frozen_model = True
    returning_classes = True
    learns_online = "by_sums"

    @classmethod
    def needs(cls, settings: MethodSettings) -> Needs:
        return Needs(text=True)

    def predictor(self) -> Predictor:
        return self.by_name(self.concepts)

    def by_name(self, concepts: Sequence[ClassText]) -> Predictor:
        text_CD = self.text_features(concepts)
        return lambda batch: self.cosine_logits(batch.features, text_CD)

    def text_norms(self) -> float:
        return 1.0
