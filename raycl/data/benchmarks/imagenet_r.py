"""ImageNet-R (Hendrycks et al., The Many Faces of Robustness, 2021). It has no official split."""

from pathlib import Path

from raycl.data.benchmarks import Benchmark, imagenet, shipped_names
from raycl.data.benchmarks.published import CLAP, lang_cl_descriptions, with_split
from raycl.data.cautions import caution
from raycl.data.classes.names import WNID
from raycl.data.files.download import Download, FileDownload
from raycl.data.formats import TESTS
from raycl.data.formats.files import Entry, fetchable
from raycl.data.formats.folder import split_folders, subfolders
from raycl.data.formats.lists import list_entries, read_splits
from raycl.data.layouts import detect_format, open_layout, rooted
from raycl.data.listing import Listing
from raycl.data.spec import DatasetSpec

DOWNLOAD = Download(
    "https://people.eecs.berkeley.edu/~hendrycks/imagenet-r.tar", "a61312130a589d0ca1a8fca1f2bd3337", "imagenet-r"
)
CLAP_SPLIT = {
    "train": FileDownload(
        f"{CLAP}/imagenet_split/imagenetr_train.txt", "04fe4f991ca63a6a2fb830a146c9635a5ea0597c9fa6acadabada1e8dca9ca67"
    ),
    "test": FileDownload(
        f"{CLAP}/imagenet_split/imagenetr_test.txt", "d95d675644ea17c0450fc1ae023fa86a5cb73c197b27843bd65a43779c9d3b3f"
    ),
}


def _open(spec: DatasetSpec) -> Listing:
    spec = rooted(spec, "imagenet_r", DOWNLOAD.folder)
    if spec.root and detect_format(spec) in (None, "list") and not _has_images(spec.root):
        spec = spec.at(DOWNLOAD.into(spec.root.parent if spec.root.name == DOWNLOAD.folder else spec.root))
    if spec.root and detect_format(spec) == "list" and not str(spec.train).endswith(".json"):
        train, test = read_splits(spec, TESTS)
        listing = list_entries(spec.root, _wherever(spec.root, train), test and _wherever(spec.root, test))
    else:
        listing = open_layout(spec)
    if listing.test is None and not spec.test_share:
        caution(
            "imagenet_r has no official split. To compare with a paper, give that paper's lists as `train` and "
            "`test`, or for CLAP's, `lists: clap`."
        )
    return imagenet.with_names(fetchable(listing, DOWNLOAD))


def _open_as_clap(spec: DatasetSpec) -> Listing:
    return imagenet.renamed(_open(with_split(spec, CLAP_SPLIT)), shipped_names("clap-imagenet-r"))


def _spellings() -> list[list[str]]:
    """CLAP's names and OpenAI's, by sorted WordNet id."""
    names = shipped_names("clap-imagenet-r")
    return [list(names.values()), [imagenet.class_names()[wnid] for wnid in names]]


def _has_images(root: Path) -> bool:
    return root.is_dir() and bool(split_folders(root) or any(map(WNID.fullmatch, subfolders(root))))


def _wherever(root: Path, entries: list[Entry]) -> list[Entry]:
    """Find each listed image in any split's folder, as a paper's paths follow its own split of the files."""
    folders = ["", *(f"{name}/" for name in split_folders(root))]

    def found(path: str) -> str:
        tail = "/".join(path.split("/")[-2:])
        return next((place for place in (path, *(f + tail for f in folders)) if (root / place).is_file()), path)

    return [(found(path), label) for path, label in entries]


BENCHMARK = Benchmark(
    "imagenet_r",
    "200 classes; 30,000 renditions of ImageNet's, with no official split. Downloads itself.",
    _open,
    templates=imagenet.templates(),
    metric="mean_class_recall",
    defaults={"memory": 4000},
    classes=200,
    images=30_000,
    folders=(DOWNLOAD.folder,),
    lists={"clap": {"open": _open_as_clap}},
    descriptions=lang_cl_descriptions(
        "I2T_Imagenet_r.json", "f13400349ab9fab86cbe9d15f51cae15072240abe8c102e042399155155469d6", _spellings
    ),
)
