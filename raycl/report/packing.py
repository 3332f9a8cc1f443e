"""Copy a sweep's results, without its tensors, to a folder that stands alone and that a co-author can continue."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import numpy as np

from raycl.errors import Damaged, InputError
from raycl.methods.loading.plugins import Plugin
from raycl.report.portable import PLUGINS, SWEEP_FILE, Portable
from raycl.report.results.stored import StoredRun, StoredSweep, load_results
from raycl.report.write import write_results
from raycl.store.folder import Folder
from raycl.store.output import ACTIVITY, DATABASE, IDENTITY_FILE, Output
from raycl.store.runs import Retention, RunFolder
from raycl.store.sweeps import FILE, SweepRecord, load_sweep, output_of


class Packed(NamedTuple):
    runs: int
    size: int
    """In bytes."""
    plugins: list[str]
    """The plugins whose source the pack holds, by their paths in it."""


def pack_sweep(folder: Folder, target: Folder) -> Packed:
    record, output, pack = load_sweep(folder), output_of(folder), Output(target)
    if target.files() or target.folders() or (target.path and target.path.is_file()):
        raise InputError(f"{target} exists already. Give a new or an empty folder.")
    if f"{target}/".startswith(f"{folder}/"):
        raise InputError(f"{target} lies inside the sweep's folder. Give one outside it.")
    keys = [key for key in record.run_keys if output.run(key).folder.files()]
    if record.state == "finished" and not keys:
        raise InputError(f"The runs of {folder} are not in {output.store}. Pack the sweep where it lies beside them.")

    plugins = _plugins(map(output.run, keys))
    portable = Portable(record, output, plugins)
    for key in keys:
        _copy_run(output.run(key), pack.run(key), portable)
    for study in record.studies:
        _copy(output.study(study.key), output.study(study.key).files(), pack.study(study.key))
    for plugin in plugins:
        _write_plugin(plugin, target / PLUGINS)
    if folder != output.root:  # a pack's other folders hold a co-author's inputs and sweeps
        for name in folder.folders():
            _copy(folder / name, (folder / name).files(), target / name)
    _copy(folder, folder.files().keys() - {FILE, ACTIVITY, DATABASE, IDENTITY_FILE}, target)
    target.write(SWEEP_FILE, portable.sweep_file().encode())
    # `sweep.json` follows the runs, so that an interrupted pack is not taken for a sweep.
    portable.record.save(target, FILE)
    write_results(_packed_results(pack, portable.record), target)
    size = sum(file.size for _, files in target.walk() for file in files.values())
    return Packed(len(keys), size, [f"{PLUGINS}/{plugin.layout()[0]}" for plugin in plugins])


def _plugins(runs: Iterable[RunFolder]) -> list[Plugin]:
    """The plugins as the runs stored them. The user's files may have changed since."""
    found: dict[str, dict[str, Any]] = {}
    for run in runs:
        with suppress(Damaged):
            if description := run.description():
                found |= {plugin["name"]: plugin for plugin in description.sources.get("plugins", [])}
    return [Plugin(**plugin) for plugin in found.values()]


def _write_plugin(plugin: Plugin, folder: Folder) -> None:
    for name, text in plugin.layout()[1].items():
        if (path := PurePosixPath(name)).is_absolute() or ".." in path.parts:
            raise InputError(f"A run names {name} as a file of its plugin, which would lie outside the pack.")
        (folder / str(path.parent) if path.parent.name else folder).write(path.name, text.encode())


def _copy_run(run: RunFolder, copy: RunFolder, portable: Portable) -> None:
    """The copy is marked as pruned, so that a submission takes it for finished and not for damaged."""
    with suppress(Damaged):
        if description := run.description():
            copy.describe(description.model_copy(update={"sources": portable.sources(description.sources)}))
    copy.retain(Retention(asked="none", left="none"))
    for step in filter(None, map(run.step, run.manifests())):
        step.notes = list(map(portable.text, step.notes))
        if step.predictions:
            with suppress(Damaged):  # the pack's report then says that the file is missing
                arrays = run.get_arrays(step.predictions)
                arrays["image"] = np.array(list(map(portable.text, arrays["image"].tolist())))
                step.predictions = copy.put_arrays(f"predictions-{step.step:03d}", arrays)
        copy.commit(step)
    if failure := run.failure():
        copy.fail(failure.model_copy(update={"message": portable.text(failure.message), "traceback": ""}))


def _copy(source: Folder, names: Iterable[str], target: Folder) -> None:
    for name in names:
        with suppress(FileNotFoundError):  # a running sweep has just deleted it
            target.write(name, source.read(name))


@dataclass(frozen=True, eq=False)
class _PackedRun(StoredRun):
    """A run that the report names by its path inside the pack."""

    @property
    def folder(self) -> str | None:
        return f"store/runs/{self.record.key}" if self.record.key else None


def _packed_results(pack: Output, record: SweepRecord) -> StoredSweep:
    results = load_results(pack, record)
    cells = [replace(cell, runs=[_PackedRun(**vars(run)) for run in cell.runs]) for cell in results.cells]
    return replace(results, cells=cells)
