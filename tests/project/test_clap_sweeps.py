"""What the two papers' sweep files promise beyond running."""

from itertools import pairwise

import pytest

from raycl.plan.file import SHIPPED, read_sweep
from raycl.plan.plan import make_plan
from tests.on_ray.harness import ROOT
from tests.shipped import SWEEPS

OF_THE_PAPERS = [name for name in SWEEPS if name.startswith(("clap", "tsa_mop"))]


def test_each_row_of_the_ablation_adds_one_part_and_the_last_is_clap(tmp_path):
    small = [f"output={tmp_path}", "backbone=demo-digits", "datasets=[{name: digits, tasks: 5}]"]
    experiments = make_plan(read_sweep(SHIPPED / "clap/ablation.yaml", small)).experiments
    settings = [experiment.settings({}).model_dump() for experiment in experiments]
    added = [[key for key in after if after[key] != before[key]] for before, after in pairwise(settings)]
    assert added == [["vga_layers"], ["consolidation_epochs"], ["task_heads"], ["language_init"], ["kd_weight"]]
    assert not experiments[-1].variant.params


@pytest.mark.parametrize("name", OF_THE_PAPERS)
def test_a_papers_sweep_has_a_title_is_in_the_docs_and_draws_an_order_for_each_seed(name):
    file = read_sweep(SHIPPED / name)
    assert file.report.title
    assert f"`{name}`" in (ROOT / "docs/papers.md").read_text(encoding="utf-8")
    if len(file.seeds) > 1 and "released_command" not in name:
        assert {dataset.order_seed for dataset in file.datasets if dataset.name != "vtab"} == {"per_seed"}


def test_a_row_has_the_same_settings_in_every_sweep_that_shares_its_runs():
    def rows(name):
        return {entry.label: entry for entry in read_sweep(SHIPPED / f"tsa_mop/{name}.yaml").methods if not entry.grid}

    datasets = {"parameters": "imagenet_r", "sensitivity": "imagenet_r", "sensitivity_cars196": "cars196"}
    for part, whole in datasets.items():
        assert rows(part).items() <= rows(f"main_{whole}").items()
