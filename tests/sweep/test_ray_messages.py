"""What the user reads of Ray's errors and output. No cluster is started."""

import io
import os

import pytest
from ray import exceptions

from raycl.errors import InputError
from raycl.plan.schema import SweepFile
from raycl.run.failures import NotStarted
from raycl.sweep.on_ray.cluster import _Relay, connected, wait_limit
from raycl.sweep.on_ray.ticket import failure_behind
from tests.support import sweep_values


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


def test_waiting_and_hanging_have_a_limit_unless_it_is_lifted():
    def file(**resources):
        return SweepFile.parse(sweep_values("out", resources=resources))

    assert file().resources.stall_minutes == 60
    limits = [wait_limit(each) for each in (file(), file(stall_minutes=1), file(stall_minutes=None))]
    assert limits == [60 * 60, 20 * 60, None]


def test_no_ray_is_started_that_would_listen_on_the_network(monkeypatch):
    def find_no_cluster(address, **options):
        assert address == "auto"  # which only connects
        raise ConnectionError

    monkeypatch.setattr(os, "environ", {"RAY_AUTH_TOKEN": "a-token"})
    monkeypatch.setattr("ray.util.get_node_ip_address", lambda: "192.0.2.7")
    monkeypatch.setattr("ray.init", find_no_cluster)
    with pytest.raises(InputError, match="imported Ray before the sweep did"), connected(print):
        pass
