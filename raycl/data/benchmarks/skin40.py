"""Skin40: 40 diseases of SD-198 (Sun et al., 2016), as arXiv:2512.09441 uses them."""

from dataclasses import replace

from raycl.data.benchmarks import Benchmark
from raycl.data.benchmarks.published import LANG_CL, lang_cl_descriptions, with_split
from raycl.data.classes.names import makes_no_prompt
from raycl.data.files.download import FileDownload
from raycl.data.files.text import as_number
from raycl.data.formats.lists import open_lists
from raycl.data.layouts import absent, detect_format, open_layout, rooted
from raycl.data.listing import Listing
from raycl.data.spec import DatasetSpec

# fmt: off
NAMES = (
    "Stasis Ulcer", "Actinic Solar Damage(Solar Elastosis)", "Congenital Nevus", "Inverse Psoriasis",
    "Perioral Dermatitis", "Stasis Dermatitis", "Pyogenic Granuloma", "Malignant Melanoma",
    "Steroid Use/abusemisuse Dermatitis", "Sebaceous Gland Hyperplasia", "Rhinophyma", "Seborrheic Dermatitis",
    "Psoriasis", "Onychomycosis", "Tinea Versicolor", "Tinea Corporis", "Alopecia Areata",
    "Actinic Solar Damage(Pigmentation)", "Blue Nevus", "Keratoacanthoma", "Acne Vulgaris", "Cutaneous Horn",
    "Tinea Pedis", "Stasis Edema", "Dyshidrosiform Eczema", "Skin Tag", "Seborrheic Keratosis", "Ichthyosis",
    "Actinic Solar Damage(Actinic Keratosis)", "Nevus Incipiens", "Tinea Faciale", "Epidermoid Cyst",
    "Compound Nevus", "Eczema", "Pityrosporum Folliculitis", "Dysplastic Nevus", "Allergic Contact Dermatitis",
    "Basal Cell Carcinoma", "Tinea Manus", "Dermatofibroma",
)
"""The classes' names by label, spelled as in that paper's code (MPX0222/RCUG@520b808)."""
# fmt: on
LANG_CL_SPLIT = {
    "train": FileDownload(
        f"{LANG_CL}/datasets/skin40_train.txt", "7423aa3661cf64dca2a90a1f9fc561d0d6e96b5d0820368c494023287f272e39"
    ),
    "test": FileDownload(
        f"{LANG_CL}/datasets/skin40_test.txt", "34908c33504784a183b04318ccad9aa36b511aeae3ac4ada344a1aa3248b8757"
    ),
}


def _open(spec: DatasetSpec) -> Listing:
    spec = rooted(spec, "skin40", "skin40")
    if spec.root and not spec.train and (spec.root / "train_1.txt").is_file():
        spec = spec.model_copy(update={"train": "train_1.txt", "test": spec.test or "val_1.txt"})
    if not detect_format(spec):
        raise absent(
            spec,
            "Put images/, train_1.txt and val_1.txt there, from the authors of arXiv:2512.09441. Or put SD-198's "
            "images/ there, and add `lists: lang_cl`.",
        )
    listing = open_layout(spec)
    labels = [number for label in listing.ids if (number := as_number(label)) is not None]
    first = int(len(NAMES) in labels)
    numbered = len(labels) == len(listing.ids) and all(label - first in range(len(NAMES)) for label in labels)
    # Keep names that come with the data, unless they are only the names of the images' folders.
    if numbered and (all(map(makes_no_prompt, listing.names)) or _lists_alone(spec)):
        return replace(listing, names=tuple(NAMES[label - first] for label in labels))
    return listing


def _open_as_lang_cl(spec: DatasetSpec) -> Listing:
    """Lang-CL's lists pick the images out of all of SD-198."""
    spec = rooted(spec, "skin40", "skin40", "sd-198")
    if spec.root and not spec.root.is_dir():
        raise absent(spec, "Get SD-198 (Sun et al., 2016), and put its images/ there.")
    listing = open_lists(with_split(spec, LANG_CL_SPLIT))  # not `open_layout`: SD-198's classes.txt has other labels
    return replace(listing, names=tuple(NAMES[int(label)] for label in listing.ids))


def _lists_alone(spec: DatasetSpec) -> bool:
    return detect_format(spec) == "list" and not (spec.root and (spec.root / "classes.txt").is_file())


BENCHMARK = Benchmark(
    "skin40",
    "40 skin diseases; 2,000 and 400 images. Needs your copy.",
    _open,
    defaults={"memory": 80},
    method_defaults={method: {"pseudo_features": 100} for method in ("mop", "tsa_mop")},
    classes=40,
    images=2_400,
    folders=("skin40", "sd-198"),
    lists={"lang_cl": {"open": _open_as_lang_cl}},
    descriptions=lang_cl_descriptions(
        "skin40_M_prompt.json", "11cfc66f8f881e4f8002ba791e5b4787923158366377a4a79e89c86633a8f17d", lambda: [NAMES]
    ),
)
