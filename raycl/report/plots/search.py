"""One search: its history, each setting's importance, and a slice along each setting."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from raycl.report.plots.figures import Plot
from raycl.report.plots.style import BLUE, GREY, VERMILION, panels
from raycl.report.tables.provenance import short
from raycl.store.sweeps import StudyRecord, TrialRecord

IMPORTANCE_NEEDS = 4
"""The fewest complete trials from which importances are computed."""


def search(plot: Plot) -> Figure:
    study = plot.study
    assert study
    complete = [trial for trial in study.trials if trial.value is not None]
    shares = importances(study)
    count = 1 + len(study.space) + bool(shares)
    figure, all_axes = panels(count, 4 if count != 5 else 3, (1.7, 1.6), (0.6, 0.65), plot.title, above=0.3)
    _history(all_axes[0], study, complete)
    for axes, (name, allowed) in zip(all_axes[1:], study.space.items(), strict=False):
        _slice(axes, name, allowed, study, complete)
        axes.set_ylim(all_axes[0].get_ylim())
    for axes in all_axes[: 1 + len(study.space)]:
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.grid(axis="y")
        if axes.get_position().x0 == 0:
            axes.set_ylabel(f"Validation {study.objective.title()} (%)")
    if shares:
        axes = all_axes[-1]
        axes.barh([-index for index in range(len(shares))], list(shares.values()), 0.3, color=BLUE)
        for index, name in enumerate(shares):
            axes.text(0.02, 0.18 - index, name, size=7, va="bottom")
        axes.set(xlim=(0, 1), xticks=[0, 0.5, 1], ylim=(0.6 - len(shares), 0.8), yticks=[])
        axes.set_xlabel(f"Importance, from {len(complete)} trials")
    return figure


def importances(study: StudyRecord) -> dict[str, float]:
    """Each setting's importance, the largest first. Empty if too few settings or values vary."""
    complete = [trial for trial in study.trials if trial.value is not None]
    if len(study.space) < 2 or len(complete) < IMPORTANCE_NEEDS or len({trial.value for trial in complete}) == 1:
        return {}
    import optuna
    from optuna.distributions import CategoricalDistribution, FloatDistribution

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    distributions: dict[str, Any] = {
        name: CategoricalDistribution(allowed["choices"])
        if "choices" in allowed
        else FloatDistribution(allowed["low"], allowed["high"], allowed["log"])
        for name, allowed in study.space.items()
    }
    copy = optuna.create_study(direction="maximize")
    copy.add_trials(optuna.create_trial(params=t.params, distributions=distributions, value=t.value) for t in complete)
    evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.25)
    return optuna.importance.get_param_importances(copy, evaluator=evaluator)


def _history(axes: Axes, study: StudyRecord, complete: Sequence[TrialRecord]) -> None:
    numbers = [trial.number for trial in complete]
    best = list(accumulate((trial.value or 0 for trial in complete), max))
    axes.step([*numbers, len(study.trials) - 1], [*best, best[-1]], where="post", color=VERMILION, linewidth=0.9)
    _trials(axes, numbers, study, complete)
    # A trial without a value is a sign along the foot of the panel.
    lacking = []
    for state, marker, word in (("PRUNED", "|", "stopped early"), ("FAIL", "x", "failed")):
        if in_state := [trial.number for trial in study.trials if trial.state == state]:
            axes.plot(in_state, [0.03] * len(in_state), marker, color=GREY, transform=axes.get_xaxis_transform())
            lacking.append(f"{marker} {word}")
    axes.set_xlabel(f"Trial ({', '.join(lacking)})" if lacking else "Trial")
    axes.set_title("Best so far, and ★ the winner")
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    axes.margins(0.06, 0.12)


def _slice(axes: Axes, name: str, allowed: dict[str, Any], study: StudyRecord, complete: Sequence[TrialRecord]) -> None:
    values = [trial.params[name] for trial in complete]
    if choices := allowed.get("choices"):
        values, names = [choices.index(value) for value in values], [short(choice) for choice in choices]
        tilt: dict[str, Any] = {"rotation": 35, "ha": "right"} if len(names) * max(map(len, names)) > 22 else {}
        axes.set_xticks(range(len(choices)), names, **tilt)
        axes.set_xlim(-0.5, len(choices) - 0.5)
    elif allowed["log"] and allowed["high"] >= 10 * allowed["low"]:
        axes.set(xscale="log", xlim=(allowed["low"] / 1.3, allowed["high"] * 1.3))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.minorticks_off()
    else:
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=all(isinstance(value, int) for value in values)))
    _trials(axes, values, study, complete)
    axes.set_xlabel(name)


def _trials(axes: Axes, x: Sequence[float], study: StudyRecord, complete: Sequence[TrialRecord]) -> None:
    axes.plot(x, [trial.value or 0 for trial in complete], "o", color=BLUE, markersize=3, alpha=0.75)
    for place, trial in zip(x, complete, strict=True):
        if trial.number == study.winner:
            axes.plot(place, trial.value or 0, "*", color=VERMILION, markersize=9)
