"""Sweep files as people write them, and every way to get one wrong."""

import re
import subprocess
import sys

import numpy as np
import pytest
from pydantic import Field

from raycl.errors import InputError, redact
from raycl.methods.settings import MethodSettings
from raycl.plan.file import read_sweep
from raycl.plan.plan import make_plan
from raycl.plan.space import setting_value
from tests.data.miniatures import miniature
from tests.support import DIGITS, plan_of, raycl, write_sweep

CLEAN = """\
name: example
backbone: {model: demo-digits}
datasets:
  - name: digits
    tasks: [5]
    metric: mean_class_recall
methods:
  - name: zero_shot
  - name: clap
    label: Ünïcode
    params: {lr: 1e-4, noise: latent}
    search:
      kl_weight: {low: 1e-4, high: 1e-1, log: true}
      kd_weight: {choices: [1, 5]}
seeds: [10]
"""

SAVED_AS = {
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "blank lines and comments": ("---\n\n" + CLEAN.replace("\n", "   # note\n\n")).encode(),
    "capital keys": re.sub(r"\b(name|tasks|params|lr|kl_weight|low|seeds):", lambda m: m[0].upper(), CLEAN).encode(),
    "capital values": re.sub(r"\b(digits|clap|latent|true|mean_\w+)\b", lambda m: m[0].upper(), CLEAN).encode(),
    "hyphens": CLEAN.replace("zero_shot", "Zero-Shot").replace("kd_weight", "kd-weight").encode(),
    "other spellings of numbers": CLEAN.replace("1e-4", "0.0001")
    .replace("[1, 5]", "[1.0, 5e0]").replace("[10]", "[010]").encode(),
    "quoted numbers": CLEAN.replace("1e-4", "'1e-4'").replace("[5]", "['5']").encode(),
    "short forms": CLEAN.replace("{model: demo-digits}", "demo-digits").replace("name: zero_shot", "zero_shot")
    .replace("[5]", "5").replace("[10]", "10").replace("{choices: [1, 5]}", "[1, 5]").encode(),
    "empty sections": (CLEAN + "resources:\nsearch:\ntracking:\n").encode(),
}  # fmt: skip


def meaning(file):
    rows = make_plan(read_sweep(file)).experiments
    return [
        (row.title, row.column.metric, row.variant.space, row.run(row.defaults, row.file.seeds[0], "test").key)
        for row in rows
    ]


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it_means_the_same(form, tmp_path):
    (tmp_path / "clean.yaml").write_bytes(CLEAN.encode())
    (tmp_path / "other.yaml").write_bytes(SAVED_AS[form])
    assert meaning(tmp_path / "other.yaml") == meaning(tmp_path / "clean.yaml")


def test_overrides(tmp_path):
    (file := tmp_path / "a.yaml").write_text(CLEAN, encoding="utf-8")
    overrides = [
        "methods.clap.params.lr=3e-2",
        "methods[1].params.epochs=2",
        "methods.0.label=no",
        "datasets.digits.tasks=[2, 5]",
        "search.trials=7",
        "name=2026-01-31",
        "output=s3://bucket/a=b",
    ]
    sweep = read_sweep(file, overrides)
    assert sweep.methods[1].params == {"lr": 0.03, "noise": "latent", "epochs": 2}
    assert (sweep.methods[0].label, sweep.datasets[0].tasks, sweep.search.trials) == ("no", (2, 5), 7)
    assert (sweep.name, sweep.output) == ("2026-01-31", "s3://bucket/a=b")


def test_an_override_changes_one_use_of_an_alias(tmp_path):
    text = "datasets: {name: digits, tasks: 2}\nmethods: [{name: mop, params: &p {lr: 1}}, {name: clap, params: *p}]"
    (file := tmp_path / "a.yaml").write_text(text)
    assert [entry.params["lr"] for entry in read_sweep(file, ["methods.mop.params.lr=2"]).methods] == [2, 1]


def test_shipped_sweeps_are_found_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RAYCL_OUTPUT", "gs://bucket/results")
    sweep = read_sweep(tmp_path.joinpath("sweeps/clap.yaml").relative_to(tmp_path))
    assert (sweep.name, sweep.output) == ("clap", "gs://bucket/results")


MISTAKES = {
    "sedes=[1]": "sedes: unknown key. Did you mean seeds?",
    "resources.worker=2": "resources.worker: unknown key. Did you mean workers?",
    "methods=[clapp]": "methods[0].name: unknown method clapp. Did you mean clap?",
    "datasets.0.name=cifar1000": "Did you mean cifar100?",
    "backbone={model: ViT-B-17, pretrained: openai}": "backbone.model: unknown model ViT-B-17. Did you mean ViT-B-1",
    "backbone={model: ViT-B-16, pretrained: opnai}": "Did you mean openai?",
    "backbone=ViT-B-16": "backbone.pretrained: ViT-B-16 needs weights",
    "backbone=local-dir:/no/such/folder": "backbone.model: /no/such/folder has no usable",
    "methods=[{name: clap, params: {mc_sample: 3}}]": "params.mc_sample: unknown key. Did you mean mc_samples?",
    "methods=[{name: clap, params: {lr: -1}}]": "methods[0].params.lr: -1 is not allowed. It should be greater than 0.",
    "methods=[{name: clap, params: {lr: '0,001'}}]": "params.lr: '0,001' is not allowed",
    "methods=[{name: clap, params: {epochs: true}}]": "params.epochs: true is not a number",
    "methods=[{name: clap, params: {memory: 5}}]": "5 exemplars are too few for 10 classes",
    "methods=[{name: clap, search: {epochs: {low: 0, high: 3}}}]": "methods[0].search.epochs: 0.0 is not allowed",
    "methods=[{name: clap, search: {epochs: {low: 1.5, high: 3}}}]": "methods[0].search.epochs: 1.5 is not allowed",
    "methods=[{name: clap, search: {lr: {low: 2, high: 1}}}]": "methods[0].search.lr: low (2) is above high (1)",
    "methods=[{name: clap, search: {lr: }}]": "methods[0].search.lr: give `low` and `high`, or `choices`",
    "methods=[{name: clap, search: {kl_weight: {low: 0, high: 1, log: true}}}]": "needs `low` above 0",
    "methods=[{name: clap, search: {noise: {low: 0, high: 1}}}]": "Give `choices`",
    "methods=[{name: clap, params: {lr: 1}, search: {lr: [1, 2]}}]": "search.lr: this setting is also under `params`",
    "methods=[{name: clap, grid: {noise: [latent, logit]}}]": "methods[0].grid.noise: 'logit' is not allowed",
    "methods=[ncm, ncm]": "methods[1]: the table already has ncm, from methods[0]. Give each its own `label`.",
    "methods=[]": "methods: [] is not allowed",
    "datasets.0.tasks=11": "datasets[0].tasks: 10 classes are too few for 11 tasks. Use at most 10.",
    "datasets.0.tasks=7": "Use 5 tasks (of 2 classes) or 10 (of 1).",
    "datasets.0.templates=[a photo]": "has no place for the class name",
    "datasets=[{name: mine, root: /no/such/folder, format: folder, tasks: 2}]": "datasets[0].root: there is no folder",
    "seeds=[1, 1]": "seeds: seed 1 is listed 2 times",
    "name=../up": "cannot name a sweep's folder",
    "name=store": "cannot name a sweep's folder",
    "output=ftp://host/x": "output: ftp:// is not supported",
    "output=/tmp/ray/session/runtime_resources/working_dir_files/pkg/out": "Ray's temporary copy",
    "resources={executor: trial, workers: 2}": "resources: the `trial` executor has one worker",
    "resources={gpus: 0.5, workers: 2}": "cannot share a GPU",
    "resources.gpus=many": "resources.gpus: 'many' is not allowed. It should be a valid number",
    "search.reuse_from=digts": "search.reuse_from: this sweep has no such dataset. Did you mean digits?",
    "plugins=/no/such.py": "plugins[0]: cannot read /no/such.py",
    "methods.7.label=x": "the list has 1 items",
    "seeds": "an override is written key.path=value",
}


@pytest.mark.parametrize("override", MISTAKES)
def test_a_mistake_is_explained_and_stores_nothing(override, tmp_path):
    result = raycl("sweep", file := write_sweep(tmp_path), override)
    assert result.exit_code == 2
    assert result.stderr.startswith(f"{file}: ")
    assert MISTAKES[override] in result.stderr
    assert not (tmp_path / "out").exists()


BOMB = "a: &a [1, 1, 1, 1, 1, 1, 1, 1]\n" + "".join(
    f"{new}: &{new} [{', '.join([f'*{old}'] * 8)}]\n" for old, new in zip("abcdefghi", "bcdefghij", strict=True)
)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN + "seeds: [1]\n", "seeds: line 16 gives this key again"),
        ("a: {<<: {b: 1}, c: 1, c: 2}", "c: line 1 gives this key again"),
        (CLEAN + "Seeds: [1]\n", "seeds: this key is given twice"),
        (CLEAN.replace("    tasks", "\ttasks"), "line 5 is not valid YAML"),
        (CLEAN.encode("cp1252"), "Save it as UTF-8"),
        ("", "a sweep file is a mapping"),
        ("datasets: {name: digits, tasks: 2}", "methods: this key is required"),
        ("a: " + "[" * 5000 + "]" * 5000, "nest more than 20 deep"),
        ("a: &a [*a]", "nest more than 20 deep"),
        (BOMB, "aliases expand"),
        ("#" * 1_000_001, "at most 1,000,000 bytes"),
        ("a: !!python/object/apply:os.getcwd []", "not valid YAML"),
    ],
    ids=range(12),
)
def test_a_file_that_cannot_be_read_says_why(content, cause, tmp_path):
    (file := tmp_path / "a.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    result = raycl("sweep", file)
    assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr


def test_too_many_runs_are_refused(tmp_path):
    file = write_sweep(tmp_path, methods=[{"name": "lda", "search": "default"}], search={"trials": 10**6})
    assert "the limit is 100,000" in raycl("sweep", file).stderr


@pytest.fixture
def features(tmp_path):
    def write(width):
        for part in ("train", "test"):
            np.savez(
                tmp_path / f"{part}.npz",
                features=np.random.RandomState(len(part)).randn(8, width),
                labels=np.arange(8) % 2,
            )
        (tmp_path / "classes.txt").write_text("cat\ndog\n")
        return [{"name": "pets", "root": str(tmp_path), "format": "features", "tasks": 2}]

    return write


def test_features_refuse_image_methods_and_other_widths(tmp_path, features):
    result = raycl("sweep", write_sweep(tmp_path, datasets=features(64), methods=["tsa_mop"]))
    assert "methods[0]: tsa_mop runs the image tower, and pets holds only features" in result.stderr
    assert "width 32" in raycl("sweep", write_sweep(tmp_path, datasets=features(32))).stderr


def test_features_are_never_augmented(tmp_path, features):
    [row] = plan_of(
        tmp_path, datasets=features(64), methods=[{"name": "clap", "params": {"augment": "crop"}}]
    ).experiments
    assert row.settings({}).augment == "none"


def test_a_grid_makes_a_row_for_each_combination(tmp_path):
    entry = {"name": "tsa_mop", "label": "Ours", "grid": {"selection": ["entropy", "max"], "projectors": [1, 3]}}
    rows = plan_of(tmp_path, methods=[entry], datasets=[DIGITS | {"tasks": [2, 5]}]).experiments
    assert rows[1].title == "Ours (selection=entropy, projectors=3) · digits · 2 tasks"
    runs = [row.run({}, 0, "test") for row in rows]
    assert (len({run.key for run in runs}), len({run.stage.key for run in runs})) == (8, 2)


def test_varying_m_switches_off_the_shortcuts_that_hide_it(tmp_path):
    searched = {"name": "clap", "search": {"mc_samples": [1, 20]}}
    rows = plan_of(
        tmp_path,
        methods=["clap", searched | {"label": "M"}, searched | {"label": "own", "params": {"noise": "logits"}}],
    ).experiments
    settings = [row.settings(row.defaults) for row in rows]
    assert [(own.noise, own.inference) for own in settings] == [
        ("logits", "mean"),
        ("latent", "sampled"),
        ("logits", "sampled"),
    ]


@pytest.mark.parametrize("arguments", [["--help"], ["sweep", "FILE", "sedes=1"]])
def test_help_and_typos_import_neither_torch_nor_ray(arguments, tmp_path):
    arguments = [str(write_sweep(tmp_path)) if word == "FILE" else word for word in arguments]
    command = [sys.executable, "-X", "importtime", "-m", "raycl", *arguments]
    imported = set(re.findall(r"\| +(\w+)", subprocess.run(command, capture_output=True, text=True).stderr))
    assert "typer" in imported
    assert not imported & {"torch", "ray", "mlflow"}


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("https://ann:hunter2@host:5000/x", "https://host:5000/x"),
        ("postgresql://ann:p@ss/w@db/mlflow", "postgresql://db/mlflow"),
        ("s3://KEY:SE/CRET@bucket/a?endpoint_override=host", "s3://bucket/a?endpoint_override=host"),
        ("https://token@host/", "https://host/"),
        ("postgresql://db/mlflow?user=ann&password=hunter2", "postgresql://db/mlflow?user=ann&password=***"),
        ("sqlite:////home/ann@lab/mlflow.db", "sqlite:////home/ann@lab/mlflow.db"),
    ],
)
def test_credentials_are_cut_from_addresses(address, shown):
    assert redact(f"at {address} now") == f"at {shown} now"


def test_only_a_whole_benchmark_is_compared_with_published_figures(tmp_path):
    partial = miniature("cifar100", tmp_path) | {"tasks": 10}
    rows = plan_of(tmp_path, datasets=[{"name": "digits", "tasks": 2}, DIGITS, partial]).experiments
    assert [row.column.whole for row in rows] == [True, False, False]


def test_weights_that_cannot_be_downloaded_are_explained_before_ray_starts(tmp_path, monkeypatch):
    def offline(source):
        raise FileNotFoundError("no route to the hub")

    monkeypatch.setattr("open_clip.download_pretrained", offline)
    result = raycl("sweep", write_sweep(tmp_path, backbone={"model": "ViT-B-32", "pretrained": "laion2b_e16"}))
    assert result.exit_code == 2
    assert "(no route to the hub). Point this key at a local copy: local-dir:FOLDER" in result.stderr


def test_the_limit_on_runs_holds_for_the_sum_of_the_entries(tmp_path):
    grid = {name: list(range(1, 47)) for name in ("epochs", "batch_size", "mc_samples")}
    with pytest.raises(InputError, match="19,467,200 runs"):
        plan_of(tmp_path, methods=[{"name": "clap", "label": str(index), "grid": grid} for index in range(200)])


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("methods=[{name: lda, search: {shrinkage: {low: 0.1, high: 1, step: 1e-30}}}]", "too fine"),
        ("search.early_stop=!!bool x", "'x' is no bool"),
        ("seeds=[!!float x]", "'x' is no float"),
        ("name=" + "字" * 100, "over 255 bytes"),
        ("plugins=~nobody9/x.py", "~nobody9/x.py"),
        ("backbone=local-dir:~nobody9/x", "has no usable"),
    ],
)
def test_odd_values_get_a_message(tmp_path, override, message):
    result = raycl("run", write_sweep(tmp_path), override)
    assert result.exit_code == 2
    assert message in " ".join(result.output.split())


def test_prompts_that_are_cut_short_are_noted_and_refused_once_they_are_equal(tmp_path, caplog):
    def cautions(template):
        plan = plan_of(tmp_path, methods=["zero_shot", "ncm"], datasets=[DIGITS | {"templates": [template]}])
        return [[text for text in own if "cut short" in text] for own in plan.cautions.values()]

    assert cautions("a " * 74 + "{}") == [[], []]  # with the start and the end, exactly 77 tokens
    with pytest.raises(InputError, match=r"zero_shot reads the classes' prompts, but .* the same within the 77 tokens"):
        cautions("a " * 75 + "{}")
    [[early_name], []] = cautions("{}" + " a" * 75)
    assert "77 tokens" in early_name
    assert caplog.text.count(early_name) == 1


def test_a_setting_that_keys_leave_out_may_be_given_its_default():
    class Settings(MethodSettings):
        decay: float = Field(0.5, exclude_if=lambda decay: decay == 0.5)

    assert [setting_value(Settings, "decay", value) for value in ("0.5", 1)] == [0.5, 1]
