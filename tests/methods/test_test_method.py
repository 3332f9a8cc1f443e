"""`raycl test-method`: the examples pass it, and each kind of mistake is named."""

import ast

import pytest

from raycl.contract import checks
from raycl.contract.candidate import Bench, Candidate
from tests.methods.contract import EXAMPLES
from tests.support import raycl

BASE = """
import torch
import torch.nn.functional as F
import raycl

class Base(raycl.Method):
    def setup(self):
        self.head = torch.nn.Linear(self.backbone.width, self.planned_classes)

    def logits(self, batch):
        return self.head(batch.features)[:, : len(self.concepts)]

    def loss(self, batch):
        return F.cross_entropy(self.logits(batch), batch.labels)

    def learn(self, task):
        task.fit(task.train, self.loss, torch.optim.Adam(self.parameters(), 0.03), epochs=3, batch_size=15)

    def predictor(self):
        return self.logits

class Mine(Base, name="mine"):
"""
COUNTS = """
    seen = 0
    def loss(self, batch):
        self.seen += 1
        return super().loss(batch) * (self.seen % 5 > 0)
"""
MISTAKES = {
    "learns only the first task": (
        "    def learn(self, task):\n        task.index or super().learn(task)",
        checks.learns_every_task,
        "[Tt]ask 2",
    ),
    "counts in a plain attribute": (COUNTS, checks.keeps_its_state_in_tensors, r"changes self\.seen,"),
    "resumes differently": (
        "    def grow(self):\n        self.head.weight.data *= 1 + 0.1 * hasattr(self, 'predicted')\n"
        "    def predictor(self):\n        self.predicted = True\n        return self.logits",
        checks.resumes_to_the_same_result,
        "After task 2 .* head.weight",
    ),
    "cannot predict before it learns": (
        "    def grow(self):\n        self.register_buffer('ready', torch.tensor(0.0))\n"
        "    def learn(self, task):\n        self.ready += 1\n        super().learn(task)\n"
        "    def predictor(self):\n        assert self.ready\n        return self.logits",
        checks.learns_every_task,
        "raises AssertionError.*predicts_while_learning",
    ),
    "centres the test batch": (
        "    def predictor(self):\n        return lambda b: self.logits(b) - self.logits(b).mean(0)",
        checks.predicts_from_one_image_alone,
        "other images",
    ),
    "peeks where it can": (
        "    def predictor(self):\n"
        "        return lambda b: self.logits(b) + (0 if b.pool.label_N is None else F.one_hot(b.labels, 10))",
        checks.reads_no_test_labels,
        "labels",
    ),
    "reads text undeclared": (
        "    def grow(self):\n        self.text_features()",
        checks.declares_whether_it_reads_text,
        r"Needs\(text=True\)",
    ),
    "declares text unread": (
        "    needs = classmethod(lambda cls, settings: raycl.Needs(text=True))",
        checks.declares_whether_it_reads_text,
        "reads no text",
    ),
    "ignores old classes": (
        "    scenarios = ('class', 'domain')\n    def learn(self, task):\n        task.classes and super().learn(task)",
        checks.learns_a_new_domain,
        "only old classes",
    ),
    "sums its loss": (
        "    def loss(self, batch):\n        return super().loss(batch) * len(batch)",
        checks.learns_the_same_in_micro_batches,
        "another result",
    ),
    "searches nothing": ("    space = {'rate': {'low': 1, 'high': 2}}", checks.has_a_valid_search_space, "rate"),
}


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return Bench(tmp_path_factory.mktemp("bench"))


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_named(mistake, bench, tmp_path):
    body, check, message = MISTAKES[mistake]
    (file := tmp_path / "mine.py").write_text(BASE + body)
    with pytest.raises((checks.Broken, checks.Limited), match=message):
        check(Candidate(bench, "mine", plugins=[file]))


@pytest.mark.parametrize("name", ["derpp", "lora_distil"])
def test_an_example_is_short_uses_only_public_names_and_passes(name):
    source = (EXAMPLES / f"{name}.py").read_text(encoding="utf-8")
    imports = [
        ast.unparse(node) for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    assert (len(source.splitlines()) < 80, [line for line in imports if "raycl" in line]) == (True, ["import raycl"])
    result = raycl("test-method", EXAMPLES / f"{name}.py")
    assert (result.exit_code, "  note" in result.stdout) == (0, False), result.stdout


def test_state_outside_tensors_is_the_one_failure(tmp_path):
    (file := tmp_path / "mine.py").write_text(BASE + COUNTS)
    failed = [line for line in raycl("test-method", file).stdout.splitlines() if "FAILED" in line]
    assert failed == ["  FAILED  keeps its state in tensors"]


def test_an_error_shows_the_plugins_own_lines(tmp_path):
    body = "    def predictor(self):\n        return lambda batch: F.one_hot(batch.labels, 10).float()"
    (file := tmp_path / "mine.py").write_text(BASE + body)
    result = raycl("test-method", file)
    assert result.exit_code == 1
    assert f'"{file}", line 24' in result.stdout
    assert "hidden from it" in result.stdout
    assert "evaluate.py" not in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["lr"], "NAME=VALUE"),
        (["rnak=2"], "Did you mean rank"),
        (["rank=0"], "rank"),
        (["--method", "x"], "lora_distil"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    result = raycl("test-method", EXAMPLES / "lora_distil.py", *arguments)
    assert (result.exit_code, message in result.stderr) == (2, True)
