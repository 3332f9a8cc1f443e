"""Dependencies between jobs, the retry policy and the time estimate, with the test as the executor."""

import pytest
import torch

from raycl.errors import DownloadFailed, InputError, located
from raycl.run.attempt import attempt, describe_failure
from raycl.run.failures import NotStarted
from raycl.store.folder import Folder
from raycl.store.runs import Failure, Step
from raycl.sweep import retry
from raycl.sweep.capacity import Capacity, Nodes
from raycl.sweep.coordinator import Coordinator
from raycl.sweep.forecast import Forecast
from raycl.sweep.jobs import EncodeJob
from raycl.sweep.schedule import Schedule
from tests.support import plan_of, work

SEARCH = {"methods": [{"name": "lda", "search": {"shrinkage": {"low": 0.01, "high": 10}}}], "search": {"trials": 2}}


def trial_states(schedule):
    [study] = schedule.studies.values()
    return [trial.record.state for trial in study.trials]


def test_runs_wait_for_the_encoding_of_their_features_even_if_it_fails(tmp_path):
    coordinator = Coordinator(schedule := Schedule(plan_of(tmp_path, methods=["ncm", "lda"])))
    schedule.add_encoding(on_gpu=False)
    *first, last = schedule.take_ready()
    assert all(isinstance(job, EncodeJob) for job in [*first, last])
    assert sum(job.encoding.images for job in schedule.encoding) == 300
    for job in first:
        coordinator.start(job)
        coordinator.finish(job, None)
    assert schedule.take_ready() == []
    coordinator.start(last)
    coordinator.finish(last, Failure(message="a damaged image"))
    assert [job.run.method_name for job in schedule.take_ready()] == ["ncm", "lda"]


def test_a_failed_first_stage_fails_the_runs_that_need_it(tmp_path):
    schedule, started = work(plan_of(tmp_path, methods=["tsa_mop"]), outcome=lambda job: Failure(message="broken"))
    assert [job.run.method_name for job in started] == ["tsa"]
    [[final]] = (jobs.values() for jobs in schedule.finals.values())
    assert final.failure.message == "Its first stage failed: broken"


def test_running_out_of_a_shared_gpu_is_tried_on_a_whole_one_before_the_search_is_told(tmp_path):
    coordinator = Coordinator(schedule := Schedule(plan := plan_of(tmp_path, **SEARCH)))
    capacity, job, given = Capacity([Nodes(4, 1, 1)], plan.file, 2), schedule.take_ready()[0], []
    while not job.ended:
        assert trial_states(schedule) == ["RUNNING", "RUNNING"]
        given.append(capacity.demand(job.run, job.whole_gpu).gpus)
        coordinator.start(job)
        coordinator.finish(job, describe_failure(torch.OutOfMemoryError("CUDA out of memory")), given[-1] < 1)
    assert (given, trial_states(schedule)) == ([0.25, 1], ["FAIL", "RUNNING"])


def failed_download():
    with pytest.raises(InputError) as caught, located("backbone"):
        raise DownloadFailed("the host did not answer.")
    return describe_failure(caught.value)


@pytest.mark.parametrize(
    ("failure", "attempts", "state"),
    [
        (failed_download(), retry.ATTEMPTS, "RUNNING"),
        (NotStarted(message="No module named timm"), 1, "RUNNING"),
        (describe_failure(ValueError("shapes differ")), 1, "FAIL"),
    ],
)
def test_only_a_trials_own_failure_is_told_to_its_search(failure, attempts, state, tmp_path):
    schedule, started = work(plan_of(tmp_path, **SEARCH), outcome=lambda job: failure)
    assert (len(started), trial_states(schedule)) == (2 * attempts, [state] * 2)


def test_no_single_failed_read_in_the_driver_ends_or_changes_a_sweep(tmp_path, monkeypatch):
    keys = SEARCH | {"search": {"trials": 2, "wave": 1}}
    calm, _ = work(plan_of(tmp_path / "calm", **keys))
    plan, read, failed = plan_of(tmp_path / "flaky", **keys), Folder.read, []

    def fail_once(folder, name, *more):
        if len(failed) == fail_once.allowed:
            failed.append((folder, name))
            raise OSError("connection reset")
        return read(folder, name, *more)

    def in_driver(action, *arguments):
        fail_once.allowed = len(failed)
        with monkeypatch.context() as patch:
            patch.setattr(Folder, "read", fail_once)
            return action(*arguments)

    monkeypatch.setattr(retry, "STORE_PAUSES", (0, 0, 0))
    coordinator = Coordinator(schedule := in_driver(Schedule, plan))
    while ready := schedule.take_ready():
        [job] = ready
        coordinator.start(job)
        failure = attempt(job.run, 1, 0)
        in_driver(coordinator.poll, {})
        in_driver(coordinator.finish, job, failure)
    assert len(failed) == 1 + 2 * 3
    assert [study.record() for study in schedule.studies.values()] == [each.record() for each in calm.studies.values()]
    assert not schedule.unfinished


def test_the_estimate_leaves_out_the_wait_for_a_worker_and_names_what_it_cannot_time(tmp_path):
    schedule, forecast = Schedule(plan_of(tmp_path, methods=["ncm", "lda"], seeds=[0, 1, 2])), Forecast()
    job, other = schedule.take_ready()[:2]
    job.started, job.stored = 1000, 2
    forecast.add(job, [Step.model_construct(time=1600)])
    assert forecast.outlook(schedule, [job, other]).seconds is None
    forecast.add(job, [Step.model_construct(time=1610)])
    assert forecast.outlook(schedule, [job, other]) == (2, 18, 7 * 10 / 2, ["lda"])
