"""100 classes of ImageNet-1k (Russakovsky et al., ImageNet Large Scale Visual Recognition Challenge, 2015).

Papers use different hundreds, so the user says which: by `subset`, or by a copy that holds no others.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from raycl.data.benchmarks import Benchmark, imagenet, shipped_names
from raycl.data.files.text import read_lines
from raycl.data.formats import VALIDATION_FIRST
from raycl.data.formats.files import Entry, list_files
from raycl.data.formats.folder import subfolders, walk, wanted_folders
from raycl.data.formats.matlab import read_matlab
from raycl.data.layouts import absent, detect_format, open_layout, rooted
from raycl.data.listing import Listing
from raycl.data.spec import DatasetSpec
from raycl.errors import InputError

DEVKIT = "ILSVRC2012_devkit_t12"


def open_ilsvrc(spec: DatasetSpec, check: Callable[[int], None] = lambda classes: None) -> Listing:
    """`check` is given the copy's number of classes, as early as that is known."""
    layout = detect_format(spec)
    if layout is None:
        raise absent(
            spec,
            "Get ILSVRC2012 from image-net.org, and unpack it there as train/<wnid>/ and val/<wnid>/. "
            f"A flat val/ will do if {DEVKIT}/ lies beside it.",
        )
    root = spec.root
    if layout == "folder" and root and not spec.test and (root / "val").is_dir() and not subfolders(root / "val"):
        wnids = subfolders(root / "train")
        check(len(wnids))
        wanted = wanted_folders(spec, wnids)
        validation = [entry for entry in _flat_validation(root) if entry[1] in wanted]
        return imagenet.with_names(list_files(root, walk(root, ["train"], wanted), validation, wnids))
    listing = open_layout(spec, VALIDATION_FIRST)
    check(len(listing.ids))
    return imagenet.with_names(listing)


def _open(spec: DatasetSpec) -> Listing:
    def require_subset(classes: int) -> None:
        if classes > 100 and spec.subset is None:
            raise InputError(
                f"this copy has {classes:,} classes, and papers differ on which 100 make ImageNet-100. "
                "Give a file with one WordNet id a line, such as n01440764; or, for CLAP's, `lists: clap`.",
                "subset",
            )

    return open_ilsvrc(rooted(spec, "imagenet100"), require_subset)


def _open_as_clap(spec: DatasetSpec) -> Listing:
    """ImageNet's first 100 classes, under the names in CLAP's code."""
    names = shipped_names("clap-imagenet100")
    listing = _open(spec.model_copy(update={"subset": spec.subset or tuple(names)}))
    return replace(imagenet.renamed(listing, names), subset=tuple(names))


def _flat_validation(root: Path) -> Iterator[Entry]:
    data = root / DEVKIT / "data"
    if not data.is_dir():
        raise InputError(
            f"{root / 'val'} is not sorted into classes. Unpack {DEVKIT}.tar.gz from image-net.org in {root}.", "root"
        )
    wnids = {str(number): wnid for number, wnid in read_matlab(data / "meta.mat", "synsets", "ILSVRC2012_ID", "WNID")}
    for number, label in enumerate(read_lines(data / "ILSVRC2012_validation_ground_truth.txt", "root"), 1):
        if label not in wnids:
            raise InputError(f"the files in {data} disagree about the label {label}. Unpack them again.", "root")
        yield f"val/ILSVRC2012_val_{number:08d}.JPEG", wnids[label]


BENCHMARK = Benchmark(
    "imagenet100",
    "100 ImageNet classes of your choice; about 130,000 and 5,000 images. Needs your copy.",
    _open,
    templates=imagenet.templates(),
    defaults={"memory": 1000},
    classes=100,
    lists={"clap": {"open": _open_as_clap}},
)
