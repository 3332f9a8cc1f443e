"""Fetch a run's checkpoint from MLflow, for `raycl export runs:/ID`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote

from raycl.errors import InputError, redact
from raycl.store.folder import Folder, cache_folder
from raycl.store.output import CHECKPOINTS, Output, default_output
from raycl.store.runs import RunFolder
from raycl.tracking.address import Address

PREFIX = "runs:/"


@contextmanager
def downloaded_run(uri: str, tracking: str | None, step: int | None) -> Iterator[str]:
    """Yields a temporary folder with the run's manifests, and with the tensors of `step` alone, by default the last."""
    if not (match := re.fullmatch(rf"{PREFIX}(\w+)(/{CHECKPOINTS})?/?", uri)):
        raise InputError(f"{uri} names no run. Give {PREFIX} and then the run's ID, which its page in MLflow shows.")
    address = Address.of(Output(Folder.at(default_output())), tracking)
    if address.uri.startswith("sqlite:///") and not Path(unquote(address.uri.removeprefix("sqlite:///"))).is_file():
        raise InputError(f"there is no MLflow database at {address}. Give --tracking, or set MLFLOW_TRACKING_URI.")
    with TemporaryDirectory(dir=cache_folder()) as scratch:
        with _explained(address, match[1]):
            _download(address, match[1], Path(scratch), step)
        yield str(Path(scratch, CHECKPOINTS))


def _download(address: Address, run_id: str, scratch: Path, step: int | None) -> None:
    client = address.client()
    # `get_run` comes first, as listing the files of an unknown run would not fail on every store.
    address.guard_credentials(client.get_run(run_id).info.artifact_uri)
    names = {Path(file.path).name for file in client.list_artifacts(run_id, CHECKPOINTS) if not file.is_dir}
    if not names:
        raise InputError(f"run {run_id} has no checkpoints. Give a final run: a sweep, a search or a trial has none.")

    def fetch(name: str) -> None:
        fetched = client.download_artifacts(run_id, f"{CHECKPOINTS}/{name}", str(scratch))
        Path(fetched).replace(scratch / CHECKPOINTS / name)

    (scratch / CHECKPOINTS).mkdir()
    for name in sorted(names):
        if name.endswith(".json"):
            fetch(name)
    run = RunFolder(Folder.at(scratch / CHECKPOINTS))
    wanted = run.step(step or max(run.manifests(), default=1))
    for name in names & {blob.name for blob in wanted.checkpoint.files} if wanted else ():
        fetch(name)


@contextmanager
def _explained(address: Address, run_id: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # MLflow passes on the errors of its stores and of their libraries
        if getattr(error, "error_code", None) == "RESOURCE_DOES_NOT_EXIST":
            raise InputError(f"MLflow at {address} has no run {run_id}. Check the ID, or give --tracking.") from None
        cause = redact(str(error)).partition("\n")[0][:200]
        raise ConnectionError(f"MLflow at {address} failed ({cause}). Give another with --tracking.") from None
