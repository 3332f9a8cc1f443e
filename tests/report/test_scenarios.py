import numpy as np
import pandas as pd
import pytest

from raycl.report.results.merge import merge
from raycl.report.tables.contents import all_tables
from tests.report.reading import table_of, texts
from tests.support import DOMAINS, raycl, write_sweep

DIGITS = {"name": "digits", "train_per_class": 8, "test_per_class": 8}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The CSV files of one real sweep with every scenario, by name."""
    root = tmp_path_factory.mktemp("scenarios")
    datasets = [
        {**DIGITS, "label": "plain", "tasks": 3},
        {**DIGITS, "label": "mtil", "tasks": 3, "scenario": "task"},
        {**DIGITS, "label": "xtail", "tasks": 3, "scenario": "open"},
        {**DIGITS, "label": "few", "base": 4, "increment": 3, "shots": 2},
        DOMAINS,
    ]
    figures = {"zero_shot": {"avg": 1, "by_task": [2, 3, 4]}, "ZSCL": {"transfer": 68.1, "last": 83.6}}
    report = {"published": {"source": "Paper", "dataset": "mtil", "figures": figures}}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("raycl.report.plots.draw.render", lambda plot: {})
        done = raycl("run", write_sweep(root, datasets=datasets, methods=["zero_shot"], report=report))
    assert done.exit_code == 0, done.output
    folder = root / "out/test"
    return {str(file.relative_to(folder).with_suffix("")): pd.read_csv(file) for file in folder.rglob("*.csv")}


def matrix_of(files, dataset):
    own = files["matrix"].query("dataset == @dataset")
    return own.pivot(index="step", columns="task", values="accuracy").to_numpy()


@pytest.mark.parametrize("dataset", ["mtil", "xtail"])
def test_transfer_avg_and_last_are_those_of_the_whole_matrix(files, dataset):
    matrix = matrix_of(files, dataset)
    by_task = {"Transfer": [np.nan, matrix[0, 1], matrix[:2, 2].mean()], "Avg": matrix.mean(0), "Last": matrix[-1]}
    [summary] = files["summary"].query("dataset == @dataset").to_dict("records")
    table = files["tables/by_task"].query("Method == 'zero_shot'").dropna(subset=f"{dataset}, 3 tasks: Average")
    for name, expected in by_task.items():
        row = table.set_index("Figure").loc[name]
        assert [row[f"{dataset}, 3 tasks: Task {task}"] for task in (1, 2, 3)] == pytest.approx(expected, nan_ok=True)
        assert row[f"{dataset}, 3 tasks: Average"] == pytest.approx(np.nanmean(expected))
        assert summary[f"{name.lower()}_mean"] == pytest.approx(np.nanmean(expected))


def test_published_rows_stand_in_the_blocks_that_they_have_figures_for(files):
    quoted = files["tables/by_task"].loc[lambda frame: frame["Method"].str.endswith("(published)")]
    columns = ["Method", "Figure", "mtil, 3 tasks: Average", "mtil, 3 tasks: Task 2"]
    assert quoted[columns].fillna(0).to_numpy().tolist() == [
        ["ZSCL (published)", "Transfer", 68.1, 0],
        ["zero_shot (published)", "Avg", 1, 0],
        ["zero_shot (published)", "Last", 0, 3],
        ["ZSCL (published)", "Last", 83.6, 0],
    ]


def test_the_matrix_of_other_scenarios_has_only_tasks_that_are_learned(files):
    for dataset in set(files["matrix"]["dataset"]) - {"mtil", "xtail"}:
        assert np.array_equal(np.isnan(matrix_of(files, dataset)), np.triu(np.ones((3, 3)), 1))


def test_the_few_shot_table_has_each_step_and_the_drop(files):
    curve = files["results"].query("dataset == 'few'")["accuracy"].tolist()
    row = files["tables/by_step"].rename(columns=lambda name: name.removeprefix("few, B4 Inc3, 2-shot: ")).iloc[0]
    assert row[["1", "2", "3", "Avg", "PD"]].tolist() == pytest.approx([*curve, np.mean(curve), curve[0] - curve[-1]])
    assert row["Harmonic"] == pytest.approx(2 * row["Base"] * row["New"] / (row["Base"] + row["New"]))


def test_the_domain_table_has_each_domain_by_name_and_tells_twins_apart(files):
    last = files["matrix"].query("step == 3").dropna(subset="task_name")
    row = files["tables/by_domain"].rename(columns=lambda name: name.rpartition(": ")[2]).iloc[0]
    assert len(last) == 3
    assert (
        row[[f"{name} ({task})" for task, name in enumerate(last["task_name"], 1)]].tolist()
        == last["accuracy"].tolist()
    )
    assert row["Domain mean"] == pytest.approx(last["accuracy"].mean())


def test_no_table_mixes_scenarios(files):
    accuracy = files["tables/accuracy"]
    assert accuracy["Scenario"].nunique(dropna=False) == len(accuracy) == 5
    assert accuracy.filter(like=": Avg").notna().sum(axis="columns").tolist() == [1] * 5
    assert files["summary"]["scenario"].tolist() == ["class", "task", "open", "class", "domain"]


def test_a_method_that_cannot_name_future_classes_has_no_overall_transfer_or_avg(store):
    row = store.row("a", lambda *_: {"matrix_last": 70.0}, scenario="task", seeds=[0])
    results = store.results(row)
    assert [heading.name for heading in table_of(results, "accuracy").header if heading.group] == ["Last"]
    assert [[entry.text for entry in row[1:]] for row in table_of(results, "by_task").rows] == [
        ["Transfer", "–", "–", "–"],
        ["Avg", "–", "75.00", "–"],
        ["Last", "70.00", "70.00", "70.00"],
    ]


def test_domains_with_one_shared_test_set_have_no_columns(store):
    row = store.row("a", details=lambda seed, step: {"task_accuracy": [None] * step}, scenario="domain", seeds=[0])
    table = table_of(store.results(row), "by_domain")
    assert ([heading.name for heading in table.header], texts(table, "Last")) == (
        ["Method", "Avg", "Last"],
        {"a": "70.00"},
    )


def test_merged_sweeps_of_two_scenarios_stay_apart(store):
    sweeps = [store.results(store.row("a", scenario=name), name=name) for name in ("class", "domain")]
    assert [table.kind for table in all_tables(merge(sweeps), None)["accuracy"]] == ["", "domain-incremental"]
