"""A co-author continues a pack on another machine, where nothing lies at the author's paths."""

import shutil
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import yaml
from PIL import Image

from raycl import read_results
from raycl.backbone.demo import demo_folder
from raycl.plan.file import read_sweep
from raycl.run import loop
from tests.export.support import contents
from tests.support import raycl, write_sweep

PLUGIN = """
import torch
from scales import scaled

import raycl


class Means(raycl.Method, name="means"):
    class Settings(raycl.MethodSettings):
        scale: float = 1.0

    def setup(self):
        self.register_buffer("means_CD", torch.zeros(4, self.backbone.width))

    def learn(self, task):
        for label in task.classes:
            self.means_CD[label] = task.train.features[task.train.labels == label].mean(0)

    def predictor(self):
        means_CD = self.means_CD[: sum(map(len, self.tasks))]
        return lambda batch: scaled(-torch.cdist(batch.features, means_CD), self.settings.scale)
"""
FIGURES = ["label", "seed", "step", "accuracy", "ece", "train_seconds"]


@pytest.fixture(scope="module", autouse=True)
def no_plots():
    with mock.patch("raycl.report.write.list_plots", return_value=[]):
        yield


@pytest.fixture(scope="module")
def sent(tmp_path_factory, no_plots):
    """A folder with the author's pack, and with copies of their images and weights under other names."""
    author, post = tmp_path_factory.mktemp("private_home"), tmp_path_factory.mktemp("post")
    generator = np.random.default_rng(0)
    for index in range(40):
        (folder := author / "photos" / ["cat", "dog", "fox", "owl"][index % 4]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(generator.integers(0, 60 * (index % 4 + 1), (8, 8), np.uint8)).save(folder / f"{index}.png")
    shutil.copytree(demo_folder(), author / "tiny")
    (author / "means.py").write_text(PLUGIN)
    (author / "scales.py").write_text("def scaled(logits, scale):\n    return scale * logits\n")
    file = write_sweep(
        author,
        backbone=f"local-dir:{author / 'tiny'}",
        datasets=[{"name": "pets", "root": str(author / "photos"), "tasks": 2}],
        plugins=[str(author / "means.py")],
        methods=[{"name": "means", "label": "2", "search": {"scale": {"low": 0.5, "high": 2}}}, "zero_shot"],
        search={"trials": 2},
        tracking="http://private_home.invalid",
        predictions=True,
    )
    assert raycl("run", file).exit_code == 0
    (author / "scales.py").write_text("edited after the sweep")
    assert "source of plugins/means/means.py" in raycl("pack", author / "out/test", post / "pack").stdout
    shutil.move(author / "photos", post / "images")
    shutil.move(author / "tiny", post / "weights")
    shutil.rmtree(author)
    return post


@pytest.fixture
def pack(sent, tmp_path):
    return shutil.copytree(sent / "pack", tmp_path / "received")


def test_a_pack_names_no_path_or_server_of_its_author(sent):
    private = (b"private_home", str(sent).encode())
    assert [path for path, data in contents(sent / "pack").items() if any(text in data for text in private)] == []


def test_a_coauthor_adds_a_row_to_the_same_table_and_redoes_no_run(sent, pack, tmp_path):
    file = pack / "sweep.yaml"
    assert "#   inputs/tiny\n#   inputs/photos\n" in file.read_text()
    (pack / "inputs").mkdir()
    (pack / "inputs/tiny").symlink_to(sent / "weights")
    (pack / "inputs/photos").symlink_to(sent / "images")
    keys = yaml.safe_load(file.read_text())
    file.write_text(yaml.safe_dump(keys | {"methods": [*keys["methods"], "ncm"]}))
    with mock.patch.object(loop, "commit_step", wraps=loop.commit_step) as commit:
        assert raycl("run", file).exit_code == 0
    assert {call.args[0].method_name for call in commit.call_args_list} == {"ncm"}

    theirs, ours = pd.read_csv(pack / "results.csv", dtype={"label": str}), read_results(pack / "test")
    pd.testing.assert_frame_equal(ours.steps[ours.steps.label != "ncm"][FIGURES], theirs[FIGURES], check_dtype=False)
    assert (ours.finished, list(ours.summary.label), set(ours.summary.backbone)) == (
        True,
        ["2", "zero_shot", "ncm"],
        {"tiny"},
    )
    assert "Nothing to remove" in raycl("clean", pack, "--yes").stdout
    assert "results of 5 runs" in raycl("pack", pack / "test", tmp_path / "back").stdout
    assert read_sweep(tmp_path / "back/sweep.yaml").datasets[0].root == tmp_path / "back/inputs/photos"


def test_a_coauthors_own_sweep_joins_the_packs_table_under_another_name_for_the_weights(sent, pack, tmp_path):
    data = {"name": "pets", "root": str(sent / "images"), "tasks": 2}
    assert raycl("run", write_sweep(tmp_path, backbone=f"local-dir:{sent / 'weights'}", datasets=[data])).exit_code == 0
    assert raycl("report", pack, tmp_path / "out/test", "--to", tmp_path / "both").exit_code == 0
    summary = pd.read_csv(tmp_path / "both/summary.csv")
    assert summary[["label", "backbone", "dataset"]].to_numpy().tolist() == [
        [label, "tiny", "pets"] for label in ("2", "zero_shot", "ncm")
    ]
