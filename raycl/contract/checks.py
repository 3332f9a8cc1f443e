"""What every method promises. A check returns if the promise holds, and its name says what that is."""

import copy
import shutil
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from unittest import mock

import torch
import torch.nn.functional as F
from torch import Tensor

from raycl.contract.candidate import Bench, Candidate, Inapplicable, noiseless
from raycl.contract.toys import TINY
from raycl.errors import InputError, some
from raycl.learning.examples import Examples
from raycl.learning.randomness import seeded
from raycl.methods.base import Method
from raycl.run.loop import execute
from raycl.run.measuring.evaluate import evaluating
from raycl.run.spec import Run
from raycl.store.folder import Folder
from raycl.store.output import Output
from raycl.store.runs import Step


class Broken(AssertionError):
    """The method breaks a promise, so its figures cannot be trusted."""


class Limited(Exception):
    """The method's figures are right, but it is weak, or there is a way in which it cannot be run."""


def learns_every_task(candidate: Candidate) -> None:
    if candidate.run.method.learn is Method.learn and not candidate.run.stage:
        raise Inapplicable("It defines no `learn`.")
    learned = []
    for index, new in enumerate(candidate.run.inputs.stream.tasks):
        learner = candidate.restored(index)
        examples = learner.train.of_classes(new)
        learned.append((examples, after := learner.logits(examples)))
        among_new, chance = _accuracy(after[:, new.start :], examples.labels - new.start), 100 / len(new)
        if among_new < chance + 5:
            raise Broken(f"Task {index + 1}'s own examples score {among_new:.0f}% among its classes, like chance.")
    if not candidate.run.method.predicts_while_learning:
        return
    for index, (examples, after) in enumerate(learned[1:], 1):
        if not _is_better(after, _before_learning(candidate, index, examples), examples.labels):
            raise Broken(f"`learn` does not improve the predictions for task {index + 1}'s own examples.")


def _before_learning(candidate: Candidate, index: int, examples: Examples) -> Tensor:
    """The logits of a method that has grown for the task, and not yet learned it."""
    learner = candidate.restored(index - 1)
    unchecked = "Whether `learn` improves on that was not checked. Declare `predicts_while_learning = False`."
    with seeded(0, learner.method.backbone.device):
        for method in filter(None, (learner.method.stage, learner.method)):
            method.add_task(candidate.run.inputs.concepts_by_task[index])
        try:
            logits = learner.logits(examples)
        except Exception as error:
            raise Limited(f"Before `learn`, predicting raises {type(error).__name__}: {error}. {unchecked}") from error
    if logits.shape[1] != len(learner.method.concepts) or not logits.isfinite().all():
        raise Limited(f"Before `learn`, it has no finite logit for every class. {unchecked}")
    return logits


def _is_better(after: Tensor, before: Tensor, labels: Tensor) -> bool:
    if _accuracy(after, labels) >= _accuracy(before, labels) + 5:
        return True
    return bool(F.cross_entropy(after, labels) < 0.95 * F.cross_entropy(before, labels))


def _accuracy(logits_NC: Tensor, labels_N: Tensor) -> float:
    return 100 * float((logits_NC.argmax(1) == labels_N).float().mean())


def remembers_the_first_task(candidate: Candidate) -> None:
    last = candidate.steps[-1]
    if (kept := last.details["task_accuracy"][0]) < 25:
        finding = f"At the end the first task scores {kept:.0f}%, where chance is 10%."
        if last.metrics.get("exemplars") or not last.metrics["trainable_parameters"]:
            raise Limited(f"{finding} A method that keeps exemplars, or trains nothing, should keep more.")
        raise Inapplicable(f"{finding} It keeps no exemplars, so it may forget.")


def keeps_its_state_in_tensors(candidate: Candidate) -> None:
    if notes := dict.fromkeys(note for step in candidate.steps for note in step.notes):
        raise Broken("\n".join(notes))


def resumes_to_the_same_result(candidate: Candidate) -> None:
    """A run that is interrupted after every task equals an undisturbed one."""
    _require_resuming(candidate.bench, candidate.run, candidate.steps)


def _require_resuming(bench: Bench, run: Run, whole: list[Step]) -> None:
    folder = bench.folder / "interrupted"
    again = replace(run, output=Output(Folder.at(folder)))
    shutil.rmtree(folder / "store" / "runs", ignore_errors=True)
    while len(steps := again.output.run(again.key).steps()) < len(whole):
        torch.rand(7)  # nothing may depend on the process's own generator
        with suppress(_Interrupted):
            execute(again, bench.machine, after_step=mock.Mock(side_effect=_Interrupted))
    for resumed, undisturbed in zip(steps, whole, strict=True):
        accuracies = [step.metrics["accuracy"] for step in (resumed, undisturbed)]
        ours, theirs = resumed.checkpoint.tensors, undisturbed.checkpoint.tensors  # with a hash of each value
        differing = [name for name in ours | theirs if ours.get(name) != theirs.get(name)]
        if bench.machine.gpus:  # some CUDA kernels add in a varying order
            same = abs(accuracies[0] - accuracies[1]) <= 10
        else:
            same = not differing and resumed.details == undisturbed.details
        if not same:
            raise Broken(
                f"After task {resumed.step} a resumed run scores {accuracies[0]:.1f}% and an undisturbed one "
                f"{accuracies[1]:.1f}%{f', and they differ in {some(differing, 5)}' if differing else ''}. "
                "Keep all that `learn` finds in parameters and buffers, and give every random generator a seed."
            )


class _Interrupted(BaseException):
    pass


def predicts_from_one_image_alone(candidate: Candidate) -> None:
    learner = candidate.restored()
    test, classes = learner.test[::6], len(learner.method.concepts)
    state = copy.deepcopy(learner.method.state_dict())
    together = learner.logits(test)
    if together.shape != (len(test), classes):
        raise Broken(f"For {len(test)} images and {classes} classes, its logits have shape {tuple(together.shape)}.")
    shuffled = torch.randperm(len(test), generator=torch.Generator().manual_seed(1))
    for batches in (torch.arange(len(test)).split(1), shuffled.split(7)):
        if _differ(learner.logits(test, batches), together, candidate.bench.tolerance):
            raise Broken("An image's logits change with the other images of its batch, or from call to call.")
    if changed := [name for name, now in learner.method.state_dict().items() if not torch.equal(now, state[name])]:
        raise Broken(f"Predicting changes {some(changed, 5)}, so test images would shape later tasks.")


def _differ(logits: Tensor, reference: Tensor, tolerance: float) -> bool:
    largest = float(reference.nan_to_num(0, 0, 0).abs().max())
    return not torch.allclose(logits, reference, rtol=0, atol=tolerance * max(largest, 1))


def reads_no_test_labels(candidate: Candidate) -> None:
    """Labels are hidden from a predictor. If they were not, its logits would be the same."""
    learner = candidate.restored()
    test = learner.test[::6]
    with evaluating(learner.method):
        shown = test.map(learner.method.predictor()).float().cpu()
    if _differ(shown, learner.logits(test), candidate.bench.tolerance):
        raise Broken("Its logits change if a batch has labels, or other row numbers. Read only features and images.")


def leaves_the_backbone_frozen(candidate: Candidate) -> None:
    stored, model = candidate.restored().method.state_dict(), candidate.bench.backbone.model
    pristine, remedy = candidate.bench.pristine, "Train `backbone.copy_image_tower()`, or pass edits."
    if changed := [name for name, now in model.state_dict().items() if not torch.equal(now, pristine[name])]:
        raise Broken(f"It changed {some(changed, 5)} in the backbone that all runs of a process share. {remedy}")
    if any(parameter.requires_grad or parameter.grad is not None for parameter in model.parameters()):
        raise Broken(f"It asked for gradients of the shared backbone. {remedy}")
    if any(module.training or "forward" in vars(module) for module in model.modules()):
        raise Broken(f"It left the shared backbone in training mode, or with another `forward`. {remedy}")
    large = [tensor for tensor in pristine.values() if tensor.numel() > 4096]
    copies = [name for name, kept in stored.items() if any(torch.equal(kept, frozen.to(kept)) for frozen in large)]
    if copies:
        raise Limited(f"Its checkpoints hold unchanged weights of the backbone: {some(copies, 3)}.")


def declares_whether_it_reads_text(candidate: Candidate) -> None:
    """One that declares none runs on a timm ViT, which has no text tower."""
    run = candidate.run
    if any(part.needs.text for part in (run, run.stage) if part):
        with ExitStack() as spies:
            backbone = candidate.bench.backbone
            readers = [
                spies.enter_context(mock.patch.object(backbone, name, wraps=getattr(backbone, name)))
                for name in ("tokenize", "embed_prompts")
            ]
            learner = candidate.restored(0)
            learner.logits(learner.test[:1])
            if not any(reader.called for reader in readers):
                candidate.final_logits(candidate.plan(TINY))
        if not any(reader.called for reader in readers):
            raise Limited("It declares Needs(text=True) and reads no text, so it is refused backbones that it fits.")
        return
    try:
        candidate.finish(candidate.plan(TINY, candidate.bench.timm_vit))
    except InputError as error:
        raise Limited(f"It cannot run on a backbone without text: {error}") from None


def learns_a_new_domain(candidate: Candidate) -> None:
    if not candidate.run.method.returning_classes:
        raise Inapplicable("It does not declare `returning_classes`.")
    try:
        run = candidate.plan(candidate.bench.domains)
    except InputError as error:
        raise Inapplicable(f"Planning refuses these settings for domains: {error.message}") from None
    logits = []
    for learner, _ in candidate.teaching(run):
        rows = run.inputs.stream.task_data[-1].train
        returning = learner.train[rows.start : rows.stop]
        logits.append(learner.logits(returning))
    learns = run.method.learn is not Method.learn or run.stage
    if learns and not _is_better(logits[1], logits[0], returning.labels):
        raise Broken("`learn` does not improve the predictions for a task that brings only old classes.")


def learns_online(candidate: Candidate) -> None:
    """An online run resumes to the same result. The stream is blurry if the method lets classes return."""
    method = candidate.run.method
    if not method.learns_online:
        raise Inapplicable("It does not declare `learns_online`.")
    online = {"online": {"test_every": 6, "batch": 4, "updates": 1}}
    run = candidate.plan(TINY | online | ({"scenario": "blurry", "blur": 0.5} if method.returning_classes else {}))
    _require_resuming(candidate.bench, run, candidate.finish(run))


def learns_the_same_in_micro_batches(candidate: Candidate) -> None:
    """What holds for micro-batches holds for the parts that several workers take."""
    if not any(step.losses for step in candidate.steps):
        raise Inapplicable("It does not call `task.fit`.")
    whole = candidate.plan(TINY)
    with noiseless():
        reference = candidate.final_logits(whole)
        try:
            divided = candidate.final_logits(replace(whole, micro_batch=8))
        except InputError as error:
            raise Limited(f"Run it on one worker, with whole batches: {error.message}") from None
    if _differ(divided, reference, candidate.bench.tolerance):
        raise Limited(
            "In parts, a batch gives another result. Unless the loss only draws noise, run it on one worker with "
            "whole batches, or make it a mean over its examples that has no side effects."
        )


def declares_its_inner_methods(candidate: Candidate) -> None:
    method = candidate.restored().method
    staged = set(method.stage.modules()) if method.stage else set()
    built = {type(module) for module in method.modules() if isinstance(module, Method) and module not in staged}
    declared = {type(method), *method.inner_methods(method.settings)}
    if missing := [kind.__name__ for kind in built - declared if kind.__module__.startswith("raycl.")]:
        raise Limited(f"`inner_methods` lacks {some(missing)}, so a new version of that would not renew its runs.")


def has_a_valid_search_space(candidate: Candidate) -> None:
    method = candidate.run.method
    if not method.space:
        raise Inapplicable("It has no `space`.")
    fixed = {name: value for name, value in candidate.settings.items() if name not in method.space}
    try:
        method.Settings.fold(method.space)
        replace(candidate, settings=fixed).experiment(candidate.bench.digits, search="default")
    except InputError as error:
        raise Broken(f"`search: default` is refused: {error}") from None


CHECKS: list[Callable[[Candidate], None]] = [
    keeps_its_state_in_tensors,
    learns_every_task,
    remembers_the_first_task,
    resumes_to_the_same_result,
    predicts_from_one_image_alone,
    reads_no_test_labels,
    leaves_the_backbone_frozen,
    declares_whether_it_reads_text,
    learns_a_new_domain,
    learns_online,
    learns_the_same_in_micro_batches,
    declares_its_inner_methods,
    has_a_valid_search_space,
]
