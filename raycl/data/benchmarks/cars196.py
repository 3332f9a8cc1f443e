"""Stanford Cars (Krause et al., 3D Object Representations for Fine-Grained Categorization, 2013)."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from raycl.data.benchmarks import Benchmark
from raycl.data.classes.names import in_order
from raycl.data.formats.coop import read_coop
from raycl.data.formats.files import Entry, list_files
from raycl.data.formats.folder import visible
from raycl.data.formats.matlab import read_matlab
from raycl.data.formats.official import coop_lists
from raycl.data.layouts import absent, detect_format, open_layout, rooted
from raycl.data.listing import Listing
from raycl.data.spec import DatasetSpec
from raycl.errors import InputError

HUB = "tanganke/stanford_cars"
"""The authors' own address is dead."""
FOLDERS = ("stanford_cars", "cars")
TEMPLATES = (
    *(f"a photo of {word} {{}}." for word in ("a", "the", "my", "my dirty", "my clean", "my new", "my old")),
    "i love my {}!",
)
TEST_LABELS = "cars_test_annos_withlabels.mat"


def _open(spec: DatasetSpec, *, coop: bool = True) -> Listing:
    """`coop` says whether CoOp's split file, which has other names, comes before the devkit."""
    spec = rooted(spec, "cars196", *FOLDERS)
    root = spec.root
    if root and not (spec.format or spec.train or spec.hub):
        split_file = min(root.glob("split_*StanfordCars.json"), default=None)
        if split_file and (coop or not (root / "devkit").is_dir()):
            return read_coop(split_file, root, "root", ("train", "val"))  # together, the official training set
        if (root / "cars_train").is_dir():
            return _official(root)
        if not root.exists() or (root.is_dir() and (not visible(root) or any(root.glob(".raycl-hub-*")))):
            return open_layout(spec.model_copy(update={"hub": HUB}))
    if not detect_format(spec):
        raise absent(
            spec,
            f"Put cars_train/, cars_test/, devkit/ and {TEST_LABELS} there. Or give an empty folder, "
            f"into which {HUB} is downloaded from Hugging Face.",
        )
    return open_layout(spec)


def _official(root: Path) -> Listing:
    test_labels = next(filter(Path.is_file, [root / TEST_LABELS, root / "devkit" / TEST_LABELS]), None)
    if test_labels is None:
        raise InputError(f"{root} lacks {TEST_LABELS}, which is published apart from the devkit. Put it there.", "root")

    def entries(file: Path, folder: str) -> list[Entry]:
        return [(f"{folder}/{name}", str(label)) for name, label in read_matlab(file, "annotations", "fname", "class")]

    train, test = entries(root / "devkit/cars_train_annos.mat", "cars_train"), entries(test_labels, "cars_test")
    listing, meta = list_files(root, train, test), root / "devkit/cars_meta.mat"
    return replace(listing, names=in_order(read_matlab(meta, "class_names"), listing.ids, meta, "root"))


BENCHMARK = Benchmark(
    "cars196",
    "196 car models; 8,144 and 8,041 images. Downloads itself, from Hugging Face.",
    _open,
    templates=TEMPLATES,
    metric="mean_class_recall",
    defaults={"memory": 400},
    method_defaults={method: {"pseudo_features": 100} for method in ("mop", "tsa_mop")},
    classes=196,
    images=16_185,
    folders=FOLDERS,
    lists={
        "mtil": {
            "open": partial(_open, coop=False),
            "templates": ("a photo of a {}, a type of car.", *TEMPLATES),
            "metric": "accuracy",
        },
        **coop_lists("cars196", FOLDERS, metric="accuracy"),
    },
)
