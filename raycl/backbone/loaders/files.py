"""What the loaders share: files of weights, and repositories of the Hugging Face Hub."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from safetensors import SafetensorError, safe_open

from raycl.errors import DownloadFailed, InputError, some
from raycl.store.keys import file_digest

LOCAL, HUB = "local-dir:", "hf-hub:"
WEIGHT_SUFFIXES = (".safetensors", ".bin", ".pth")


def weight_files(folder: Path, preferred: Sequence[str]) -> list[Path]:
    """The files that a library loads from a folder: the first of its `preferred` names, or else the only weights."""
    file = next(filter(Path.is_file, (folder / name for name in preferred)), None)
    if file and file.name.endswith(".index.json"):
        try:
            shards = [folder / name for name in sorted(set(json.loads(file.read_bytes())["weight_map"].values()))]
        except (ValueError, KeyError) as error:
            raise InputError(f"{file} is damaged ({error}). Copy or download it again.", "model") from None
        if lacking := [shard.name for shard in shards if not shard.is_file()]:
            raise InputError(f"{folder} lacks {some(lacking)}. Copy or download it again.", "model")
        return shards
    files = [file] if file else sorted(path for path in folder.iterdir() if path.suffix in WEIGHT_SUFFIXES)
    if not files:
        raise InputError(f"{folder} has no weights. Add the model's .safetensors file.", "model")
    if len(files) > 1:
        names = some([file.name for file in files])
        raise InputError(f"{folder} has several files of weights: {names}. Call the right one {preferred[0]}.", "model")
    return files


def weights_digest(file: Path) -> str:
    status = file.stat()
    return _digest_once(file, status.st_size, status.st_ctime_ns)


@cache
def _digest_once(file: Path, size: int, changed: int) -> str:
    if file.suffix == ".safetensors":
        try:
            safe_open(file, "np")  # reads the header, and checks it against the file's length
        except SafetensorError as error:
            raise InputError(f"{file} is cut short or damaged ({error}). Copy or download it again.") from None
    return file_digest(file)


def download_repository(name: str, settings_files: Sequence[str], local_form: str) -> Path:
    """The folder of `name`, which is ID or ID@REVISION. A repository's pickled weights are fetched only if it has no
    safetensors."""
    from huggingface_hub import snapshot_download

    repository, _, revision = name.partition("@")
    for weights in ("model*.safetensors*", "pytorch_model*.bin*"):
        try:
            found = snapshot_download(repository, revision=revision or None, allow_patterns=[*settings_files, weights])
        except (OSError, ValueError) as error:
            raise download_failed(name, error, local_form) from None
        if any(Path(found).glob(weights)):
            break
    return Path(found)


def download_failed(name: str, error: Exception, local_form: str) -> InputError:
    from huggingface_hub.errors import RepositoryNotFoundError, RevisionNotFoundError

    kind = InputError if isinstance(error, RepositoryNotFoundError | RevisionNotFoundError) else DownloadFailed
    cause = next(iter(str(error).splitlines()), type(error).__name__)
    return kind(
        f"the download of {name} failed ({cause}). Point this key at a local copy: "
        f"{local_form}FOLDER, where the folder holds the model's configuration and weights.",
        "model",
    )
