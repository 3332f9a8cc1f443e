"""What the benchmarks drawn from ImageNet share: OpenAI's class names and prompts."""

import runpy
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from raycl.data.classes.names import WNID
from raycl.data.files.text import as_number
from raycl.data.listing import Listing


def _installed(package: str, name: str) -> Path:
    """A package's file. Importing open_clip or timm for it would load torch, which takes seconds."""
    spec = find_spec(package)
    assert spec and spec.origin
    return Path(spec.origin).parent / name


@cache
def _metadata() -> dict[str, Any]:
    return runpy.run_path(str(_installed("open_clip", "zero_shot_metadata.py")))


def templates() -> tuple[str, ...]:
    """The 80 that CLIP's authors gave for ImageNet."""
    return tuple(template("{}") for template in _metadata()["OPENAI_IMAGENET_TEMPLATES"])


@cache
def class_names() -> dict[str, str]:
    """OpenAI's name for each WordNet id of ImageNet-1k, in the order of its labels. Two names occur twice."""
    wnids = _installed("timm", "data/_info/imagenet_synsets.txt").read_text(encoding="utf-8").split()
    return dict(zip(wnids, _metadata()["IMAGENET_CLASSNAMES"], strict=True))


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
    """With a paper's own names, by WordNet id."""
    return replace(listing, names=tuple(names.get(*pair) for pair in zip(listing.ids, listing.names, strict=True)))
