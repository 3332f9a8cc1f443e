"""A sweep's two kinds of job: encode some images, or make a run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from raycl.plan.experiments import Experiment
from raycl.run.features import Encoder, Shard
from raycl.run.machine import Machine
from raycl.run.spec import Run
from raycl.store.runs import Failure


@dataclass(eq=False, kw_only=True)
class Job:
    title: str
    state: Literal["waiting", "ready", "running", "done", "failed"] = "waiting"
    needs: set["Job"] = field(default_factory=set)
    """The jobs that it still waits for."""
    dependents: list["RunJob"] = field(default_factory=list)
    stored: int = 0
    """Task steps or images known to be in the store."""
    failure: Failure | None = None
    paused: bool = False
    """Whether it failed for an outside cause, such as lost nodes. A search then waits for the next submission."""
    accidents: int = 0
    """Attempts in a row that were cut short without storing a step."""
    started: float = 0
    """When the current attempt started."""
    stalled_for: float = 0
    """Seconds without progress. It stays 0 until they exceed the coordinator's `patience`."""

    @property
    def ended(self) -> bool:
        return self.state in ("done", "failed")


@dataclass(eq=False, kw_only=True)
class RunJob(Job):
    run: Run
    experiment: Experiment
    is_final: bool
    """False for a search's trial, and for a trial's first stage."""
    metrics: list[dict[str, float]] = field(default_factory=list)
    """Each step's metrics, set when a trial is done."""
    rerun: bool = False
    """Whether the run is learned anew, and replaces the stored one once it has finished."""
    whole_gpu: bool = False
    """Whether it needs a GPU to itself, because it ran out of memory on a shared one."""


@dataclass(frozen=True, eq=False)
class Encoding:
    """Shards of one source, for one encoder."""

    encoder: Encoder
    shards: Sequence[Shard]

    @property
    def images(self) -> int:
        return sum(map(len, self.shards))

    def encode(self, machine: Machine) -> Iterator[int]:
        """Encode the shards that the store still lacks, and yield the size of each."""
        stored = self.encoder.store.keys()
        if shards := [shard for shard in self.shards if not stored.issuperset(map(shard.key, shard.views))]:
            yield from self.encoder.encoding(shards, machine)


@dataclass(eq=False, kw_only=True)
class EncodeJob(Job):
    encoding: Encoding
