"""SimpleCIL's 50 classes of VTAB (Zhou et al., Revisiting Class-Incremental Learning with Pre-Trained Models).

Ten classes each of RESISC45, DTD, Pets, EuroSAT and Flowers arrive in that order.
"""

from dataclasses import replace

from raycl.data.benchmarks import Benchmark, shipped_list
from raycl.data.classes.names import in_order, makes_no_prompt
from raycl.data.layouts import absent, detect_format, open_layout, rooted
from raycl.data.listing import Listing
from raycl.data.spec import DatasetSpec
from raycl.errors import InputError


def _open(spec: DatasetSpec, names: tuple[str, ...] | None = None) -> Listing:
    spec = rooted(spec, "vtab", "vtab-cil/vtab", "vtab")
    if not detect_format(spec):
        raise absent(
            spec,
            "Get the archive that LAMDA-PILOT's README links (Google Drive id 1xUiwlnx4k0oDhYi26KL5KwrCAya-mvJ_), "
            "and unpack it there, as vtab-cil/vtab/train/ and vtab-cil/vtab/test/.",
        )
    listing = open_layout(spec)
    if names:
        return replace(listing, names=in_order(names, listing.ids, "CLAP's list", "lists"))
    if spec.class_names is None and all(map(makes_no_prompt, listing.names)):
        raise InputError(
            f"vtab's folders are numbers, which make no prompts. Put its {len(listing.ids)} names in "
            f"{spec.root}/classes.txt, one a line in the folders' order, or give them with this key. "
            "`lists: clap` gives those of CLAP's code.",
            "class_names",
        )
    return listing


BENCHMARK = Benchmark(
    "vtab",
    "50 classes of five domains, unshuffled; 1,796 and 8,619 images. Needs your copy.",
    _open,
    templates=("a photo of a {}.", "a photo of the {}."),
    defaults={"memory": 1000},
    classes=50,
    images=10_415,
    shuffled=False,
    folders=("vtab-cil/vtab",),
    lists={"clap": {"open": lambda spec: _open(spec, shipped_list("clap-vtab"))}},
)
