"""Find the stored work that no sweep refers to, and remove it."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from raycl.errors import Damaged, InputError
from raycl.store.claims import Claim, family, read_claims
from raycl.store.features import encoder_of
from raycl.store.folder import Folder, Stat
from raycl.store.keys import KEY_PATTERN, key_of
from raycl.store.output import ARTIFACTS, CHECKPOINTS, KINDS, Kind, Output
from raycl.store.references import Referrer, referrers, sharing_outputs
from raycl.store.runs import RunFolder
from raycl.store.sweeps import SweepRecord

STRAY_SECONDS = 3600
"""A younger file that no manifest names may belong to a step that is being stored."""


@dataclass(frozen=True, eq=False)
class Item:
    """A run, a study or an encoder's features."""

    kind: Kind
    folder: Folder
    files: dict[str, Stat]
    spec: dict[str, Any] | None

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files.values())

    def claimed_by(self, claim: Claim) -> bool:
        if self.kind == "features":
            return self.folder.name in claim.encoders
        # A study, or a run that has no description yet, could be any sweep's.
        return family(self.spec) in claim.families if self.spec else True


class Usage(NamedTuple):
    name: str
    state: str
    runs: int
    size: int
    """Bytes in the sweep's folder and runs. A run that sweeps share counts for each."""


class Stock:
    """An output's contents at one moment. Raises an InputError if damage hides what a sweep refers to."""

    def __init__(self, output: Output) -> None:
        if "store" not in output.root.folders():
            raise InputError(f"{output.root} holds no store. Give the `output` of a sweep file.")
        self._output = output
        # Items are listed before claims and records, so that the sweep that made a listed item is always found.
        self._items = {(kind, item.folder.name): item for kind in KINDS for item in _items(output, kind)}
        self._outputs = sharing_outputs(output)
        self._claims = self._read_claims()
        claims = [claim for claim in self._claims.values() if any(map(claim.stands, self._outputs))]
        found = referrers(self._outputs)

        self.sweeps: list[Usage] = []
        used: set[Item] = set()
        for referrer in found:
            used |= (needed := set(self._needed_by(referrer)))
            runs = [item for item in needed if item.kind == "runs"]
            size = _folder_size(referrer.folder) + sum(item.size for item in runs)
            state = referrer.record.state if referrer.record else "report"
            self.sweeps.append(Usage(referrer.name, state, len(runs), size))
        self.features = sum(item.size for item in used if item.kind == "features")

        unclaimed = [
            record
            for referrer in found
            if (record := referrer.record) and record.state != "finished"
            if not any(claim.sweep == record.name and claim.started <= record.updated for claim in claims)
        ]
        held = {
            item
            for item in self._items.values()
            if any(map(item.claimed_by, claims)) or any(_written_during(item, record) for record in unclaimed)
        }
        self.held = [item for item in self._items.values() if item in held - used]
        """The items that no sweep refers to, but that an unfinished one may come to need."""
        self.unused = [item for item in self._items.values() if item not in held and item not in used]
        self.strays = [stray for item in used - held if (stray := _strays(item)).files]
        """Files that an interrupted or overtaken writer left beside those in use."""

    def clean(self) -> list[Item]:
        """Remove what is unused, and return it. What a sweep has claimed in the meantime stays."""
        removed = []
        for item in [*self.unused, *self.strays]:
            late = [claim for name, claim in self._read_claims().items() if name not in self._claims]
            if any(map(item.claimed_by, late)):
                continue
            if item in self.strays:
                for name in item.files:
                    item.folder.delete(name)
            elif item.kind == "runs":
                RunFolder(item.folder).clear()
            else:
                item.folder.remove()
            removed.append(item)
        _unlink_artifacts(self._output, {item.folder.name for item in removed if item not in self.strays})
        for name, claim in self._claims.items():
            if not any(map(claim.stands, self._outputs)):
                self._output.claims.delete(name)
        return removed

    def _read_claims(self) -> dict[str, Claim]:
        return {name: claim for output in self._outputs for name, claim in read_claims(output).items()}

    def _needed_by(self, referrer: Referrer) -> Iterator[Item]:
        keys = list(referrer.reported)
        if record := referrer.record:
            yield from filter(None, (self._items.get(("studies", study.key)) for study in record.studies))
            keys += record.run_keys
        elif referrer.searched:  # a report does not name its trials, so it keeps every study and every trial
            yield from (item for item in self._items.values() if item.kind == "studies")
            keys += [key for (_, key), item in self._items.items() if item.spec and item.spec["scored_on"] != "test"]
        while keys:
            if (item := self._items.get(("runs", keys.pop()))) is None:
                continue
            yield item
            if item.spec:
                keys.append(item.spec.get("stage") or "")
                yield from filter(None, [self._items.get(("features", encoder_of(item.spec)))])
            elif RunFolder(item.folder).manifests() and not _spec(item.folder):
                raise InputError(
                    f"{item.folder / 'run.json'} is missing or damaged, so what that run needs is unknown. "
                    f"Submit {referrer.name} again, which repairs it."
                )


def _items(output: Output, kind: Kind) -> Iterator[Item]:
    for name in (output.store / kind).folders():
        if re.fullmatch(rf"{KEY_PATTERN}(\.rerun|\.replaced)?", name):  # anything else is not raycl's
            folder, files = next((output.store / kind / name).walk())
            yield Item(kind, folder, files, _spec(folder) if kind == "runs" else None)


def _spec(folder: Folder) -> dict[str, Any] | None:
    with suppress(Damaged):
        if description := RunFolder(folder).description():
            return description.spec
    return None


def _folder_size(folder: Folder | None) -> int:
    """The bytes in a sweep's folder. A pack gets 0, because it holds its store, whose runs are counted already."""
    if folder is None or "store" in folder.folders():
        return 0
    return sum(file.size for _, files in folder.walk() for file in files.values())


def _written_during(item: Item, record: SweepRecord) -> bool:
    """Whether an unfinished sweep may have written the item. It stands in for the claim that a moved sweep lacks."""
    end = time.time() if record.state == "running" else record.updated
    return any(record.started - 1 <= file.modified <= end + 1 for file in item.files.values())


def _strays(item: Item) -> Item:
    names = {name for name in item.files if name.endswith(".partial")}
    if item.kind == "runs" and len(steps := (run := RunFolder(item.folder)).steps()) == len(run.manifests()):
        named = {blob.name for step in steps for blob in [*step.checkpoint.files, step.memo, step.predictions] if blob}
        names |= {name for name in item.files if re.fullmatch(r"\w+-\d+-[0-9a-f]{16}\.\w+", name)} - named
    old = {name: item.files[name] for name in names if item.files[name].modified < time.time() - STRAY_SECONDS}
    return Item(item.kind, item.folder, old, item.spec)


def _unlink_artifacts(output: Output, runs: set[str]) -> None:
    """Delete MLflow's hard links to removed runs' checkpoints, which would keep their space taken."""
    if output.root.path:
        for path in (output.root.path / ARTIFACTS).glob(f"*/*/artifacts/{CHECKPOINTS}"):
            if (spec := _spec(folder := Folder.at(path))) and key_of(spec) in runs:
                folder.remove()
