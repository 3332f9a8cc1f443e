"""What the benchmarks drawn from ImageNet share: OpenAI's class names and prompts."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache

from raycl.data.benchmarks import shipped_list, shipped_names
from raycl.data.classes.names import WNID
from raycl.data.files.text import as_number
from raycl.data.listing import Listing


def templates() -> tuple[str, ...]:
    """The 80 templates that CLIP's authors gave for ImageNet."""
    return shipped_list("imagenet-templates")


@cache
def class_names() -> dict[str, str]:
    """OpenAI's name for each WordNet id of ImageNet-1k, in the order of its labels. Two names occur twice."""
    return shipped_names("imagenet1k")


def with_names(listing: Listing) -> Listing:
    """Classes go by WordNet id, and have OpenAI's names, whether the data has ids as labels or as names."""
    names = class_names()
    if all(WNID.fullmatch(name) for name in listing.names):
        ids = listing.names
    elif [as_number(word) for word in listing.ids] == list(range(len(names))):
        ids = tuple(names)
    else:
        return listing
    return replace(listing, ids=ids, names=tuple(names.get(wnid, wnid) for wnid in ids))


def renamed(listing: Listing, names: Mapping[str, str]) -> Listing:
    """The listing with a paper's names, by WordNet id."""
    return replace(listing, names=tuple(names.get(*pair) for pair in zip(listing.ids, listing.names, strict=True)))
