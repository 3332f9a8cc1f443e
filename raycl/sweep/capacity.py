"""What a cluster can give, and what each job asks of it. Pure arithmetic, with no Ray."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from raycl.errors import InputError

if TYPE_CHECKING:  # Tune's actors import this module, and start sooner without these
    from raycl.plan.plan import Plan
    from raycl.plan.schema import SweepFile
    from raycl.run.spec import Run

SHARED_GPU = 0.25
"""What `gpus: auto` gives a run on stored features, unless it trains through the text tower."""
MAX_CPUS = 8
"""The most that `cpus: auto` gives a worker."""


@dataclass(frozen=True)
class Nodes:
    """A kind of node, and how many of them the cluster has or can grow to."""

    cpus: float
    gpus: float
    count: int


@dataclass(frozen=True)
class Demand:
    """The resources that one job asks for. `cpus` and `gpus` are those of each worker."""

    executor: Literal["train", "trial"]
    workers: int
    cpus: int
    gpus: float
    compiled: bool = False

    @property
    def resources(self) -> dict[str, float]:
        """One worker's resources, under Ray's names."""
        return {"CPU": self.cpus, **({"GPU": self.gpus} if self.gpus else {})}


def most_at_once(plan: Plan) -> int:
    """How many of the sweep's runs could ever run at once. Finished runs count too, so that a resumed run has the
    same threads, and on a CPU the same bits."""
    search, searched = plan.file.search, set(plan.tuned_on.values())
    wave = min(search.wave, search.trials)
    return sum(max(len(plan.file.seeds), wave if each in searched else 0) for each in plan.all_experiments)


class Capacity:
    def __init__(self, nodes: Sequence[Nodes], file: SweepFile, parallel: int) -> None:
        """`cpus: auto` divides the cores among `parallel` runs."""
        self._file, self._parallel = file, parallel
        asked = file.resources.gpus
        has_gpus = any(kind.gpus and kind.count for kind in nodes)
        if asked != "auto" and asked > 0 and not has_gpus:
            raise InputError("this cluster has no GPU, and cannot add one. Use `gpus: auto` or 0.", "resources.gpus")
        self.on_gpu = has_gpus and asked != 0
        self._nodes = [kind for kind in nodes if kind.count and kind.cpus >= 1 and (kind.gpus or not self.on_gpu)]
        if not self._nodes:
            raise InputError("no node of this cluster offers a CPU for runs. Add a worker node.", "resources")
        self.cpus = sum(kind.cpus * kind.count for kind in self._nodes)
        self.gpus = min(sum(kind.gpus * kind.count for kind in self._nodes), file.resources.max_gpus or float("inf"))

    def demand(self, run: Run, whole_gpu: bool = False) -> Demand:
        """The run's resources. `whole_gpu` overrides a fraction in `resources.gpus`, as far as `max_gpus` allows."""
        resources = self._file.resources
        executor = resources.executor if run.scored_on == "test" else self._file.search.executor
        on_features = not run.reads_images
        if executor == "auto":
            executor = "trial" if on_features and resources.workers == 1 else "train"
        workers = resources.workers if executor == "train" else 1
        demand = self._fitted(executor, workers, shares=on_features and workers == 1 and not run.needs.through_text)
        return replace(demand, gpus=min(1, self.gpus)) if whole_gpu and demand.gpus else demand

    def encoding(self) -> Demand:
        """An encoding job's resources. Without a GPU it gets one CPU, because there are many small jobs."""
        if self.on_gpu:
            return self._fitted("trial", 1, shares=False)
        return Demand("trial", 1, 1, 0, self._file.resources.compile)

    def fits(self, demands: Sequence[Demand]) -> bool:
        cpus = sum(demand.workers * demand.cpus for demand in demands)
        gpus = sum(demand.workers * demand.gpus for demand in demands)
        return cpus <= self.cpus and gpus <= self.gpus + 1e-9

    def _fitted(self, executor: Literal["train", "trial"], workers: int, shares: bool) -> Demand:
        resources = self._file.resources
        gpus = 0.0
        if self.on_gpu:
            gpus = resources.gpus if resources.gpus != "auto" else min(SHARED_GPU if shares else 1, self.gpus)
        if resources.cpus != "auto":
            cpus = resources.cpus
        elif self.on_gpu:
            cpus = 1 if shares else int(min(kind.cpus / kind.gpus * gpus for kind in self._nodes))
        else:
            cpus = int(min(self.cpus / (self._parallel * workers), *(kind.cpus for kind in self._nodes)))
        if resources.cpus == "auto":
            cpus = max(1, min(cpus, MAX_CPUS))
        demand = Demand(executor, workers, cpus, gpus, resources.compile)
        room = sum(
            kind.count * min(kind.cpus // demand.cpus, (kind.gpus + 1e-9) // gpus if gpus else kind.cpus)
            for kind in self._nodes
        )
        if room < workers or not self.fits([demand]) or (workers > 1 and 0 < gpus < 1):
            limit = f" and {self.gpus:g} GPUs" if self.on_gpu else ""
            raise InputError(
                f"a run needs {workers} × ({demand.cpus} CPUs, {gpus:g} GPUs), and this sweep can never have more than "
                f"{self.cpus:g} CPUs{limit}, with at most {max(kind.cpus for kind in self._nodes):g} CPUs on a node. "
                "Lower `workers` or `cpus`, or raise `max_gpus` or the cluster's size.",
                "resources",
            )
        return demand
