"""CUB-200-2011 (Wah et al., The Caltech-UCSD Birds-200-2011 Dataset, 2011)."""

import re
from dataclasses import replace
from pathlib import Path

from raycl.data.benchmarks import Benchmark
from raycl.data.files.download import Download
from raycl.data.files.text import read_lines
from raycl.data.formats.files import Entry, fetchable, list_files
from raycl.data.layouts import detect_format, open_layout, rooted
from raycl.data.listing import Listing
from raycl.data.spec import DatasetSpec
from raycl.errors import InputError, some

DOWNLOAD = Download(
    "https://data.caltech.edu/records/65de6-vp158/files/CUB_200_2011.tgz",
    "97eceeb196236b17998738112f37df78",
    "CUB_200_2011",
)


def _open(spec: DatasetSpec) -> Listing:
    spec = rooted(spec, "cub200", DOWNLOAD.folder, "cub")
    official = spec.root and (spec.root / "images.txt").is_file() and not (spec.format or spec.train or spec.hub)
    if official or not detect_format(spec):
        assert spec.root
        parent = spec.root.parent if spec.root.name == DOWNLOAD.folder else spec.root
        listing = _official(spec.root if official else DOWNLOAD.into(parent), pooled=bool(spec.test_share))
    else:
        listing = open_layout(spec)
    names = tuple(re.sub(r"^\d+\.", "", name) for name in listing.names)
    return fetchable(replace(listing, names=names), DOWNLOAD)


def _official(root: Path, pooled: bool) -> Listing:
    """An image's folder, such as 001.Black_footed_Albatross, is its class."""

    def by_image(name: str) -> dict[str, str]:
        return {number: rest.strip() for number, _, rest in (x.partition(" ") for x in read_lines(root / name, "root"))}

    paths, trained = by_image("images.txt"), by_image("train_test_split.txt")
    if unplaced := [number for number in paths if trained.get(number) not in ("0", "1")]:
        raise InputError(
            f"{root / 'train_test_split.txt'} puts these images in no split: {some(unplaced)}. Restore it.", "root"
        )

    def entries(*marks: str) -> list[Entry]:
        chosen = (path.replace("\\", "/") for number, path in paths.items() if trained[number] in marks)
        return sorted((f"images/{path}", path.partition("/")[0]) for path in chosen)

    return list_files(root, entries("0", "1"), None) if pooled else list_files(root, entries("1"), entries("0"))


BENCHMARK = Benchmark(
    "cub200",
    "200 bird species; 5,994 and 5,794 images in the official split. Downloads itself.",
    _open,
    templates=("a photo of a {}, a type of bird.", "a photo of the {}, a type of bird."),
    defaults={"memory": 4000},
    classes=200,
    images=11_788,
    folders=(DOWNLOAD.folder, "cub"),
)
