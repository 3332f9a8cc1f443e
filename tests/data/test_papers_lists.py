"""Class lists, splits, descriptions and shots that papers published."""

import hashlib
import json
from dataclasses import replace

import pytest

from raycl.data.benchmarks import imagenet, imagenet_r, shipped_names, skin40
from raycl.data.classes.descriptions import read_descriptions
from raycl.data.files.download import FileDownload
from raycl.data.registry import benchmarks
from raycl.errors import InputError
from tests.data.miniatures import examples, miniature, picture, put, write_folders
from tests.data.support import PETS, dataset_of, refusal, spec_of, stream_of, write_parquet


def offer(server, name, text):
    server.files[f"/{name}"] = text.encode()
    return FileDownload(f"{server.url}/{name}", hashlib.sha256(text.encode()).hexdigest())


def offer_split(server, monkeypatch, split, line):
    for name in split:
        text = "".join(f"{line(own, label, file)} {label}\n" for own, label, file, _ in examples(2) if own == name)
        monkeypatch.setitem(split, name, offer(server, f"{name}.txt", text))


def test_claps_imagenet100_is_the_first_hundred_under_its_own_names(tmp_path):
    wnids = list(imagenet.class_names())[:101]
    for wnid in wnids:
        for split in ("train", "val"):
            put(tmp_path / split / wnid / "0.JPEG", picture(split, wnid) if wnid != wnids[-1] else "never read")
    classes = dataset_of(tmp_path, name="imagenet100", lists="clap").classes
    assert (len(classes), classes[20], classes[-1]) == (100, "water ouzel", "goose")
    assert list(shipped_names("clap-imagenet100")) == wnids[:100]


def test_claps_imagenet_r_has_its_split_and_names(tmp_path, server, monkeypatch):
    wnids = ["n01494475", "n01630670"]
    for _, label, file, content in examples(2):
        put(tmp_path / "imagenet-r" / wnids[label] / file, content)
    offer_split(server, monkeypatch, imagenet_r.CLAP_SPLIT, lambda split, label, file: f"{split}/{wnids[label]}/{file}")
    for _ in range(2):
        dataset = dataset_of(tmp_path, name="imagenet_r", lists="clap")
    assert (dataset.classes, len(server.asked)) == (("hammerhead", "newt"), 2)
    assert [dataset.test.describe(at).rpartition("/")[2][:4] for at in range(len(dataset.test))] == ["test"] * 4
    assert "Remove `test_share`" in refusal(tmp_path, name="imagenet_r", lists="clap", test_share=0.2)


def test_claps_vtab_names_its_numbered_folders(tmp_path):
    root = miniature("vtab", tmp_path)["root"]
    (tmp_path / "vtab/classes.txt").unlink()
    classes = stream_of(root, name="vtab", lists="clap").classes
    assert classes[::10] == (
        "airplane",
        "banded texture",
        "Abyssinian pet",
        "annual crop land",
        "mexican petunia flower",
    )


def test_lang_cls_skin40_is_picked_out_of_sd198(tmp_path, server, monkeypatch, own_data_cache):
    for _, label, file, content in examples(3):
        put(tmp_path / f"sd-198/images/Disease_({label})/{file}", content)
    put(tmp_path / "sd-198/classes.txt", "1 Acne\n2 Ulcer\n3 Wart")
    offer_split(server, monkeypatch, skin40.LANG_CL_SPLIT, lambda _, label, file: f"Disease_({label})/{file}")
    dataset = dataset_of(tmp_path, name="skin40", lists="lang_cl")
    assert (dataset.classes, len(dataset.train), len(dataset.test)) == (skin40.NAMES[:2], 6, 4)
    put(own_data_cache / "datasets/lists/test.txt", "edited")
    assert "SHA256 checksum" in refusal(tmp_path, name="skin40", lists="lang_cl")


def test_lang_cls_descriptions_are_found_under_either_list_of_names(tmp_path, server):
    keys = list(shipped_names("clap-imagenet-r").values())
    file = offer(server, "texts.json", json.dumps({key: [f"About {key}."] for key in keys}))
    benchmark = benchmarks()["imagenet_r"]
    benchmark = replace(benchmark, descriptions={"lang_cl": replace(benchmark.descriptions["lang_cl"], file=file)})
    spec = spec_of(tmp_path, name="imagenet_r", descriptions="lang_cl")
    for names in (keys, [imagenet.class_names()[wnid] for wnid in shipped_names("clap-imagenet-r")]):
        assert read_descriptions(spec, benchmark, names) == tuple((f"About {key}.",) for key in keys)
    with pytest.raises(InputError, match="Lang-CL has no descriptions"):
        read_descriptions(spec, benchmarks()["cars196"], ["Audi"])
    put(tmp_path / "lang_cl", '{"newt": "From a file of that name."}')
    assert read_descriptions(spec, benchmark, ["newt"]) == (("From a file of that name.",),)


@pytest.mark.parametrize("kind", ["paths", "rows"])
def test_shot_lists_fix_the_images_and_the_order(tmp_path, kind):
    rows = [row for row in examples(4) if row[0] == "train"]
    root = (write_folders if kind == "paths" else write_parquet)(tmp_path / "data", PETS)

    def write(*sessions):
        for number, chosen in enumerate(sessions, 1):
            lines = [f"Elsewhere/{PETS[rows[at][1]]}/{rows[at][2]}" if kind == "paths" else str(at) for at in chosen]
            put(tmp_path / f"lists/session_{number}.txt", "\n".join(lines))

    write([0, 1, 2, 3, 4], [11, 9], [7, 8])
    keys = {"base": 2, "increment": 1, "shots": 2, "shot_lists": tmp_path / "lists"}
    whole = dataset_of(root).train.digests
    for seed in (0, 1):
        stream = stream_of(root, seed, **keys)
        assert stream.train.digests.tolist() == whole[[0, 1, 2, 3, 4, 9, 11, 7, 8]].tolist()
    assert stream.classes[2:] == ("guinea pig", "dog") and len(stream.test) == 8
    assert "tasks have 2, 1, 1 classes" in refusal(root, **keys | {"increment": 2})
    assert "does not list 1 images" in refusal(root, **keys | {"shots": 1})
    (tmp_path / "lists/session_3.txt").unlink()
    assert "1 of the classes are in none" in refusal(root, **keys)
    put(tmp_path / "lists/session_3.txt", "12\nlost.png")
    assert "name no training image, or several: 12, lost.png" in refusal(root, **keys)


def test_mini_imagenet_opens_in_cecs_layout(tmp_path):
    wnids, lines = list(imagenet.class_names())[:2], dict.fromkeys(("train", "test"), "filename,label\n")
    for split, label, file, content in examples(2):
        put(tmp_path / "miniimagenet/images" / file, content)
        lines[split] += f"{file},{wnids[label]}\n"
    for split, text in lines.items():
        put(tmp_path / f"miniimagenet/split/{split}.csv", text)
    expected = stream_of(write_folders(tmp_path / "folders", wnids), name="mini_imagenet")
    assert stream_of(tmp_path, name="mini_imagenet").key == expected.key
