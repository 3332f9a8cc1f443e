"""Zero-shot accuracy after each task, on datasets that a run never trains on."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from raycl.errors import InputError
from raycl.learning.examples import Batch, Pool
from raycl.learning.loading import ImageLoader
from raycl.methods.base import ClassText, Method, Predictor
from raycl.methods.tower_passes import tower_passes
from raycl.metrics.accuracy import accuracy, group_accuracies, mean_of_known
from raycl.metrics.step import FROZEN_RETENTION, RETENTION
from raycl.run.features import Encoder, views_of
from raycl.run.machine import Machine
from raycl.run.measuring.evaluate import evaluating
from raycl.run.measuring.scored import Scored
from raycl.run.pools import image_of
from raycl.run.spec import RetentionSet, Run
from raycl.store.runs import Step


class RetentionTests:
    def __init__(self, run: Run, method: Method, machine: Machine) -> None:
        self.run, self.method, self.machine = run, method, machine
        self._runs_tower = any(each.needs.images for each in (run, run.stage) if each)
        self._opened: dict[str, Scored] = {}

    def figures(self, earlier: Sequence[Step]) -> tuple[dict[str, float], dict[str, dict[str, float]]]:
        """The metrics and details of the step after `earlier`. The frozen backbone is scored at the first alone."""
        if not (sets := self.run.retention):
            return {}, {}
        metrics = {}
        with evaluating(self.method):
            if earlier:
                frozen = earlier[0].details[FROZEN_RETENTION]
            else:
                frozen = {each.name: self._score(each, self._frozen_namer(each.concepts)) for each in sets}
            for each in sets:
                if (figure := self._of_method(each, frozen[each.name])) is not None:
                    metrics[RETENTION + each.name] = figure
        return metrics, {} if earlier else {FROZEN_RETENTION: frozen}

    def _of_method(self, dataset: RetentionSet, frozen: float) -> float | None:
        """By the method's own `by_name`. Without one, by the image tower as it runs it, against the frozen texts."""
        method, backbone = self.method, self.method.backbone
        if vars(type(method)).get("names_with_frozen_model"):
            return frozen
        if namer := method.by_name(dataset.concepts):
            return self._score(dataset, namer)
        if not self._runs_tower:
            return frozen
        passes = partial(tower_passes, method.predictor(), backbone=backbone)
        try:
            passes_BPD = passes(self._open(dataset).examples[:2].batch())
        except InputError:
            return None
        if passes_BPD is None:
            return frozen
        if passes_BPD.shape[1:] != (1, backbone.width):  # several branches, so an image has no one feature
            return None
        text_CD = self._frozen_texts(dataset.concepts)

        def by_own_tower(batch: Batch) -> Tensor:
            own_BPD = passes(batch)
            assert own_BPD is not None
            return own_BPD[:, 0] @ text_CD.T

        return self._score(dataset, by_own_tower)

    def _frozen_texts(self, concepts: Sequence[ClassText]) -> Tensor:
        return Method.text_features(self.method, concepts)  # not the method's own, which may be adapted

    def _frozen_namer(self, concepts: Sequence[ClassText]) -> Predictor:
        text_CD = self._frozen_texts(concepts)
        return lambda batch: Method.cosine_logits(self.method, batch.features, text_CD)

    def _score(self, dataset: RetentionSet, namer: Predictor) -> float:
        scored = self._open(dataset)
        predicted = scored.examples.map(lambda batch: namer(batch).argmax(1), scored.batches(self.method)).cpu().numpy()
        labels = scored.label_N[scored.examples.rows].numpy()
        if dataset.by_class:
            return mean_of_known(group_accuracies(labels, labels == predicted, len(dataset.concepts))) or 0.0
        return accuracy(labels, predicted)

    def _open(self, dataset: RetentionSet) -> Scored:
        if dataset.name not in self._opened:
            run, machine, backbone, test = self.run, self.machine, self.method.backbone, dataset.test
            pool = Pool(
                torch.tensor(test.labels),
                machine.device,
                Encoder.of(run).read(test, views_of(run.outputs, flips=False), machine),
                ImageLoader(image_of(test), backbone, machine.loaders),
                self._runs_tower,
                layout=backbone.layout(run.outputs),
            )
            self._opened[dataset.name] = Scored.of(pool.take())
        return self._opened[dataset.name]
