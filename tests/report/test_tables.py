import pytest
from scipy import stats

from raycl.cli.summary import parts_within
from raycl.report.results.frames import FRAMES
from raycl.report.results.significance import holm
from raycl.report.tables.contents import all_tables
from raycl.report.tables.headlines import best_methods
from raycl.report.tables.table import three_digits
from tests.report.reading import OPENAI, column, ranks, table_of, texts
from tests.report.synthetic import steady


def test_avg_and_last_are_those_of_summary_csv(store):
    results = store.results(store.row("a", steady([90, 70], [80, 40], [70, 10]), seeds=range(3)))
    table = table_of(results, "accuracy")
    assert (texts(table, "Avg"), texts(table, "Last")) == ({"a": "60.00 ± 20.00"}, {"a": "40.00 ± 30.00"})
    [summary] = FRAMES["summary"](results).itertuples()
    assert (summary.avg_mean, summary.avg_std, summary.last_mean, summary.last_std) == pytest.approx((60, 20, 40, 30))


def test_means_that_print_alike_share_a_rank_and_a_partial_row_has_none(store):
    lasts = {"best": 80.001, "as good": 80.004, "second": 70, "third": 60}
    rows = [store.row(label, steady([0, last], [0, last])) for label, last in lasts.items()]
    lucky = store.row("lucky", steady([0, 99], [0, 0]), stored={1: 1}, errors={1: "It diverged."})
    table = table_of(store.results(*rows, lucky), "accuracy")
    assert ranks(table, "Last") == {"best": 1, "as good": 1, "second": 2, "third": None, "lucky": None}
    assert (texts(table, "Last")["lucky"], texts(table, "Seeds")["lucky"]) == ("99.00 ‡", "1 of 2")
    assert "lucky on digits, 2 tasks (1 of 2 seeds, 1 failed)" in table.notes[-1]


def test_rows_without_a_finished_run_say_why(store):
    rows = [
        store.row("broken", stored={0: 1, 1: 0}, errors={0: "It diverged."}),
        store.row("begun", stored={0: 1, 1: 0}),
        store.row("waiting", stored={0: 0, 1: 0}),
    ]
    for state, word in {"running": "running", "stopped": "unfinished"}.items():
        table = table_of(store.results(*rows, state=state), "accuracy")
        assert texts(table, "Last") == {"broken": "failed", "begun": word, "waiting": "not run"}


def test_every_table_marks_the_published_protocol(store):
    proof = store.row("P", method="proof", protocol="published", protocol_note="reads its batch-mates", **OPENAI)
    tables = all_tables(store.results(store.row("plain", **OPENAI), proof), None)
    assert {"accuracy", "published", "baseline", "calibration", "cost", "fingerprints"} <= tables.keys()
    for [table] in tables.values():
        assert "P †" in [str(row[0]) for row in table.rows]
        assert "† P follows its published protocol: it reads its batch-mates." in table.notes


def test_each_backbone_has_a_table_and_each_split_its_columns(store):
    rows = [store.row("a"), store.row("a", tasks=3), store.row("b", tasks=3), store.row("a", backbone="other")]
    first, second = all_tables(store.results(*rows), None)["accuracy"]
    assert (first.backbone, second.backbone) == ("toy", "other")
    assert texts(first, "digits, 2 tasks: Last") == {"a": "70.50 ± 0.71", "b": "–"}
    assert texts(first, "digits, 3 tasks: Last") == {"a": "60.50 ± 0.71", "b": "60.50 ± 0.71"}
    assert texts(first, "Train (s)") == {"a": "10.0", "b": "–"}


def test_exemplars_and_search_budget(store):
    study = store.study("total")
    results = store.results(
        store.row("none"),
        store.row("total", exemplars=True, study=study.key, spec={"settings": {"memory": 500}}),
        store.row("each", exemplars=True, spec={"settings": {"memory": 500, "memory_per_class": 20}}),
        studies=[study],
    )
    table, search = table_of(results, "accuracy"), table_of(results, "search")
    assert texts(table, "Exemplars") == {"none": "0", "total": "500", "each": "20 a class"}
    assert texts(table, "Trials") == texts(search, "Budget") == {"none": "0", "total": "12", "each": "0"}
    assert [texts(search, name)["total"] for name in ("Complete", "Stopped", "Failed")] == ["10", "1", "1"]


def test_transfer_is_averaged_over_steps_and_then_over_tasks(store):
    future = {1: [10, 50], 2: [90], 3: []}
    named = store.row("named", details=lambda seed, step: {"future_accuracy": future[step]}, seeds=[0], tasks=3)
    table = table_of(store.results(named, store.row("nameless", seeds=[0], tasks=3)), "transfer")
    assert texts(table, "Transfer") == {"named": f"{(10 + (50 + 90) / 2) / 2:.2f}", "nameless": "–"}


def test_lower_is_better_for_errors_and_novelty_skips_the_last_step(store):
    def row(label, size):
        def metrics(seed, step):
            novelty = {"novelty_auroc": size * step, "novelty_fpr95": size} if step < 3 else {}
            return {"ece": size * step, "forgetting": size, **novelty}

        return store.row(label, metrics, seeds=[0], tasks=3)

    results = store.results(row("small", 10), row("large", 20))
    novelty, calibration = table_of(results, "novelty"), table_of(results, "calibration")
    assert texts(novelty, "AUROC") == {"small": "15.00", "large": "30.00"}
    assert (texts(calibration, "Avg ECE")["small"], texts(calibration, "Last ECE")["small"]) == ("20.00", "30.00")
    assert ranks(novelty, "AUROC") == {"small": 2, "large": 1}
    for table, name in [(novelty, "FPR95"), (calibration, "Last ECE"), (table_of(results, "forgetting"), "Forgetting")]:
        assert ranks(table, name) == {"small": 1, "large": 2}


def test_cost_sums_the_steps_and_averages_the_seeds(store):
    def metrics(seed, step):
        return {"train_seconds": 1000 * step + 200 * seed, "gpu_hours": 0.25, "added_parameters": 7000 * step}

    results = store.results(store.row("a", metrics))
    cost, accuracy = table_of(results, "cost"), table_of(results, "accuracy")
    assert [texts(cost, name)["a"] for name in ("Train (s)", "GPU-hours", "Added")] == ["3,200", "0.500", "14,000"]
    assert [texts(accuracy, name)["a"] for name in ("Train (s)", "GPU-hours")] == ["3,200", "0.500"]
    assert texts(cost, "Last") == texts(accuracy, "Last")
    assert cost.notes[-1].startswith("Runs of a were stored without their State")


def test_every_table_can_show_the_cost_of_the_columns_it_has(store):
    def row(seconds, extra, **keys):
        return store.row("Z", lambda *_: {"train_seconds": seconds, "gpu_hours": 0.5, **extra}, **keys)

    rows = [row(1, {"forgetting": 1}, method="zero_shot", **OPENAI), row(20, {}, backbone=OPENAI["backbone"])]
    results = store.results(*rows)
    tables = {name: table for name, [table] in all_tables(results, None, cost=True).items()}
    costs = {name: [[entry.text for entry in row[-2:]] for row in table.rows] for name, table in tables.items()}
    assert costs["accuracy"] == costs["calibration"] == [["50.0", "6.00"]]
    assert costs["forgetting"] == [["10.0", "5.00"]]  # the second dataset has no column there
    assert costs["published"] == [["10.0", "5.00"]] * 2
    assert costs["fingerprints"] == [["10.0", "5.00"], ["40.0", "1.00"]]
    assert [tables[name] for name in ("accuracy", "cost")] == [table_of(results, name) for name in ("accuracy", "cost")]


@pytest.mark.parametrize(("value", "text"), [(0, "0"), (0.012345, "0.0123"), (9.996, "10.0"), (12345.6, "12,346")])
def test_three_digits(value, text):
    assert three_digits(value) == text


def test_interval_is_the_paired_t_test_over_shared_seeds(store):
    theirs, ours = {0: 50, 1: 60, 2: 70, 3: 0}, {2: 73, 1: 62.5, 0: 52, 4: 99}
    rows = [
        store.row(label, steady(*([0, lasts.get(seed)] for seed in range(5))), seeds=lasts, method=label)
        for label, lasts in {"ours": ours, "zero_shot": theirs}.items()
    ]
    results = store.results(*rows)
    table = table_of(results, "baseline")
    low, high = stats.ttest_rel([52, 62.5, 73], [50, 60, 70]).confidence_interval(0.95)
    entry = column(table, "Δ Last")["ours"]
    assert entry.numbers == pytest.approx({"": 2.5, "low": low, "high": high})
    assert (entry.mark, texts(table, "Pairs")) == ("*", {"ours": "3"})
    assert column(table_of(results, "baseline", "ours"), "Δ Last")["zero_shot"].numbers[""] == pytest.approx(-2.5)


def test_no_claim_where_seeds_change_nothing_or_disagree(store):
    curves = {"base": ([0, 50], [0, 50]), "fixed": ([0, 60], [0, 60]), "noisy": ([0, 49], [0, 55])}
    table = table_of(store.results(*(store.row(label, steady(*own)) for label, own in curves.items())), "baseline")
    assert texts(table, "Δ Last") == {"fixed": "+10.00", "noisy": "+2.00 [-36.12, +40.12]"}


def test_p_values_are_the_paired_t_tests_with_holms_correction(store):
    base, rows = [50, 60, 70, 55], {"a": [52, 62.5, 73, 57], "b": [51, 59, 73, 58], "c": [55, 61, 76, 59]}
    rows |= {"fixed": [value + 0.1 for value in base]}
    lasts = {"base": base, **rows}
    made = [store.row(label, steady(*([0, last] for last in own)), seeds=range(4)) for label, own in lasts.items()]
    entries = column(table_of(store.results(*made), "baseline"), "p Last")
    a, b, c = (stats.ttest_rel(rows[label], base).pvalue for label in "abc")
    assert a < c < b
    for label, raw, corrected in [("a", a, 3 * a), ("c", c, 2 * c), ("b", b, b)]:
        assert entries[label].numbers == pytest.approx({"": corrected, "uncorrected": raw})
    assert not entries["fixed"].numbers


def test_holm_keeps_the_order_and_stays_under_one():
    assert holm([0.04, None, 0.03, 0.03, 0.9, 0.6]) == pytest.approx([0.15, None, 0.15, 0.15, 1, 1])


def test_a_joint_bound_is_marked_and_is_neither_ranked_nor_the_baseline_nor_the_best(store):
    lasts = {"joint": 90, "good": 80, "fair": 70}
    rows = [store.row(label, steady([0, last]), seeds=[0], joint=label == "joint") for label, last in lasts.items()]
    results = store.results(*rows)
    table = table_of(results, "accuracy")
    assert ranks(table, "Last") == {"joint": None, "good": 1, "fair": 2}
    assert (str(table.rows[0][0]), texts(table, "Exemplars")["joint"]) == ("joint §", "all")
    assert table_of(results, "baseline").title == "Difference from good"
    assert best_methods(results) == [
        "digits, 2 tasks: good has the best Last, 80.00, 10.00 points above fair, and trains in 4.00 s. "
        "The joint bound, joint, has 90.00."
    ]


def test_a_plugins_exemplars_are_counted_or_called_undeclared(store):
    budget = {"exemplars": True, "spec": {"settings": {"memory": 2000}}}
    own = store.row("own", lambda seed, step: {"exemplars": 100 * step}, plugin=True, **budget)
    table = table_of(store.results(own, store.row("silent", plugin=True)), "accuracy")
    assert texts(table, "Exemplars") == {"own": "200", "silent": "undeclared"}


def test_cost_has_state_exemplars_and_flops(store):
    figures = {"state_mb": 1.5, "exemplar_mb": 28.7, "flops_per_image": 35.2e9}
    cost = table_of(store.results(store.row("a", lambda *_: figures)), "cost")
    assert [texts(cost, name)["a"] for name in ("State (MiB)", "Exemplars (MiB)", "GFLOPs")] == ["1.50", "28.7", "35.2"]


def test_a_searchs_time_is_that_of_its_trials_and_its_winner_follows_the_method(store):
    study = store.study("a", trials=3)
    for trial, run in zip(study.trials, store.row("trials", lambda *_: {"test_seconds": 0.5}).runs, strict=False):
        trial.run = run.key
    search = table_of(store.results(store.row("a", study=study.key), studies=[study]), "search")
    assert texts(search, "Time (s)") == {"a": "10.0"}
    assert [heading.name for heading in search.header[:2]] == ["Method", "Winner"]


def test_settings_are_listed_unrounded_and_once_for_datasets_that_share_them(store):
    def row(dataset, lr):
        return store.row(
            "a", dataset=dataset, spec={"settings": {"lr": lr, "mode": "x"}}, omitted={"mode": "y", "on": True}
        )

    table = table_of(store.results(row("p", 0.00123456), row("q", 0.00123456), row("r", 1)), "settings")
    assert [[entry.text for entry in row[1:]] for row in table.rows] == [
        ["lr=0.00123456, mode=x, on=true", "p, 2 tasks; q, 2 tasks"],
        ["lr=1, mode=x, on=true", "r, 2 tasks"],
    ]


def test_a_brief_tables_notes_state_a_warnings_finding_and_give_no_advice(store):
    finding = "Prompts of 2 classes (St. Bernard, Mt. Fuji) are cut to 7.5 words."
    row = store.row("a", cautions=[f"{finding} Label its row so."])
    [table] = all_tables(store.results(row), None, brief=True)["accuracy"]
    assert [note for note in table.notes if "Prompts" in note] == [f"a on digits, 2 tasks: {finding}"]


def test_a_brief_table_has_only_figures_and_exemplars(store):
    [table] = all_tables(store.results(store.row("a")), None, brief=True)["accuracy"]
    assert [heading.name for heading in table.header] == ["Method", "Avg", "Last", "Exemplars"]


def test_a_terminal_gets_a_wide_table_in_parts_that_fit_and_lose_no_column(store):
    table = table_of(store.results(store.row("a", few_shot=True, tasks=9, seeds=[0])), "by_step")
    parts = parts_within(table, 60)
    assert [len(part.header) for part in parts] == [8, 8]
    assert [heading for part in parts for heading in part.header[1:]] == table.header[1:]
    assert parts_within(table, 200) == [table]


def test_validation_figures_say_so_and_get_no_published_figure(store):
    tables = all_tables(store.results(store.row("Z", method="zero_shot", scored_on="validation", **OPENAI)), None)
    assert "published" not in tables
    assert all(table.caption.endswith("on validation data") for [table] in tables.values())
    assert tables["accuracy"][0].notes[0].startswith("Validation accuracy")
