"""A dataset's parquet files on the Hugging Face Hub."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from raycl.data.files.download import may_pass, staging
from raycl.data.formats.parquet import divide_files, list_parquet
from raycl.data.listing import Listing
from raycl.data.spec import DatasetSpec
from raycl.errors import Damaged, DownloadFailed, InputError
from raycl.store.documents import Document
from raycl.store.folder import Folder, cache_folder
from raycl.store.keys import file_digest, key_of


class Snapshot(Document):
    """The files of one commit. It is stored beside them, so that the Hub is asked only once."""

    repository: str
    commit: str
    train: dict[str, str | None]
    test: dict[str, str | None]
    """Each file's SHA-256, where the Hub has one: it has none for small files outside Git LFS."""

    def into(self, root: Path) -> Path:
        folder = root / self.commit
        for name, checksum in (self.train | self.test).items():
            if not (folder / name).is_file():
                try:
                    self._fetch(name, checksum, folder)
                except Exception as error:  # the Hub's client raises those of its HTTP library too
                    raise _failed(self.repository, error) from None
        return folder

    def _fetch(self, name: str, checksum: str | None, folder: Path) -> None:
        from huggingface_hub import hf_hub_download

        with staging(folder) as scratch:
            if not (folder / name).is_file():
                hf_hub_download(self.repository, name, repo_type="dataset", revision=self.commit, local_dir=scratch)
                if checksum not in (None, file_digest(scratch / name)):
                    raise OSError(f"{name} fails its checksum")
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (scratch / name).replace(folder / name)


def list_hub(spec: DatasetSpec, tests: Sequence[str]) -> Listing:
    assert spec.hub
    root = spec.root or cache_folder("datasets", "hub")
    record = f".raycl-hub-{key_of(spec.hub, spec.train, spec.test, tests)}.json"
    snapshot = None
    with suppress(Damaged):
        snapshot = Snapshot.load(Folder.at(root), record)
    if snapshot is None:
        snapshot = _look_up(spec, tests)
        snapshot.save(Folder.at(root), record)
    folder = snapshot.into(root)
    return list_parquet(spec, folder, list(snapshot.train), list(snapshot.test), (snapshot, root))


def _look_up(spec: DatasetSpec, tests: Sequence[str]) -> Snapshot:
    from huggingface_hub import HfApi

    repository, _, revision = str(spec.hub).partition("@")
    try:
        info = HfApi().dataset_info(repository, revision=revision or None, files_metadata=True)
    except Exception as error:
        raise _failed(repository, error) from None
    checksums = {
        file.rfilename: file.lfs.sha256 if file.lfs else None
        for file in info.siblings or ()
        if (path := PurePosixPath(file.rfilename)).suffix == ".parquet" and not {"..", "/"} & set(path.parts)
    }
    if not checksums:
        raise InputError(
            f"{spec.hub} has no parquet files. Try the Hub's own conversion: {repository}@refs/convert/parquet.", "hub"
        )
    train, test = (
        {name: checksums[name] for name in names} for names in divide_files(list(checksums), spec, tests, spec.hub)
    )
    return Snapshot(repository=repository, commit=str(info.sha), train=train, test=test)


def _failed(repository: str, error: Exception) -> InputError:
    reason = next(iter(str(error).strip().splitlines()), type(error).__name__)
    status = getattr(getattr(error, "response", None), "status_code", None)
    return (DownloadFailed if may_pass(status) and not isinstance(error, ValueError) else InputError)(
        f"the download of {repository} failed ({reason}). Check the id, and for a gated dataset run `hf auth login`. "
        "Or get a copy yourself, and give its folder as `root`, without `hub`.",
        "hub",
    )
