"""Ask a method for its predictions after a task. That changes no state, and uses none of training's random numbers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from raycl.data.streams.stream import Stream
from raycl.errors import Diverged
from raycl.learning.examples import Batch
from raycl.learning.randomness import seeded
from raycl.methods.base import ClassText, Method, Predictor
from raycl.metrics.accuracy import task_of
from raycl.metrics.step import Outcome
from raycl.run.measuring.scored import Scored

TIE_MARGIN = 1e-3
"""The gap in logits that breaks a tie: well above rounding, and far below any real difference between classes."""


@contextmanager
def evaluating(method: Method) -> Iterator[None]:
    modes = [(module, module.training) for module in method.modules()]
    method.eval()
    with seeded(0, method.backbone.device), torch.no_grad():
        yield
    for module, training in modes:
        module.training = training


def summarise(logits_BC: Tensor) -> Tensor:
    """For each image: the predicted label, its probability, and the logsumexp of the logits."""
    top_B, label_B = logits_BC.max(1)
    total_B = logits_BC.logsumexp(1)
    return torch.stack([label_B.float(), (top_B - total_B).exp(), total_B], dim=1)


def evaluate(method: Method, scored: Scored, stream: Stream, concepts: Sequence[ClassText]) -> Outcome:
    """`concepts` are all of the stream's classes. `scored` may hold images of later tasks, which are left out if the
    scenario has no use for them."""
    learned = len(method.tasks)
    with evaluating(method):
        judge = _Judge(method, scored, stream, concepts)
        if not (judge.predicts_later or stream.scenario.later_images_are_novel):
            scored = scored.of_first(learned)
        result = scored.examples.map(judge, scored.batches(method)).cpu()
    if not result.isfinite().all():
        raise Diverged(f"Predictions are not finite after task {learned}. Lower lr.")
    predicted, confidence, familiarity, cosine = result.numpy().T
    rows = scored.examples.rows
    return Outcome(
        learned=learned,
        position=scored.origin_N[rows].numpy(),
        label=scored.label_N[rows].numpy(),
        task=scored.tasks.numpy(),
        predicted=predicted.astype(int),
        confidence=confidence,
        familiarity=familiarity,
        cosine=None if judge.norms is None else cosine,
        predicts_later=judge.predicts_later,
    )


class _Judge:
    """Turns a method's logits into predictions, each among the classes that the scenario allows for its image."""

    def __init__(self, method: Method, scored: Scored, stream: Stream, concepts: Sequence[ClassText]) -> None:
        self.method, self.scored, self.scenario = method, scored, stream.scenario
        self.seen, self.learned = len(method.concepts), len(method.tasks)
        self.task_C = torch.from_numpy(task_of(np.arange(len(concepts)), stream.tasks))
        future = concepts[self.seen :] if method.backbone.weights.has_text else []
        has_later = bool((scored.tasks >= self.learned).any())

        among_all = method.among_all(future) if future and self.scenario.offers_future else None
        self.predictor, self.norms = among_all or method.predictor(), method.text_norms()
        self.namer: Predictor | None = None
        if future and has_later and self.scenario.names_later_tasks:
            self.namer = method.by_name(future)
        self.predicts_later = has_later and bool(among_all or self.namer or self.scenario.by_domain)
        self.handicap_C = _handicap_twins(concepts).to(method.backbone.device) if self.scenario.offers_future else None

    def __call__(self, batch: Batch) -> Tensor:
        """For each image: the three values of `summarise`, and its cosine with its own class's text."""
        result_B4 = torch.zeros(len(batch), 4, dtype=torch.float64, device=batch.pool.device)
        later_B = self.scored.task_N[batch.rows] >= self.learned
        if not self.scenario.tells_task:
            result_B4[:] = self._by_predictor(batch)
        elif len(learned := (~later_B).nonzero()[:, 0]):
            result_B4[learned] = self._by_predictor(batch[learned])
        if self.namer and len(later := later_B.nonzero()[:, 0]):
            part = batch[later]
            result_B4[later, 0] = self._within_task(self.namer(part), part, self.seen).argmax(1).double() + self.seen
        return result_B4

    def _by_predictor(self, batch: Batch) -> Tensor:
        logits_BC = self.predictor(batch)
        cosine_B = logits_BC.new_zeros(len(batch))
        if self.norms is not None:
            own_B = self.scored.label_N[batch.rows].clamp(max=self.seen - 1).to(logits_BC.device, non_blocking=True)
            cosines_BC = logits_BC[:, : self.seen] / (self.method.backbone.scale * self.norms)
            cosine_B = cosines_BC.gather(1, own_B[:, None])[:, 0]
        if self.scenario.tells_task:
            logits_BC = self._within_task(logits_BC, batch, 0)
        if self.handicap_C is not None:
            logits_BC = logits_BC - self.handicap_C[: logits_BC.shape[1]]
        return torch.column_stack([summarise(logits_BC), cosine_B]).double()

    def _within_task(self, logits_BC: Tensor, batch: Batch, first: int) -> Tensor:
        """Rule out the classes of other tasks than each image's own. The first column is that of label `first`."""
        foreign_BC = self.scored.task_N[batch.rows, None] != self.task_C[first : first + logits_BC.shape[1]]
        return logits_BC.masked_fill(foreign_BC.to(logits_BC.device, non_blocking=True), -torch.inf)


def _handicap_twins(concepts: Sequence[ClassText]) -> Tensor:
    """Two datasets may each have a class with the same prompts. Their logits then differ only by rounding, which
    would decide between them. Subtracting this makes the earlier class win."""
    first: dict[tuple[str, ...], int] = {}
    twins = [
        bool(text.prompts) and first.setdefault(text.prompts, label) < label for label, text in enumerate(concepts)
    ]
    return TIE_MARGIN * torch.tensor(twins)
