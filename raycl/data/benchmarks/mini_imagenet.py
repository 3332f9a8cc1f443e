"""Mini-ImageNet (Vinyals et al., Matching Networks for One Shot Learning, 2016), with all classes in both splits."""

from dataclasses import replace
from pathlib import Path

from raycl.data.benchmarks import Benchmark, imagenet
from raycl.data.benchmarks.published import lang_cl_descriptions
from raycl.data.cautions import caution
from raycl.data.formats import VALIDATION_FIRST
from raycl.data.formats.folder import list_folders, split_folders, subfolders
from raycl.data.formats.list_file import read_list
from raycl.data.formats.lists import every, list_entries
from raycl.data.layouts import absent, detect_format, open_layout, rooted
from raycl.data.listing import Listing
from raycl.data.spec import DatasetSpec

FOLDERS = ("miniImageNet", "mini-imagenet", "mini_imagenet", "miniimagenet")


def _open(spec: DatasetSpec) -> Listing:
    spec = rooted(spec, "mini_imagenet", *FOLDERS)
    if spec.root and not (spec.train or spec.format) and (spec.root / "split/train.csv").is_file():  # CEC's layout
        spec = spec.model_copy(update={"train": "split/train.csv", "test": spec.test or "split/test.csv"})
    layout = detect_format(spec)
    if layout is None and not (spec.root and spec.root.is_dir() and subfolders(spec.root)):
        raise absent(
            spec,
            "Put it there as train/<wnid>/ and val/<wnid>/. "
            "Or, if you accept ImageNet's terms of access, add `hub: timm/mini-imagenet`.",
        )
    if (
        spec.root
        and spec.root.is_dir()
        and not (spec.train or spec.test)
        and (pooled := _few_shot(spec, spec.root, layout))
    ):
        caution(f"{spec.root} is split by class, for few-shot learning, so it is split again by image.")
        return imagenet.with_names(replace(pooled, test_share=1 / 6))
    return imagenet.with_names(open_layout(spec, VALIDATION_FIRST))


def _few_shot(spec: DatasetSpec, root: Path, layout: str | None) -> Listing | None:
    """All images as one split, if no two splits share a class."""

    def apart(splits: list[set[str]]) -> bool:
        return len(splits) > 1 and len(set.union(*splits)) == sum(map(len, splits))

    if layout == "folder" and apart([set(subfolders(root / name)) for name in split_folders(root)]):
        return list_folders(spec, split_folders(root), None)
    if layout == "list":
        files = [file for name in ("train", "val", "test") if (file := root / f"{name}.csv").is_file()]
        lists = [every(read_list(file, spec, "root")) for file in files]
        if apart([{label for _, label in entries} for entries in lists]):
            return list_entries(root, [entry for entries in lists for entry in entries], None)
    return None


BENCHMARK = Benchmark(
    "mini_imagenet",
    "100 ImageNet classes; usually 50,000 and 10,000 images. Needs your copy, or `hub`.",
    _open,
    templates=imagenet.templates(),
    classes=100,
    folders=FOLDERS,
    descriptions=lang_cl_descriptions(
        "mini_imagenet.json", "7b2b7456e468a7ae39a540bfa3143f89f5bf27e4c6cff0f061e75598fbae860b"
    ),
)
