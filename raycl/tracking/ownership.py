"""Which of an experiment's MLflow runs are an output's own. Several outputs may have a sweep of one name."""

import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from raycl.errors import Damaged, StorageError
from raycl.store.documents import Document
from raycl.store.keys import key_of
from raycl.store.output import IDENTITY_FILE, Output
from raycl.store.runs import Step
from raycl.tracking.tags import EARLIER, LAST_STEP, OUTPUT, RUN_FOLDER, STEPS


class Identity(Document):
    """An output's id, and the folder that it was given to."""

    id: str
    root: str
    inode: int | None


def output_id(output: Output) -> str:
    """A renamed output keeps its id. A copy gets a new one, because it may go on differently from its original."""
    root, stored = output.root, None
    here = Identity(
        id=uuid.uuid4().hex,
        root=str(root.path.resolve() if root.path else root),
        inode=root.path.stat().st_ino if root.path else None,
    )
    with suppress(Damaged):
        stored = Identity.load(root, IDENTITY_FILE)
    if stored and (stored.root == here.root or (here.inode and stored.inode == here.inode)):
        here.id = stored.id
    try:
        if here != stored and not here.save(root, IDENTITY_FILE, replace=IDENTITY_FILE in root.files()):
            return output_id(output)  # another process has just given it an id
    except StorageError:  # the output is read-only
        return stored.id if stored and stored.id == here.id else key_of(here.root, here.inode)
    return here.id


def steps_mark(steps: Sequence[Step]) -> str:
    """A hash of the last step's number and time, which changes when the step is learned again."""
    return key_of([(step.step, step.time) for step in steps[-1:]])


def own_untagged(runs: Sequence[Any], output: Output) -> list[Any]:
    """The runs that `output` logged under an earlier release, which gave them no output's id.

    A run with steps is known by the time of its last one. Runs without steps, such as the sweep's own, are taken only
    if no current run with steps is another output's.
    """

    def stored_here(tags: Mapping[str, str]) -> bool:
        key = tags[RUN_FOLDER].replace("\\", "/").rpartition("/")[2]
        return tags.get(LAST_STEP) == steps_mark(output.run(key).steps()[: int(tags.get(STEPS, 0))])

    untagged = [run for run in runs if OUTPUT not in run.data.tags]
    with_steps = [run for run in untagged if RUN_FOLDER in run.data.tags]
    matching = {run.info.run_id: run for run in with_steps if stored_here(run.data.tags)}
    if matching and all(run.info.run_id in matching or EARLIER in run.data.tags for run in with_steps):
        return [*matching.values(), *(run for run in untagged if RUN_FOLDER not in run.data.tags)]
    return list(matching.values())
