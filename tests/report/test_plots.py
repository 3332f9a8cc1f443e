import io

import matplotlib
import pytest
from PIL import Image

from raycl.report.plots.draw import DRAW, render
from raycl.report.plots.figures import KINDS, list_plots
from raycl.report.plots.search import importances
from raycl.report.plots.squares import pooled_bins, pooled_confusion
from raycl.report.plots.style import look
from tests.report.synthetic import steady


def axes_of(results, kind):
    return DRAW[kind](next(plot for plot in list_plots(results) if plot.kind == kind)).axes


def test_every_kind_of_plot_is_drawn_whatever_the_labels_and_the_users_style(store):
    def metrics(seed, step):
        return {"latency_ms": 3.0 * step, "added_parameters": 1e6, "gpu_hours": 0.1}

    def details(seed, step):
        gap = {"accuracy": [50, 60, 70][: 2 + seed], "loss": [3, 2, 1][: 2 + seed]}
        last = {"class_confusion": [[0, 0, 3], [1, 0, 1]], "class_distances": [[0, 1], [1, 0]]}
        every = {"updates": gap, "anytime": [[100 * step, 60 + seed]]}
        return every | ({"stability_gap": gap, "task_accuracy": [None, 50], **last} if step == 2 else {})

    def varied(value, tasks):
        return {"entry": label, "grid": {"n": value}, "tasks": tasks, "dataset_grid": {"tasks": tasks}}

    label = r"_$\notacommand{$"
    rows = [
        store.row(label, metrics, details, losses=lambda *_: [(1, label, 2.0), (1, "lr", 0.1)], **varied(1, 2)),
        store.row("partial", stored={1: 1}, **varied(2, 2)),
        store.row("no", stored={0: 0, 1: 0}),
        store.row(label, **varied(1, 3)),
    ]
    results = store.results(*rows, studies=[store.study(label, trials=4)], report={"plots": ["latency_ms"]})
    plots = [next(plot for plot in list_plots(results) if plot.kind == kind) for kind in KINDS]
    with matplotlib.rc_context({"text.usetex": True}):
        for images in map(render, plots):
            assert min(Image.open(io.BytesIO(images["png"])).size) > 300
            assert images["pdf"].startswith(b"%PDF") and b"/Type3" not in images["pdf"]
    assert [text.get_text() for text in DRAW["curves"](plots[0]).legends[0].texts] == ["partial ‡", label]


def test_a_curve_is_the_mean_of_finished_seeds_in_a_band_of_one_deviation(store):
    row = store.row("a", steady([90, 70], [80, 40], [70, 10], [0, 0]), seeds=range(4), stored={3: 1})
    [axes] = axes_of(store.results(row), "curves")
    assert axes.lines[0].get_xydata().tolist() == [[1, 80], [2, 40]]
    assert set(map(tuple, axes.collections[0].get_paths()[0].vertices)) == {(1, 70), (1, 90), (2, 10), (2, 70)}


def test_the_matrix_has_steps_down_and_tasks_across(store):
    row = store.row("a", details=lambda seed, step: {"task_accuracy": [[90 + 2 * seed], [30, 60]][step - 1]})
    axes = axes_of(store.results(row), "matrix")[0]
    assert axes.collections[0].get_array().tolist() == [[91, None], [30, 60]]
    assert axes.yaxis_inverted()


def test_reliability_weighs_each_seed_by_its_images_in_the_bin(store):
    bins = [
        {"count": [0, 1], "confidence": [0, 60], "accuracy": [0, 100]},
        {"count": [2, 3], "confidence": [20, 80], "accuracy": [50, 0]},
    ]
    [cell] = store.results(store.row("a", details=lambda seed, step: {"reliability": bins[seed]})).cells
    assert [values.tolist() for values in pooled_bins(cell)] == [[2, 4], [20, 75], [50, 25]]


def test_a_grid_is_a_line_for_each_value_of_its_other_setting_with_plain_rows_level(store):
    def row(lr, mode, last):
        label, grid = f"m (lr={lr}, mode={mode})", {"lr": lr, "mode": mode}
        return store.row(label, steady([0, last]), seeds=[0], entry="m", grid=grid)

    rows = [row(0.1, "a", 30), row(0.001, "a", 10), row(0.01, "a", 20), row(0.1, "b", 60), row(0.01, "b", 50)]
    report = {"published": {"source": "S", "figures": {"m (lr=1e-2, mode=b)": 55}}}
    results = store.results(*rows, store.row("plain", steady([0, 44]), seeds=[0]), report=report)
    assert [plot.about for plot in list_plots(results) if plot.kind == "grid"] == ["lr"]
    axes = axes_of(results, "grid")[0]
    assert [line.get_xydata().tolist() for line in axes.lines] == [
        [[0.001, 10], [0.01, 20], [0.1, 30]],
        [[0.01, 50], [0.1, 60]],
        [[0.01, 55]],
        [[0, 44], [1, 44]],
    ]


def test_each_listed_dataset_key_has_a_plot_for_each_value_of_the_others(store):
    def row(memory, tasks):
        keys = {"dataset": f"d (memory={memory})", "dataset_entry": "d", "tasks": tasks, "seeds": [0]}
        point = {"memory": memory, "tasks": tasks}
        return store.row("a", lambda *_: {"accuracy": memory / 100 + tasks}, dataset_grid=point, **keys)

    results = store.results(*(row(memory, tasks) for memory in (2000, 500) for tasks in (2, 3)))
    plots = {plot.name: plot for plot in list_plots(results) if plot.kind == "dataset"}
    assert len(plots) == 4
    axes = DRAW["dataset"](plots["plots/dataset-memory-d-tasks_3"]).axes[0]
    assert axes.lines[0].get_xydata().tolist() == [[500, 8], [2000, 23]]


def test_losses_are_the_mean_over_seeds_with_the_rate_apart(store):
    def losses(seed, step):
        return [(epoch, name, (seed + 10 * step) / epoch) for epoch in (1, 2) for name in ("kd", "lr")]

    terms, rates = axes_of(store.results(store.row("a", losses=losses)), "losses")
    for [line] in (terms.lines, rates.lines):
        assert line.get_ydata()[[0, 1, 3, 4]].tolist() == [10.5, 5.25, 20.5, 10.25]
        assert line.get_xdata()[[0, 1, 3, 4]].astype(int).tolist() == [1, 1, 2, 2]


def test_updates_have_a_band_of_one_standard_error(store):
    row = store.row("a", details=lambda seed, step: {"updates": {"loss": [4 * seed]}}, tasks=1)
    [axes] = axes_of(store.results(row), "updates")
    assert axes.lines[0].get_ydata()[0] == 2
    assert set(axes.collections[0].get_paths()[0].vertices[:, 1].round(9)) == {0, 4}


def test_class_confusion_matches_the_seeds_classes_by_name(store):
    row = store.row("a", details=lambda *_: {"class_confusion": [[0, 0, 3], [0, 1, 1], [1, 1, 4]]}, sizes=[1, 1])
    [cell] = store.results(row).cells
    cell.runs[1].description.classes.reverse()
    assert pooled_confusion(cell).tolist() == [[87.5, 12.5], [12.5, 87.5]]


def test_a_cost_of_zero_has_its_own_tick_on_a_logarithmic_axis(store):
    rows = [store.row(str(count), lambda *_, count=count: {"added_parameters": count}) for count in (0, 1e3, 1e7)]
    axes = axes_of(store.results(*rows), "cost")[1]
    ticks = {label.get_text(): label.get_position()[0] for label in axes.get_xticklabels()}
    assert [line.get_xdata()[0] for line in axes.lines[1::2]] == [ticks["0"], ticks["1k"], ticks["10M"]]
    assert 0 < ticks["0"] < ticks["1k"]


def test_importance_goes_to_the_setting_that_decides_the_value(store):
    shares = importances(store.study("a", trials=30))
    assert shares["lr"] > 0.8
    assert sum(shares.values()) == pytest.approx(1)


def test_many_methods_differ_in_more_than_colour():
    labels = [str(number) for number in range(63)]
    assert len({(own["color"], own["marker"]) for own in (look(label, labels) for label in labels)}) == 63


def test_plot_names_are_safe_and_distinct(store):
    results = store.results(*(store.row("a", dataset=name, tasks=1) for name in ("../A b", "a/B", "字")))
    names = [plot.name for plot in list_plots(results) if plot.kind == "curves"]
    assert names == ["curves", "plots/curves-a_b-1", "plots/curves-a_b-1-2", "plots/curves-1"]
