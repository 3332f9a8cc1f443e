"""Lists and descriptions that papers published with their code, at fixed commits."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from raycl.data.files.download import FileDownload
from raycl.data.spec import DatasetSpec
from raycl.errors import InputError

CLAP = "https://raw.githubusercontent.com/srvCodes/clap4clip/7ff95c2894c22ce141f8df06301bed9620a40bf7"
LANG_CL = "https://raw.githubusercontent.com/Fatflower/CIL_LG_VLM/d3a68d2f672f99341433a313f832bcd79a7158db"


@dataclass(frozen=True)
class Descriptions:
    file: FileDownload
    spellings: Callable[[], Sequence[Sequence[str]]] = tuple
    """Other lists of the classes' names, each in the order of the file's keys."""


def lang_cl_descriptions(
    name: str, sha256: str, spellings: Callable[[], Sequence[Sequence[str]]] = tuple
) -> dict[str, Descriptions]:
    return {"lang_cl": Descriptions(FileDownload(f"{LANG_CL}/datasets/{name}", sha256), spellings)}


def with_split(spec: DatasetSpec, split: Mapping[str, FileDownload]) -> DatasetSpec:
    """The entry with a paper's lists as its `train` and `test`."""
    if given := [key for key in ("train", "test", "test_share", "hub") if getattr(spec, key)]:
        raise InputError(f"these lists are the split of a folder of images. Remove `{given[0]}`, or this key.", "lists")
    return spec.model_copy(update={key: str(file.path("lists")) for key, file in split.items()})
