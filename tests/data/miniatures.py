"""Miniature copies of the benchmarks, with 3 + 2 tiny images a class. Those not in `CLASSES` have 10 classes."""

import io
import itertools
import json
import zlib

import numpy as np
from PIL import Image

from raycl.data.benchmarks import imagenet
from raycl.data.registry import benchmarks

CLASSES = {
    "cifar100": 100,
    "imagenet100": 100,
    "mini_imagenet": 100,
    "imagenet_r": 200,
    "cub200": 200,
    "vtab": 50,
    "cars196": 196,
    "skin40": 40,
    "tiny_imagenet": 200,
}
COUNTS = {"train": 3, "test": 2}


def miniature(name, folder):
    """Write a benchmark under `folder`, unless it is there. Returns the `datasets` keys that point at it."""
    if name == "digits":
        return {"name": name}
    root = folder / name
    if not root.exists():
        if name == "skin40":
            write_skin40(root)
        elif domains := benchmarks()[name].domains:
            write_domains(root, name, domains)
        else:
            write_folders(root, folder_names(name), salt=name)
        if name == "vtab":
            (root / "classes.txt").write_text("\n".join(words(50)))
    return {"name" if benchmarks()[name].by_name else "benchmark": name, "root": str(root)}


def with_miniatures(entry, folder):
    """A `datasets` entry of a sweep file, with miniatures in place of its data and of the files that it names."""
    replaced = ("root", "hub", "format", "train", "test", "test_share", "subset", "class_names", "lists", "shot_lists")
    keys = {key: value for key, value in entry.items() if key not in (*replaced, "descriptions")}
    if entry.get("shots"):
        keys["shots"] = 2
    if entry.get("parts"):
        return keys | {"parts": [with_miniatures(part, folder) for part in entry["parts"]]}
    keys |= miniature(name := entry.get("benchmark") or entry["name"], folder)
    if entry.get("descriptions"):
        from raycl.data.registry import open_dataset
        from raycl.data.spec import DatasetSpec

        classes = open_dataset(DatasetSpec.parse(keys)).classes
        file = folder / f"{name}-descriptions.json"
        file.write_text(json.dumps({word: [f"A {word} is small.", f"This is a {word}."] for word in classes}))
        keys["descriptions"] = str(file)
    return keys


def words(count):
    """Different names, in sorted order."""
    return ["".join(letters) for letters in itertools.product("bdgkmprt", "aeiou", "lnrsxz")][:count]


def folder_names(name):
    count = CLASSES.get(name, 10)
    if "imagenet" in name:
        return list(imagenet.class_names())[:count]
    if name == "cub200":
        return [f"{number:03d}.{word.title()}_Warbler" for number, word in enumerate(words(count), 1)]
    return [str(number) for number in range(10, 60)] if name == "vtab" else words(count)


def picture(*identity):
    """A PNG file's bytes, which are the same for the same arguments, and else differ."""
    pixels = np.random.default_rng(zlib.crc32(repr(identity).encode())).integers(256, size=(4, 4, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def examples(classes, salt=""):
    """The split, label, file name and content of each image."""
    for (split, count), label in itertools.product(COUNTS.items(), range(classes)):
        for index in range(count):
            yield split, label, f"{split}{label:03d}_{index}.png", picture(salt, split, label, index)


def write_folders(root, names, test="test", salt=""):
    for split, label, file, content in examples(len(names), salt):
        put(root / (test if split == "test" else split) / names[label] / file, content)
    return root


def write_skin40(root):
    lines = {"train": "", "test": ""}
    for split, label, file, content in examples(40, "skin40"):
        put(root / "images" / file, content)
        lines[split] += f"{file} {label}\n"
    put(root / "train_1.txt", lines["train"])
    put(root / "val_1.txt", lines["test"])
    return root


def write_domains(root, name, domains):
    classes = [f"o{number}" for number in range(1, 11)] if name == "core50" else words(10)
    for domain in (*domains, *(("s3", "s7", "s10") if name == "core50" else ())):
        lines = {"train": "", "test": ""}
        for split, label, file, content in examples(10, domain):
            put(root / (path := f"{domain.replace('_', ' ')}/{classes[label]}/{file}"), content)
            lines[split] += f"{path} {label}\n"
        for split, text in lines.items() if name == "domainnet" else ():
            put(root / f"{domain}_{split}.txt", text)
