"""What the user reads of Ray's errors and output. No cluster is started."""

import io

import pytest
from ray import exceptions

from raycl.run.failures import NotStarted
from raycl.sweep.on_ray.cluster import _Relay
from raycl.sweep.on_ray.ticket import failure_behind


@pytest.mark.parametrize(
    "error",
    [
        exceptions.ActorDiedError(),
        exceptions.ActorUnavailableError("the connection was reset", bytes(16)),
        exceptions.ActorUnschedulableError("its node is gone"),
        exceptions.WorkerCrashedError(),
    ],
)
def test_a_death_reads_as_a_lost_worker(error):
    failure = failure_behind(error)
    assert (failure.message, failure.transient) == ("Its worker was lost.", True)


def test_any_other_error_around_a_job_shows_its_cause_and_is_not_retried():
    cause = ModuleNotFoundError("No module named 'timm'")
    trace = "Traceback (most recent call last):\n  File 'slot.py'\nModuleNotFoundError: No module named 'timm'"
    in_creation = exceptions.ActorDiedError(exceptions.RayTaskError("Slot.__init__", trace, cause))
    for error in (cause, in_creation, str(in_creation)):
        failure = failure_behind(error)
        assert failure.message.endswith("start it. ModuleNotFoundError: No module named 'timm'")
        assert (isinstance(failure, NotStarted), failure.transient) == (True, False)


def test_rays_printed_errors_become_one_sentence_and_other_text_passes():
    stream, notes = io.StringIO(), []
    relay = _Relay(stream, notes.append)
    print("\x1b[33m(raylet)\x1b[0m The node has been marked dead. Its log:\n" + "a line\n" * 50, file=relay)
    print("mine", file=relay)
    assert (notes, stream.getvalue()) == (["Ray: The node has been marked dead"], "mine\n")
