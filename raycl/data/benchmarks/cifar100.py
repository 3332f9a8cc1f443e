"""CIFAR-100 (Krizhevsky, Learning Multiple Layers of Features from Tiny Images, 2009)."""

import hashlib
import io
import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from raycl.data.benchmarks import Benchmark, shipped_list
from raycl.data.benchmarks.published import lang_cl_descriptions
from raycl.data.files.download import FolderDownload
from raycl.data.files.hub import list_hub
from raycl.data.files.images import decode
from raycl.data.formats import TESTS
from raycl.data.formats.packed import Arrays, Torchvision, cifar_download, list_packed
from raycl.data.formats.parquet import Parquet
from raycl.data.layouts import detect_format, open_layout, rooted
from raycl.data.listing import Listing
from raycl.data.spec import DatasetSpec
from raycl.errors import InputError

log = logging.getLogger(__name__)

DOWNLOAD = cifar_download(100, "eb9058c3a382ffc7106e4002c42a8d85", "cifar-100-python")
NAMES = shipped_list("cifar100")


@dataclass(frozen=True)
class HubCopy(FolderDownload):
    """The Hub's copy, as arrays. The authors' server takes most of an hour to send the archive."""

    repository: str
    checksums: tuple[str, str]
    """For the training and the test split: the SHA-256 of its rows, sorted, each a label's byte and RGB pixels."""
    folder: str = "cifar-100-arrays-1"
    """The number is the version of this layout."""

    def make(self, root: Path, scratch: Path) -> Path:
        listing = list_hub(DatasetSpec(name="cifar100", hub=self.repository, root=scratch, tasks=(1,)), TESTS)
        (made := scratch / self.folder).mkdir()
        for name, split, checksum in zip(("train", "test"), (listing.train, listing.test), self.checksums, strict=True):
            if split is None:
                raise InputError(f"{self.repository} has no {name} split")
            source = split.source
            assert isinstance(source, Parquet)
            pixels = np.stack([np.asarray(decode(io.BytesIO(content))) for content in source.contents(source.rows)])
            rows = sorted(bytes([label]) + image.tobytes() for label, image in zip(split.labels, pixels, strict=True))
            if hashlib.sha256(b"".join(rows)).hexdigest() != checksum:
                raise InputError(f"the {name} split of {self.repository} is not CIFAR-100's")
            np.savez(made / f"{name}-images.npz", pixels=pixels, labels=split.labels)
        return made

    def __call__(self, root: Path, train: bool) -> Arrays:
        file = self.into(root) / f"{'train' if train else 'test'}-images.npz"
        try:
            with np.load(file) as arrays:
                return Arrays(arrays["pixels"], arrays["labels"], NAMES)
        except Exception as error:  # NumPy and zipfile raise many kinds of error on damaged files
            raise InputError(f"{file} is damaged ({error}). Delete its folder to have it made again.", "root") from None


HUB_COPY = HubCopy(
    "uoft-cs/cifar100",
    (
        "771dcc1d6e855fa090f02ce16ee0c227f01e683b7a942f8bf01b0bd3bc6a550e",
        "0a8266eb897b0ef7fb98fcba2dab63e5979b72e5dd9f089213206e52efd20441",
    ),
)


def _open(spec: DatasetSpec) -> Listing:
    spec = rooted(spec, "cifar100", DOWNLOAD.folder)
    if detect_format(spec):
        listing = open_layout(spec)
        # The Hub's copy misspells one name.
        return replace(listing, names=tuple("crab" if name == "cra" else name for name in listing.names))
    assert spec.root
    root = spec.root.parent if spec.root.name in (DOWNLOAD.folder, HUB_COPY.folder) else spec.root
    if not any(root.glob(f"{DOWNLOAD.folder}*")):
        try:
            HUB_COPY.into(root)
        except InputError as error:
            log.warning("%s Trying the authors' archive, which is slower.", error.message)
        else:
            return list_packed(HUB_COPY, root)
    return list_packed(Torchvision("CIFAR100", DOWNLOAD), root)


BENCHMARK = Benchmark(
    "cifar100",
    "100 classes; 50,000 and 10,000 images. Downloads itself.",
    _open,
    defaults={"memory": 2000},
    classes=100,
    images=60_000,
    folders=(DOWNLOAD.folder,),
    lists={"clap": {}, "mtil": {}},
    descriptions=lang_cl_descriptions(
        "cifar100_prompts_base.json", "9c51b7b27eee4de8a22c8cbb499a1ad808964798683974d24aad39fb3eaf5a8e"
    ),
)
