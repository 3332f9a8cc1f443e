"""The benchmarks of MTIL, X-TAIL and domain-incremental learning, and further class-incremental ones, as data.

Where MTIL has a dataset, its split, names and templates are the default. Most of its names and templates are those
that CLIP's authors published. They were checked against JiazuoYu/MoE-Adapters4CL and LAMDA-CL/C3Box.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from raycl.data.benchmarks import Benchmark, digits, imagenet, shipped_list
from raycl.data.benchmarks.imagenet100 import open_ilsvrc
from raycl.data.classes.names import makes_no_prompt
from raycl.data.classes.templates import GENERIC, PHOTO
from raycl.data.files.download import TorchvisionDownload
from raycl.data.files.text import as_number, read_lines
from raycl.data.formats import VALIDATION_FIRST
from raycl.data.formats.official import (
    CoopSplit,
    DomainFolders,
    Layout,
    Lines,
    RandomFifth,
    class_folders,
    coop_lists,
    flowers,
    packed,
)
from raycl.data.formats.packed import cifar_download
from raycl.data.layouts import rooted
from raycl.data.listing import Listing
from raycl.data.spec import DatasetSpec
from raycl.errors import InputError

Rename = Callable[[Listing], Listing]

PILOT = "Get the archive that LAMDA-PILOT's README links, and unpack it there as train/<class>/ and test/<class>/."
CORE50_SESSIONS = ("s11", "s4", "s2", "s9", "s1", "s6", "s5", "s8")
CORE50_KINDS = (
    "plug adapter",
    "mobile phone",
    "scissors",
    "light bulb",
    "can",
    "glasses",
    "ball",
    "marker",
    "cup",
    "remote control",
)
DIGITS = tuple(f"{digit} - {word}" for digit, word in enumerate(digits.NAMES))
CALTECH_NAMES = {
    "Faces": "off-center face",
    "Faces_easy": "centered face",
    "Leopards": "leopard",
    "Motorbikes": "motorbike",
    "airplanes": "airplane",
    "car_side": "side of a car",
    "cougar_body": "body of a cougar cat",
    "cougar_face": "face of a cougar cat",
    "crocodile_head": "head of a crocodile",
    "flamingo_head": "head of a flamingo",
    "snoopy": "snoopy (cartoon beagle)",
    "yin_yang": "yin and yang symbol",
}
CALTECH_TEMPLATES = tuple(
    form.replace("ARTICLE", article)
    for article in ("a", "the")
    for form in (
        *(
            f"a {kind} of ARTICLE {{}}."
            for kind in ("photo", "painting", "sculpture", "sketch", "tattoo", "rendition", "drawing", "doodle")
        ),
        *(f"ARTICLE {kind} {{}}." for kind in ("plastic", "toy", "embroidered", "cartoon", "plushie", "origami")),
        *("ARTICLE {} in a video game.", "art of ARTICLE {}.", "graffiti of ARTICLE {}."),
    )
)
EUROSAT_NAMES = {
    "AnnualCrop": "annual crop land",
    "Forest": "forest",
    "HerbaceousVegetation": "brushland or shrubland",
    "Highway": "highway or road",
    "Industrial": "industrial buildings or commercial buildings",
    "Pasture": "pasture land",
    "PermanentCrop": "permanent crop land",
    "Residential": "residential buildings or homes or apartments",
    "River": "river",
    "SeaLake": "lake or sea",
}


def _each(rename: Callable[[str], str]) -> Rename:
    return lambda listing: replace(listing, names=tuple(map(rename, listing.names)))


def _mapped(names: Mapping[str, str]) -> Rename:
    return _each(lambda name: names.get(name, name))


def _numbered(names: Sequence[str], first: int) -> Rename:
    """Name the labels, which count from `first`, or from 0 as on the Hub. A copy's own names are kept."""

    def rename(listing: Listing) -> Listing:
        start = 0 if 0 in (labels := [as_number(word) for word in listing.ids]) else first
        known = dict[int | None, str](enumerate(names, start))
        if all(map(makes_no_prompt, listing.names)) and all(label in known for label in labels):
            return replace(listing, names=tuple(known[label] for label in labels))
        return listing

    return rename


def _benchmark(layout: Layout, summary: str, templates: tuple[str, ...] = GENERIC, **fields: Any) -> Benchmark:
    how = "Needs your copy." if isinstance(layout.source, str) else "Downloads itself."
    fields = {"folders": layout.folders, "by_name": False, **fields}
    return Benchmark(layout.name, f"{summary} {how}", layout, templates, **fields)


def _of_mtil(
    layout: Layout, summary: str, templates: tuple[str, ...], coop: Mapping[str, Any] = {}, **fields: Any
) -> Benchmark:
    lists: dict[str, Mapping[str, Any]] = {"mtil": {}, **coop_lists(layout.name, layout.folders, **coop)}
    return _benchmark(layout, summary, templates, lists=lists, **fields)


def _in_moe_adapters_order(spec: DatasetSpec) -> Listing:
    """Tiny-ImageNet in MoE-Adapters' class order. That order lists labels, which count the lines of wnids.txt."""
    listing = TINY_IMAGENET(spec)
    root = rooted(spec, TINY_IMAGENET.name, *TINY_IMAGENET.folders).root
    wnids = read_lines(root / "wnids.txt", "lists") if root else []
    order = [int(label) for line in shipped_list("moe-adapters-tiny-imagenet") for label in line.split()]
    if len(wnids) != len(order):
        raise InputError(f"this order needs the official layout, whose wnids.txt has {len(order)} lines.", "lists")
    return replace(listing, order=tuple(wnids[label] for label in order))


MNIST = replace(
    packed("mnist", "MNIST", TorchvisionDownload("MNIST", "MNIST", "MNIST"), "raw/*-ubyte"), rename=_numbered(DIGITS, 0)
)
TINY_IMAGENET = Layout(
    "tiny_imagenet",
    ("tiny-imagenet-200",),
    "Unpack http://cs231n.stanford.edu/tiny-imagenet-200.zip there.",
    rename=imagenet.with_names,
    tests=VALIDATION_FIRST,
)

BENCHMARKS = (
    _benchmark(
        Layout(
            "aircraft",
            ("fgvc-aircraft-2013b/data", "fgvc_aircraft", "data"),
            TorchvisionDownload("FGVCAircraft", "fgvc-aircraft-2013b/data", "fgvc_aircraft"),
            "variants.txt",
            Lines(
                "images_variant_train.txt",
                "images_variant_test.txt",
                r"(?P<path>\S+) (?P<label>.+)",
                "images/{}.jpg",
                "variants.txt",
            ),
        ),
        "100 variants of aircraft (FGVC-Aircraft).",
        ("a photo of a {}, a type of aircraft.", "a photo of the {}, a type of aircraft."),
        classes=100,
        has_numeric_names=True,
        folders=("fgvc-aircraft-2013b", "fgvc_aircraft"),
        lists={"mtil": {}, "coop": {}, "xtail": {"templates": PHOTO}},
    ),
    _of_mtil(
        Layout(
            "caltech101",
            ("caltech-101", "caltech101"),
            TorchvisionDownload("Caltech101", "caltech101", "caltech101"),
            "101_ObjectCategories",
            RandomFifth("101_ObjectCategories", ignored=("BACKGROUND_Google",)),
            _mapped(CALTECH_NAMES),
        ),
        "101 kinds of object; 6,941 and 1,736 images.",
        CALTECH_TEMPLATES,
        coop={"classes": 100},
        classes=101,
        images=8_677,
    ),
    _of_mtil(
        Layout(
            "dtd",
            ("dtd/dtd", "dtd"),
            TorchvisionDownload("DTD", "dtd/dtd", "dtd"),
            "labels/train1.txt",
            Lines("labels/train1.txt", "labels/test1.txt", r"(?P<path>(?P<label>[^/]+)/.+)", "images/{}"),
        ),
        "47 textures; 1,880 images in each split.",
        tuple(
            f"a photo of {article} {{}} {noun}."
            for article in ("a", "the")
            for noun in ("texture", "pattern", "thing", "object")
        ),
        classes=47,
        images=3_760,
    ),
    _of_mtil(
        Layout(
            "eurosat",
            ("eurosat",),
            TorchvisionDownload("EuroSAT", "eurosat", "eurosat"),
            "2750",
            RandomFifth("2750"),
            _mapped(EUROSAT_NAMES),
        ),
        "10 kinds of land from a satellite; 21,600 and 5,400 images.",
        tuple(f"a centered satellite photo of {article}{{}}." for article in ("", "a ", "the ")),
        coop={"xtail_names": "{} satellite location"},
        classes=10,
        images=27_000,
    ),
    _of_mtil(
        Layout(
            "flowers102",
            ("oxford_flowers", "flowers-102"),
            TorchvisionDownload("Flowers102", "flowers-102", "flowers-102"),
            "setid.mat",
            flowers,
            _numbered(shipped_list("flowers102"), 1),
        ),
        "102 flowers (Oxford).",
        ("a photo of a {}, a type of flower.",),
        classes=102,
        synonyms={"pink-yellow dahlia": "pink and yellow dahlia", "ball moss": "air plant"},  # as in CuPL
    ),
    _of_mtil(
        Layout(
            "food101",
            ("food-101",),
            TorchvisionDownload("Food101", "food-101", "food-101"),
            "meta/train.txt",
            Lines("meta/train.txt", "meta/test.txt", r"(?P<path>(?P<label>[^/]+)/.+)", "images/{}.jpg"),
        ),
        "101 dishes; 75,750 and 25,250 images.",
        ("a photo of a {}, a type of food.",),
        classes=101,
        images=101_000,
    ),
    _benchmark(
        MNIST,
        "10 handwritten digits; 60,000 and 10,000 images.",
        ('a photo of the number: "{}".',),
        classes=10,
        images=70_000,
        defaults={"augment": "none"},  # a mirrored digit is no digit
        lists={
            "mtil": {},
            "xtail": {"open": lambda spec: _each('number: "{}"'.format)(MNIST(spec)), "templates": PHOTO},
        },
    ),
    _of_mtil(
        Layout(
            "pets",
            ("oxford_pets", "oxford-iiit-pet"),
            TorchvisionDownload("OxfordIIITPet", "oxford-iiit-pet", "oxford-iiit-pet"),
            "annotations/trainval.txt",
            Lines(
                "annotations/trainval.txt",
                "annotations/test.txt",
                r"(?P<path>(?P<name>\S+)_\d+) (?P<label>\d+) .*",
                "images/{}.jpg",
            ),
            _each(str.title),
        ),
        "37 breeds of cats and dogs (Oxford-IIIT).",
        ("a photo of a {}, a type of pet.",),
        classes=37,
    ),
    _of_mtil(
        Layout(
            "sun397",
            ("sun397",),
            "Its address is dead. Put a copy there as SUN397/<letter>/<class>/, with SUN397/ClassName.txt. "
            "Or add `hub: tanganke/sun397`, which is a subset.",
            "SUN397/ClassName.txt",
            RandomFifth("SUN397", classes="SUN397/ClassName.txt"),
        ),
        "397 scenes; 87,003 and 21,751 images.",
        ("a photo of a {}.", "a photo of the {}."),
        classes=397,
        images=108_754,
    ),
    _benchmark(
        Layout(
            "ucf101",
            ("ucf101",),
            "Put UCF-101-midframes/ and split_zhou_UCF101.json there, from the links in CoOp's DATASETS.md.",
            rename=_each(lambda name: re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)),
        ),
        "101 actions, each image the middle frame of a video.",
        tuple(
            f"a {kind} of {article} person {verb}{{}}."
            for verb in ("", "using ", "doing ", "during ", "performing ", "practicing ")
            for article in ("a", "the")
            for kind in ("photo", "video", "example", "demonstration")
        ),
        classes=101,
        lists={"coop": {"open": CoopSplit("ucf101", ("ucf101",))}},
    ),
    _benchmark(
        Layout("objectnet", ("objectnet",), PILOT),
        "200 household objects in unusual poses.",
        (
            *("itap of a {}.", "a bad photo of the {}.", "a origami {}.", "a photo of the large {}."),
            *("a {} in a video game.", "art of the {}.", "a photo of the small {}."),
        ),
        classes=200,
    ),
    _benchmark(
        Layout(
            "imagenet_a",
            ("imagenet-adversarial/imagenet-a", "imagenet-a"),
            PILOT,
            "n[0-9]*",
            class_folders,
            imagenet.with_names,
        ),
        "200 ImageNet classes, in images that fool a ResNet.",
        imagenet.templates(),
        classes=200,
    ),
    _benchmark(Layout("omnibenchmark", ("omnibenchmark",), PILOT), "300 classes of many realms.", classes=300),
    _benchmark(
        TINY_IMAGENET,
        "200 ImageNet classes at 64 pixels; 100,000 and 10,000 images.",
        ("a bad photo of a {}.",),
        classes=200,
        images=110_000,
        lists={"moe_adapters": {"open": _in_moe_adapters_order}},
    ),
    _benchmark(
        packed(
            "cifar10",
            "CIFAR10",
            cifar_download(10, "c58f30108f718f92721af3b95e74349a", "cifar-10-batches-py"),
            "batches.meta",
        ),
        "10 classes; 50,000 and 10,000 images.",
        classes=10,
        images=60_000,
    ),
    Benchmark(
        "imagenet1k",
        "All 1,000 classes of ILSVRC2012. Needs your copy.",
        lambda spec: open_ilsvrc(rooted(spec, "imagenet1k", "imagenet/images", "imagenet")),
        imagenet.templates(),
        classes=1000,
        folders=("imagenet/images", "imagenet"),
        by_name=False,
    ),
    _benchmark(
        Layout(
            "domainnet",
            ("DomainNet", "domainnet"),
            "Get the cleaned version from ai.bu.edu/M3SDA, and put each <domain>/ there, with <domain>_train.txt and "
            "<domain>_test.txt.",
            "*_train.txt",
            Lines("{domain}_train.txt", "{domain}_test.txt", r"(?P<path>[^/]+/(?P<name>[^/]+)/.+) (?P<label>\d+)"),
        ),
        "345 classes in six domains.",
        domains=("clipart", "infograph", "painting", "quickdraw", "real", "sketch"),
    ),
    _benchmark(
        Layout(
            "office_home",
            ("OfficeHomeDataset_10072016", "OfficeHome", "office_home"),
            "Get it from hemanthdv.github.io/officehome-dataset, and unpack it there as <domain>/<class>/.",
            "*/*",
            DomainFolders(test_share=0.3),
        ),
        "65 classes in four domains, with no official split.",
        classes=65,
        domains=("Art", "Clipart", "Product", "Real_World"),
    ),
    _benchmark(
        Layout(
            "core50",
            ("core50/core50_128x128", "core50_128x128"),
            "Get core50_128x128.zip from vlomonaco.github.io/core50, and unpack it there.",
            "s[0-9]*/o[0-9]*",
            DomainFolders(tested=("s3", "s7", "s10"), is_one_video_a_class=True),
            _mapped({f"o{number + 1}": f"{CORE50_KINDS[number // 5]} {number % 5 + 1}" for number in range(50)}),
        ),
        "50 objects in eight sessions, all tested on three others.",
        classes=50,
        domains=CORE50_SESSIONS,
    ),
)
