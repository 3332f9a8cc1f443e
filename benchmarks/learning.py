"""Savings within runs."""

import statistics
from collections.abc import Iterator
from unittest import mock

import torch
from torch import nn

from benchmarks.bench import DEMO, Bench, backbone_of, carry_out, interleaved, machine, method_of, ratio, seconds
from raycl.learning.examples import Batch, Examples
from raycl.methods.base import Method
from raycl.run.learner import restore
from raycl.run.measuring.evaluate import evaluating
from raycl.run.measuring.scored import Scored
from raycl.run.pools import open_examples
from raycl.run.spec import Run
from raycl.store.checkpoints import load_checkpoint

AUTHORS_STEPS = 11_300
"""What one run of the CLAP authors' code costs on 200 cached features a class, in steps of a bare decoder layer."""
LR = {"lr": {"low": 5e-4, "high": 5e-3, "log": True}}


def clap_search(bench: Bench) -> Iterator[str]:
    """30 trials and 3 seeds, against the same runs encoding every batch."""
    keys = {"methods": {"name": "clap", "params": {"augment": "flip", "memory": 60}, "search": LR}, "seeds": [0, 1, 2]}
    digits = {"datasets": {"name": "digits", "tasks": 5, "train_per_class": 20, "test_per_class": 4}}
    a_slice = {"datasets": bench.on_images(classes=4, tasks=2, train_per_class=10, test_per_class=2)}
    one_run = {"methods": {"name": "clap", "params": {"memory": 8}}}

    def measure(output: str, **sweep: object) -> tuple[int, float]:
        backbone = backbone_of(plan := bench.plan(output, **sweep))
        before = backbone.image_passes
        took = sum(carry_out(plan)[1].values())
        return backbone.image_passes - before, took

    ours = measure("a", **DEMO | digits | keys)
    first, later = (measure("b", **a_slice | one_run, seeds=seed)[1] for seed in (0, 1))
    with mock.patch("raycl.run.pools.training_views", return_value=()):
        theirs = measure("c", **DEMO | digits | keys)
        every = measure("d", **a_slice | one_run)[1]
    yield ratio(theirs[0], ours[0], "image passes on 240 digits", "100")
    yield ratio(33 * every, first + 32 * later, "s for 33 runs on 48 images, from one run of each kind", "none")


def clap_run(bench: Bench) -> Iterator[str]:
    """One run at batch 32, and then inference with its weights."""
    layer = nn.TransformerDecoderLayer(512, 1, activation="gelu", batch_first=True).to(machine().device)
    queries, keys = (torch.randn(1, count, 512, device=machine().device) for count in (100, 32))
    task_C = torch.arange(100, device=machine().device) // 10
    optimizer = torch.optim.SGD(layer.parameters(), 1e-3)

    def bare_step() -> None:
        optimizer.zero_grad()
        layer(queries, keys, tgt_mask=task_C[:, None] != task_C).square().mean().backward()
        optimizer.step()

    methods = [{"name": "clap", "params": {"batch_size": 32, "lr": 1.6e-3}}, "zero_shot"]
    plan = bench.plan(datasets=bench.on_features(tasks=10, train_per_class=200), methods=methods)
    concepts = plan.experiments[0].inputs(0).concepts
    for concept in concepts:  # the baseline was handed its text features too
        backbone_of(plan).embed_prompts(concept.prompts)
    with interleaved(Examples, "shuffled", bare_step, 6) as bare:
        (clap, took), (zero_shot, _) = carry_out(plan)[1].items()
    step, took = statistics.fmean(bare.times), took - bare.spent
    yield ratio(AUTHORS_STEPS, took / step, f"bare steps of {1000 * step:.1f} ms", "2")

    def inference(run: Run, per_image: bool, built: bool) -> float:
        method, test = _restored(run)
        method.per_image = per_image
        batches = Scored.of(test, [task.test for task in run.inputs.stream.task_data]).batches(method)
        with evaluating(method):
            predictor = method.predictor()
            return seconds(lambda: test.map(predictor if built else method.predictor(), batches), 5 if per_image else 1)

    yield ratio(inference(clap.run, False, False), inference(clap.run, True, False), "s, published to default", "30")
    yield ratio(inference(clap.run, True, True), inference(zero_shot.run, True, True), "s, to zero-shot", "at most 2")


def tsa_mop_search(bench: Bench) -> Iterator[str]:
    """30 trials over one stored Stage I, against each trial with a Stage I of its own."""
    entry = {"name": "tsa_mop", "params": {"epochs": 10}, "search": "default"}
    plan = bench.plan(datasets=bench.on_images(classes=4, tasks=2, train_per_class=10, test_per_class=1), methods=entry)
    backbone_of(plan)
    schedule, took = carry_out(plan)
    [stage] = (time for job, time in took.items() if not job.is_final and job.run.method_name == "tsa")
    by_key = {job.run.key: time for job, time in took.items()}
    trials = [trial.record.run or "" for study in schedule.studies.values() for trial in study.trials]
    yield ratio(sum(stage + by_key[key] for key in trials), stage + sum(by_key[key] for key in set(trials)), "s", "15")


def branches(bench: Bench) -> Iterator[str]:
    """Test images through branches, against every branch again at every step."""
    for name in ("tsa", "ease", "lang_cl"):
        passes = []
        for output, remember in (("a", lambda batch, _, compute: compute(batch)), ("b", Batch.remember)):
            with mock.patch.object(Batch, "remember", remember):
                [job] = carry_out(bench.plan(output, **DEMO, methods={"name": name, "params": {"epochs": 1}}))[1]
            passes.append(sum(step.metrics["image_passes"] for step in job.run.output.run(job.run.key).steps()))
        once = job.run.steps * len(job.run.inputs.stream.test)
        yield (
            f"{name}: {passes[0] - passes[1]:,.0f} passes saved; once a branch and image is {once:,}, which leaves "
            + (f"{passes[1] - once:,.0f} for learning")
        )


def early_stopping(bench: Bench) -> Iterator[str]:
    """A 30-trial search of LDA's shrinkage, with and without."""
    found = []
    for early_stop in (False, True):
        keys = {"methods": {"name": "lda", "search": "default"}, "search": {"early_stop": early_stop}}
        [study] = carry_out(bench.plan(str(early_stop), datasets=bench.on_features(tasks=10), **keys))[
            0
        ].studies.values()
        assert study.winner
        found.append((sum(len(trial.curve) for trial in study.trials), study.winner))
    (every, best), (fewer, winner) = found
    yield f"{fewer} of {every} task steps"
    yield f"{winner.params} won with {winner.value:.2f}; without, {best.params} with {best.value:.2f}"


def closed_form_search(bench: Bench) -> Iterator[str]:
    """30 trials of a closed-form head, in units of the final run that follows them."""
    for name in ("lda", "rda"):
        carry_out(bench.plan("warm", datasets=bench.on_features(tasks=1), methods=name))  # text and features are loaded
        _, took = carry_out(
            bench.plan(datasets=bench.on_features(tasks=10), methods={"name": name, "search": "default"})
        )
        final = sum(time for job, time in took.items() if job.is_final)
        yield f"{name}: " + ratio(sum(took.values()) - final, final, "s", "at most 5")


def _restored(run: Run) -> tuple[Method, Examples]:
    method, folder = method_of(run), run.output.run(run.key)
    restore(method, run.inputs.concepts_by_task, load_checkpoint(folder, folder.steps()[-1].checkpoint))
    return method, open_examples(run, method.backbone, machine())[1]


ROWS = (clap_search, clap_run, tsa_mop_search, branches, early_stopping, closed_form_search)
