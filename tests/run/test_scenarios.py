"""Each scenario's figures against a plain calculation, and what planning makes of its keys."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image
from sklearn import metrics as sk
from sklearn.datasets import load_digits

from raycl import load, run_sweep
from raycl.data.benchmarks.digits import NAMES
from raycl.data.spec import DatasetSpec
from raycl.data.streams.stream import make_stream
from raycl.errors import InputError
from raycl.export.from_run import RunOptions, open_run
from raycl.export.writing import export_model
from raycl.methods.families.closed_form.zero_shot import ZeroShot
from raycl.metrics.scenarios import matrix_figures
from raycl.run.loop import execute
from raycl.store.sweeps import load_sweep
from raycl.tracking.address import Address
from raycl.tracking.mirror import Mirror
from tests.support import (
    CPU,
    DIGITS,
    DOMAINS,
    FEW_SHOT,
    SCENARIOS,
    finish,
    fresh,
    learn_next,
    plan_of,
    restored,
    run_of,
    sweep_values,
    work,
)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("scenarios")


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """A user's own domains: five classes of digits as they are, inverted, and turned, with unequal test sets."""
    root, digits = tmp_path_factory.mktemp("photos"), load_digits()
    changes = {"plain": lambda pixels: pixels, "inverted": lambda pixels: 255 - pixels, "turned": np.rot90}
    for index, (domain, change) in enumerate(changes.items()):
        for digit, name in enumerate(NAMES[:5]):
            images = (digits.images[digits.target == digit] * 255 / 16).astype(np.uint8)[20 * index :]
            for split, chosen in (("train", images[:6]), ("test", images[6 : 9 + 2 * index])):
                (folder := root / domain / split / (name.upper() if index else name)).mkdir(parents=True)
                for number, pixels in enumerate(chosen):
                    Image.fromarray(change(pixels)).save(folder / f"{number}.png")
    return root


def domains_in(root, order=("plain", "inverted", "turned")):
    return {"name": "photos", "scenario": "domain", "root": str(root), "parts": [{"name": name} for name in order]}


def column_of(folder, dataset, **keys):
    return plan_of(folder, **{"datasets": [dataset], "methods": ["zero_shot"]} | keys).experiments[0].column


def refusal(folder, dataset, **keys):
    with pytest.raises(InputError) as caught:
        column_of(folder, dataset, **keys)
    return str(caught.value)


def percent(correct):
    return 100 * np.mean(np.asarray(correct))


def test_constant_zero_shot_accuracies_give_the_published_rows_of_mtil():
    first = [24.3, 88.4, 68.2, 44.6, 54.9, 71.0, 88.5, 59.4, 89.0, 64.7, 65.2]
    second = [first[at] for at in (9, 6, 7, 8, 5, 10, 0, 1, 3, 4, 2)]
    for row, transfer in ((first, 69.4), (second, 65.4)):
        published = {"matrix_transfer": transfer, "matrix_avg": 65.3, "matrix_last": 65.3}
        assert matrix_figures([row] * 11) == pytest.approx(published, abs=0.051)


@pytest.mark.parametrize("scenario", ["task", "open"])
def test_the_whole_matrix_equals_a_plain_calculation(store, scenario):
    run = run_of(store, "mop", {"pseudo_features": 8, "epochs": 4, "lr": 0.03}, SCENARIOS[scenario])
    method, train, test = fresh(run)
    matrix = np.zeros((3, 3))
    for step in range(3):
        learn_next(method, run, train)
        for task, labels in enumerate(run.inputs.stream.tasks):
            own, among = test.of_classes(labels), labels if scenario == "task" else range(10)
            logits = own.map(method.eval().by_name(run.inputs.concepts[among.start : among.stop]))
            matrix[step, task] = percent(logits.argmax(1) + among.start == own.labels)
    assert len(np.unique(matrix, axis=0)) > 1

    steps = finish(run)
    stored = [step.details["task_accuracy"] + step.details.get("future_accuracy", []) for step in steps]
    np.testing.assert_allclose(stored, matrix)
    expected = {
        "matrix_transfer": (matrix[0, 1] + (matrix[0, 2] + matrix[1, 2]) / 2) / 2,
        "matrix_avg": matrix.mean(),
        "matrix_last": matrix[2].mean(),
        "task_mean_accuracy": matrix[2].mean(),
        "accuracy": np.average(matrix[2], weights=[4, 4, 2]),
    }
    assert {name: steps[-1].metrics[name] for name in expected} == pytest.approx(expected)
    assert column_of(store, SCENARIOS[scenario]).metric == "task_mean_accuracy"


@pytest.mark.parametrize("scenario", ["task", "open"])
def test_without_names_or_without_transfer_only_last_is_defined(store, scenario):
    whole = run_of(store, "zero_shot", dataset=SCENARIOS[scenario])
    spared = finish(replace(whole, transfer=False))
    for steps in (finish(run_of(store, "ncm", dataset=SCENARIOS[scenario])), spared):
        assert [name for name in steps[-1].metrics if name.startswith("matrix")] == ["matrix_last"]
        assert "future_accuracy" not in steps[0].details
    assert [step.details["task_accuracy"] for step in spared] == [s.details["task_accuracy"] for s in finish(whole)]


def test_of_two_classes_with_the_same_prompts_the_earlier_wins(store, monkeypatch):
    by_name = ZeroShot.by_name

    def rounded_in_favour_of_later_classes(self, concepts):
        return lambda batch: by_name(self, concepts)(batch) + 1e-5 * torch.arange(len(concepts))

    monkeypatch.setattr(ZeroShot, "by_name", rounded_in_favour_of_later_classes)
    part = DIGITS | {"tasks": 1, "subset": ["one", "two"]}
    steps = finish(run_of(store, "zero_shot", dataset={"name": "twins", "scenario": "open", "parts": [part, part]}))
    first, second = steps[-1].details["task_accuracy"]
    assert first > 50 and second == 0 == steps[0].details["future_accuracy"][0]


def test_domains_are_scored_pooled_and_one_by_one(store, photos, backbone):
    run = run_of(store, "ncm", dataset=domains_in(photos))

    def encoded(domain, split):
        files = sorted((photos / domain / split).glob("*/*.png"))
        images = torch.stack([backbone.preprocess(Image.open(file).convert("RGB")) for file in files])
        return backbone.encode_images(images), torch.tensor([NAMES.index(file.parent.name.lower()) for file in files])

    trains, tests = ([encoded(name, split) for name in ("plain", "inverted", "turned")] for split in ("train", "test"))
    matrix = []
    for learned, step in enumerate(finish(run), 1):
        features, labels = map(torch.cat, zip(*trains[:learned], strict=True))
        means = F.normalize(torch.stack([features[labels == label].mean(0) for label in range(5)]), dim=1)
        correct = [(own @ means.T).argmax(1) == truth for own, truth in tests]
        matrix.append(row := [percent(own) for own in correct])
        assert step.details["task_accuracy"] + step.details.get("future_accuracy", []) == pytest.approx(row)
        assert step.metrics["accuracy"] == pytest.approx(percent(torch.cat(correct[:learned])))
        assert step.metrics["task_mean_accuracy"] == pytest.approx(np.mean(row[:learned]))
    lost = [max(matrix[0][0], matrix[1][0]) - matrix[2][0], matrix[1][1] - matrix[2][1]]
    assert step.metrics["forgetting"] == pytest.approx(np.mean(lost))
    assert step.metrics["accuracy"] != pytest.approx(step.metrics["task_mean_accuracy"])


def test_the_order_of_domains_is_in_the_key_but_not_in_the_fingerprint(store, photos):
    one, other = (column_of(store, domains_in(photos, order)) for order in (["plain", "turned"], ["turned", "plain"]))
    assert (one.task_names, one.heading, one.first.sizes) == (["plain", "turned"], "2 domains", (5, 0))
    assert one.first.key != other.first.key and one.first.fingerprint == other.first.fingerprint


def test_a_class_may_be_absent_from_a_domain_but_not_unknown(tmp_path, photos):
    root = shutil.copytree(photos, tmp_path / "photos")
    shutil.rmtree(root / "plain/train/two")
    shutil.rmtree(root / "turned/test/ONE")
    run = run_of(tmp_path, "ncm", dataset=domains_in(root))
    stream = run.inputs.stream
    assert (stream.sizes, stream.classes[-1], stream.task_examples) == ((4, 1, 0), "two", (24, 30, 30))
    for split in (stream.train, stream.test):
        assert all(f"/{stream.classes[label]}/" in split.describe(at).lower() for at, label in enumerate(split.labels))
    assert finish(run)[0].metrics["accuracy"] <= 80  # a fifth of the first domain's test images are of that class

    shutil.rmtree(root / "plain/test/two")
    message = refusal(tmp_path, domains_in(root))
    assert "parts[1]: the domain inverted has classes that the first domain, plain, lacks: TWO." in message


def test_domains_that_have_one_test_set_are_scored_on_it_at_every_step(tmp_path, photos):
    root = shutil.copytree(photos, tmp_path / "photos")
    shutil.rmtree(root / "plain/test")
    shutil.copytree(root / "turned/test", root / "plain/test")
    for folder in (root / "plain/test").iterdir():
        folder.rename(folder.with_name(folder.name.lower()))
    steps = finish(run_of(tmp_path, "ncm", dataset=domains_in(root, ["plain", "turned"])))
    assert [sum(step.details["reliability"]["count"]) for step in steps] == [35, 35]
    assert steps[1].details["task_accuracy"] == [None, None] and "forgetting" not in steps[1].metrics
    assert steps[1].metrics["accuracy"] > steps[0].metrics["accuracy"]


def test_few_shot_figures_equal_a_plain_calculation(store):
    run = run_of(store, "ncm", dataset=FEW_SHOT)
    _, train, test = fresh(run)
    assert train.labels.bincount().tolist() == [20] * 4 + [2] * 6
    means = F.normalize(torch.stack([train.features[train.labels == label].mean(0) for label in range(10)]), dim=1)
    predicted, base = (test.features @ means.T).argmax(1), test.of_classes(range(4))
    recall = 100 * sk.recall_score(test.labels, predicted, average=None)
    old, new = recall[:4].mean(), recall[4:].mean()
    at_first = percent((base.features @ means[:4].T).argmax(1) == base.labels)
    expected = {
        "base_accuracy": old,
        "new_accuracy": new,
        "harmonic_mean": 2 / (1 / old + 1 / new),
        "performance_drop": at_first - percent(predicted == test.labels),
    }
    first, _, last = finish(run)
    assert {name: last.metrics[name] for name in expected} == pytest.approx(expected)
    assert expected.keys() & first.metrics.keys() == {"base_accuracy"}


def test_shots_follow_the_runs_seed_and_fewer_are_among_more(store):
    two, five = (e.column for e in plan_of(store, datasets=[FEW_SHOT | {"shots": [2, 5]}]).experiments)

    def drawn(stream, task=1):
        return set(stream.train.digests[stream.task_data[task].train])

    assert drawn(two.stream(0)) < drawn(five.stream(0)) and drawn(two.stream(0)) != drawn(two.stream(1))
    assert drawn(two.stream(0), task=0) == drawn(two.stream(1), task=0)
    without_a_base = column_of(store, DIGITS | {"shots": 3}).first
    assert (without_a_base.task_examples, without_a_base.scenario.few_shot) == ((12, 12, 6), False)


def test_a_search_takes_no_shot_away_and_holds_out_from_every_domain(store):
    stream = column_of(store, FEW_SHOT).first
    assert np.bincount(stream.train.labels[stream.validation[1]]).tolist() == [2] * 4
    # The third domain has a copy of each image of the second, and an image with a copy in another domain stays.
    for count, held in ((2, [10, 4]), (3, [10, 0, 10])):
        stream = column_of(store, DOMAINS | {"parts": DOMAINS["parts"][:count]}).first
        assert [np.isin(task.train, stream.validation[1]).sum() for task in stream.task_data] == held


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_run_that_is_resumed_at_every_step_has_the_figures_of_an_undisturbed_one(store, tmp_path, name):
    undisturbed, resumed = (run_of(folder, "lda", dataset=SCENARIOS[name]) for folder in (store, tmp_path))

    def interrupt():
        raise KeyboardInterrupt

    for _ in range(3):
        with pytest.raises(KeyboardInterrupt):
            execute(resumed, CPU, interrupt)
    for ours, theirs in zip(finish(resumed), finish(undisturbed), strict=True):
        assert (ours.details, ours.checkpoint) == (theirs.details, theirs.checkpoint)
        for figure in ("accuracy", "forgetting", "matrix_last", "performance_drop"):
            assert ours.metrics.get(figure) == theirs.metrics.get(figure)


def test_a_search_its_report_and_mlflow_work_in_every_scenario(store):
    datasets = [dataset | {"label": name} for name, dataset in SCENARIOS.items()]
    methods = [{"name": "rda", "search": {"shrinkage": [0.1, 1.0]}}]
    keys = {"datasets": datasets, "methods": methods, "search": {"trials": 2}}
    work(plan := plan_of(store, **keys))
    results = run_sweep(sweep_values(store, **keys), ray=False)
    Mirror(address := Address.of(plan.output, None), plan.output, "test").sync(load_sweep(plan.folder))
    client = address.client()
    assert results.trials["state"].tolist() == ["COMPLETE"] * 8
    tracked = client.search_runs([client.get_experiment_by_name("test").experiment_id])
    for name, steps in results.steps.groupby("dataset"):
        expected = steps["matrix_avg"].iloc[-1] if name in ("task", "open") else steps["accuracy"].mean()
        [final] = (run for run in tracked if run.info.run_name.startswith(f"rda · seed 0 · {name}"))
        in_table = results.summary.set_index("dataset")["avg_mean"][name]
        assert final.data.metrics["avg"] == pytest.approx(expected) == in_table


@pytest.mark.parametrize("name", ["open", "domain", "few_shot"])
def test_an_exported_model_has_the_runs_exemplars_and_predictions(store, tmp_path, name):
    finish(run := run_of(store, "clip_adapter", {"epochs": 1, "memory": 30}, SCENARIOS[name]))
    trained = open_run(run.output.run(run.key), torch.device("cpu"), None, False, RunOptions())
    exemplars = export_model(lambda: trained, tmp_path / "model").exemplars
    (method, train, test), stream = restored(run), run.inputs.stream
    assert sorted(exemplars.labels.tolist()) == sorted(train.labels[method.memory.rows].tolist())
    predictions = load(tmp_path / "model").predict(map(stream.test.image, range(len(test))))
    expected = test.map(method.eval().predictor()).argmax(1)
    assert [own.label for own in predictions] == [stream.classes[label] for label in expected]


def test_each_scenario_has_its_own_key(store):
    every_image = {"name": "digits", "base": 4, "increment": 3, "train_per_class": 2}
    datasets = [DIGITS, *SCENARIOS.values(), every_image, every_image | {"shots": 2}]
    assert len({run_of(store, "ncm", dataset=dataset).key for dataset in datasets}) == len(datasets)


def test_lists_make_a_column_for_each_combination(store):
    entry = {"name": "digits", "Base": [0, 4], "increment": 2, "memory": [20, 40], "train_per_class": [8]}
    plan = plan_of(store, datasets=[entry], methods=["clip_adapter"])
    assert [(e.column.label, e.column.heading, e.run({}, 0, "test").values["memory"]) for e in plan.experiments] == [
        ("digits (base=0, memory=20)", "B0 Inc2", 20),
        ("digits (base=0, memory=40)", "B0 Inc2", 40),
        ("digits (base=4, memory=20)", "B4 Inc2", 20),
        ("digits (base=4, memory=40)", "B4 Inc2", 40),
    ]
    alone = run_of(store, "clip_adapter", dataset=entry | {"Base": 4, "memory": 40, "train_per_class": 8})
    assert plan.experiments[-1].run({}, 0, "test").key == alone.key
    [spec] = plan.file.datasets
    assert spec.columns == DatasetSpec.parse(spec.model_dump(mode="json")).columns == 4


def test_the_entry_that_a_run_stores_gives_its_stream_again(store):
    entry = {"name": "two", "parts": [DIGITS, DIGITS | {"order_seed": 3}], "order_seed": [5, "per seed"]}
    for experiment in plan_of(store, datasets=[entry]).experiments:
        inputs = experiment.run({}, 2, "test").inputs
        stored = DatasetSpec.parse(inputs.dataset.model_dump(mode="json"))
        assert make_stream(experiment.column.dataset, stored, 6, 2).key == inputs.stream.key


def test_task_sizes_may_be_listed(store):
    stream = column_of(store, {"name": "digits", "task_sizes": [5, 1, 4], "train_per_class": 9, "shots": 2}).first
    assert (stream.sizes, stream.task_examples, stream.scenario.few_shot) == ((5, 1, 4), (45, 2, 8), True)


@pytest.mark.parametrize(
    ("dataset", "expected"),
    [
        (FEW_SHOT | {"shots": 21}, "shots: these classes have fewer than 21 training images: "),
        (FEW_SHOT | {"shots": [2, 0]}, "datasets[0].shots: 0 is not allowed."),
        (FEW_SHOT | {"shots": []}, "datasets[0].shots: [] is not allowed."),
        (FEW_SHOT | {"shots": [2, 2]}, "the table already has digits (shots=2) in 3 tasks"),
        ({"name": "digits", "task_sizes": [4, 4]}, "add up to 8 classes, and there are 10. Correct them, or add"),
        ({"name": "digits", "task_sizes": [5, 5], "tasks": 3}, "`task_sizes` lists 2 tasks, not 3."),
        ({"name": "digits", "task_sizes": [5, 5], "base": 5}, "either `task_sizes` or `base`"),
        (DIGITS | {"scenario": "domain"}, "needs `parts`, one for each domain"),
        (DIGITS | {"scenario": "domains"}, "'open', 'domain' or 'blurry'"),
        (DOMAINS | {"parts": [DIGITS | {"tasks": 1}] * 2}, "parts[1]: the domain digits has the same training images"),
        (DOMAINS | {"parts": [DIGITS]}, "a domain is one task"),
        (DOMAINS | {"parts": [{"name": "digits", "templates": "{}"}]}, "domains share their classes' prompts"),
        (DOMAINS | {"parts": [{"name": "digits", "shots": [1, 2]}]}, "the part digits has a list for shots"),
        (DOMAINS | {"parts": [{"name": "digits", "scenario": "task"}]}, "cannot have its own scenario"),
    ],
)
def test_keys_that_do_not_fit_are_refused_when_planning(store, dataset, expected):
    assert expected in refusal(store, dataset)


def test_a_method_is_refused_outside_its_scenarios_with_the_reason(store, monkeypatch):
    monkeypatch.setattr(ZeroShot, "scenarios", ("class",))
    monkeypatch.setattr(ZeroShot, "returning_classes", False)
    monkeypatch.setattr(ZeroShot, "why_not", {"returning_classes": "It has no room for them."})
    message = refusal(store, DOMAINS)
    assert "methods[0]: zero_shot cannot run on draws" in message
    assert "classes that are already learned. It has no room for them." in message
    assert "Its scenarios are class." in refusal(store, SCENARIOS["open"])
