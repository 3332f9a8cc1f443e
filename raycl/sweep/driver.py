"""A whole sweep, from its plan to its tables.

Plan -> Schedule -> Job -> executor (local, on_ray) -> Coordinator.finish -> retry.judge -> Schedule.settle
                                                                   `-> observers (terminal, sweep.json, MLflow)
"""

import itertools
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from raycl.backbone.weights import fetch
from raycl.errors import StorageError, located
from raycl.methods.loading.importing import visible_to_pdb
from raycl.plan.experiments import Experiment
from raycl.plan.plan import Plan, check_validation
from raycl.report.write import write_report
from raycl.run.claims import claiming
from raycl.run.places import note_places
from raycl.store.sweeps import ScoredOn, SweepRecord, SweepState
from raycl.sweep import local
from raycl.sweep.coordinator import Coordinator, Observer
from raycl.sweep.recorder import Recorder
from raycl.sweep.retry import patiently
from raycl.sweep.schedule import Schedule
from raycl.sweep.study import save_studies


def run_sweep(plan: Plan, observer: Observer) -> SweepRecord:
    """Run the sweep on Ray, and keep MLflow up to date. Ray is not started if everything is stored."""
    from raycl.tracking.background import BackgroundMirror

    with _holding_output(plan), BackgroundMirror(plan.output, plan.file.tracking, observer.note) as mirror:
        schedule = Schedule(plan)
        recorder = Recorder(schedule, mirror.publish)
        if schedule.unfinished:
            from raycl.sweep.on_ray import cluster, tuning

            coordinator = Coordinator(schedule, observer, recorder)
            _fetch_backbones(plan, observer)
            observer.phase("Connecting to Ray")
            with cluster.connected(observer.note):
                capacity = cluster.prepare(coordinator)
                with _running(recorder, observer):
                    tuning.run_all(coordinator, capacity)
        record = _conclude(schedule, recorder, observer)
        observer.phase("Bringing MLflow up to date")
    return record


def run_here(
    plan: Plan,
    observer: Observer,
    scored_on: ScoredOn = "test",
    rerun: Collection[Experiment] = (),
    debugger: local.Debugger | None = None,
) -> SweepRecord:
    """Run the sweep in this process, without MLflow. It shares its studies and runs with `run_sweep`."""
    if scored_on == "validation":
        for experiment, seed in itertools.product(plan.experiments, plan.file.seeds):
            check_validation(experiment, experiment.column.stream(seed))
    with _holding_output(plan):
        schedule = Schedule(plan, scored_on=scored_on, rerun=rerun)
        recorder = Recorder(schedule)
        if schedule.unfinished:
            _fetch_backbones(plan, observer)
            demand = local.demand_here(schedule, observer.note)
            schedule.add_encoding(on_gpu=demand.gpus > 0)
            with _running(recorder, observer), visible_to_pdb(plan.experiments[0].plugins):
                local.run_all(Coordinator(schedule, observer, recorder), demand, debugger)
        return _conclude(schedule, recorder, observer)


@contextmanager
def _holding_output(plan: Plan) -> Iterator[None]:
    """Check that the output can be written, and keep `raycl clean` away from this sweep's runs."""
    plan.output.require_writable()
    runs = [each.run(each.defaults, seed, "test") for each in plan.experiments for seed in plan.file.seeds]
    runs += [source.trial(source.defaults) for source in set(plan.tuned_on.values())]
    note_places(plan.output, plan.file.name, runs)
    with claiming(plan.output, plan.file.name, runs):
        yield


def _fetch_backbones(plan: Plan, observer: Observer) -> None:
    observer.phase("Checking the backbone")
    with located("backbone"):
        for weights in dict.fromkeys(experiment.weights for experiment in plan.all_experiments):
            fetch(weights)


@contextmanager
def _running(recorder: Recorder, observer: Observer) -> Iterator[None]:
    """Record that the sweep is running, and that it stopped if the block is interrupted."""
    recorder.begin(observer.note)
    recorder.save("running")
    try:
        yield
    except BaseException:
        with suppress(StorageError):
            recorder.save("stopped")
        raise


def _conclude(schedule: Schedule, recorder: Recorder, observer: Observer) -> SweepRecord:
    observer.phase("Writing the report")
    # A trial that diverges is an answer to the search, not a failure of the sweep.
    failed = any(job.failure and (job.is_final or not job.failure.diverged) for job in schedule.jobs.values())
    state: SweepState = "failed" if failed or schedule.blocked else "finished"
    recorder.begin(observer.note)
    patiently(lambda: write_report(schedule.plan.output, recorder.record(state)))
    if schedule.studies:
        save_studies(list(schedule.studies.values()), schedule.plan.folder)
    return recorder.save(state)
