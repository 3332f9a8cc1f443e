"""Where each sweep last found its backbones and its data, so that a run can be exported after they have moved."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from raycl.errors import Damaged
from raycl.run.spec import Run
from raycl.store.documents import Document
from raycl.store.output import Output

FOLDER = "places"


class Places(Document):
    backbones: dict[str, dict[str, Any]]
    """Each `BackboneInfo`, by the identity of its weights."""
    datasets: dict[str, dict[str, Any]]
    """Each `DatasetSpec`, by the key of its stream."""


def note_places(output: Output, sweep: str, runs: Sequence[Run]) -> None:
    inputs = dict.fromkeys(run.inputs for run in runs)
    Places(
        backbones={each.weights.identity: each.weights.model_dump(mode="json") for each in inputs},
        datasets={each.stream.key: each.dataset.model_dump(mode="json") for each in inputs},
    ).save(output.store / FOLDER, f"{sweep}.json")


def read_places(output: Output) -> Iterator[Places]:
    for name in sorted((folder := output.store / FOLDER).files()):
        with suppress(Damaged):  # the sweep's next submission writes it again
            if places := Places.load(folder, name):
                yield places
