"""Find every sweep and report that needs a store's work, wherever its folder has gone.

There are three places to look: the output and its subfolders, other outputs that link to the same store, and the
store's hard links to `sweep.json` files, whose link count tells a folder that was moved from one that was deleted.
"""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from raycl.errors import Damaged, InputError
from raycl.store.documents import Document
from raycl.store.folder import Folder
from raycl.store.keys import KEY_PATTERN, key_of
from raycl.store.output import ARTIFACTS, KINDS, Output
from raycl.store.sweeps import FILE, SweepRecord

DEPTH = 4
"""How many folders down from an output its sweeps are looked for."""
LINKS, GUESTS = "sweeps", ".outputs"
"""The store's folder of hard links to `sweep.json` files, and the folder in which linked outputs name themselves."""


class Guest(Document):
    """An output that reaches this folder of a store through a symbolic link."""

    root: str


@dataclass(frozen=True)
class Referrer:
    """A sweep, or a report that has no `sweep.json`."""

    name: str
    folder: Folder | None
    """The sweep's folder, or None if it was moved to an unknown place."""
    record: SweepRecord | None
    reported: set[str] = field(default_factory=set)
    """The keys of the runs in its results.csv, which is older than its record while a sweep is unfinished."""
    searched: bool = False
    """Whether the report has search trials, which no record names."""


def register(output: Output, name: str) -> None:
    """Tell the store of a sweep whose `sweep.json` has just been written. A bucket has no links, and needs none."""
    if (root := output.root.path) is None:
        return
    for kind in KINDS:
        if _real(output, kind) != root.resolve() / "store" / kind:
            guests, guest = output.store / kind / GUESTS, Guest(root=str(root.resolve()))
            guest.save(guests, f"{key_of(guest.root)}.json", replace=False)
    links = root / "store" / LINKS
    with suppress(OSError):  # a file system without hard links
        links.mkdir(parents=True, exist_ok=True)
        for link in links.iterdir():
            if link.stat().st_nlink == 1:
                link.unlink()
        # Named by inode, so that no file gets two links, which would keep each other's count above one.
        (links / f"{(root / name / FILE).stat().st_ino}.json").hardlink_to(root / name / FILE)


def sharing_outputs(output: Output) -> list[Output]:
    """`output`, and the others that use its runs, studies or features. Raises an InputError if one cannot be found."""
    if output.root.path is None:
        return [output]
    root = output.root.path.resolve()
    candidates = [store.parent for store in root.parent.glob("*/store")]
    for kind in KINDS:
        candidates.append(_real(output, kind).parent.parent)
        for name in (guests := output.store / kind / GUESTS).files():
            if guest := Guest.load(guests, name):
                if not Path(guest.root, "store").is_dir():
                    raise InputError(
                        f"The output {guest.root} also uses this store, and cannot be found, so its runs are unknown. "
                        f"If it is gone, delete {guests / name}. If it has moved, also submit one of its sweeps again."
                    )
                candidates.append(Path(guest.root))
    others = [Output(Folder.at(path)) for path in sorted({path.resolve() for path in candidates} - {root})]
    return [output, *(other for other in others if _shares(other, output))]


def referrers(outputs: list[Output]) -> list[Referrer]:
    """The sweeps and reports of these outputs. Raises an InputError for a damaged `sweep.json`."""
    found = []
    for output in outputs:
        for folder in _folders(output, output.root, DEPTH):
            name = str(folder) if output is not outputs[0] else str(folder).removeprefix(f"{output.root}/")
            record, reported = _record(folder, FILE), reported_runs(folder)
            if record or reported:
                found.append(Referrer(name, folder, record, reported, not record and bool(_rows(folder, "trials.csv"))))
    for output in outputs:
        for name in (links := output.store / LINKS).files():
            with suppress(FileNotFoundError):  # its sweep has just saved a newer record
                record = _record(links, name) if links.path and (links.path / name).stat().st_nlink > 1 else None
                if record and all(record != known.record for known in found):
                    found.append(Referrer(f"{record.name} (moved)", None, record))
    return found


def reported_runs(folder: Folder) -> set[str]:
    """The keys of the runs that a folder's results.csv names."""
    names = (re.split(r"[/\\]", row.get("run_folder") or "")[-1] for row in _rows(folder, "results.csv"))
    return {name for name in names if re.fullmatch(KEY_PATTERN, name)}


def _rows(folder: Folder, name: str) -> list[dict[str, str]]:
    with suppress(FileNotFoundError, IsADirectoryError, csv.Error):
        return list(csv.DictReader(io.StringIO(folder.read(name).decode(errors="replace"), newline="")))
    return []


def _folders(output: Output, folder: Folder, depth: int) -> Iterator[Folder]:
    """`folder` and those inside it, except packs and other outputs, which have a store of their own."""
    inside = folder.folders()
    if folder == output.root or "store" not in inside or _shares(Output(folder), output):
        yield folder
        for name in inside if depth else ():
            if name not in ("store", ARTIFACTS, "lost+found"):
                yield from _folders(output, folder / name, depth - 1)


def _record(folder: Folder, name: str) -> SweepRecord | None:
    try:
        return SweepRecord.load(folder, name)
    except Damaged as error:
        raise InputError(f"{error}, so its runs are unknown. Submit that sweep again, or delete its folder.") from None


def _shares(one: Output, other: Output) -> bool:
    return bool(one.root.path) and any(_real(one, kind) == _real(other, kind) for kind in KINDS)


def _real(output: Output, kind: str) -> Path:
    return Path((output.store / kind).address).resolve()
