"""The further benchmarks, in miniature. Where torchvision reads a layout, its reading is the expected one."""

import json
import pickle
import shutil
import struct
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.io import savemat
from torchvision import datasets

from raycl.data import registry
from raycl.data.benchmarks import Benchmark, catalogue, imagenet
from raycl.data.classes.templates import GENERIC
from raycl.data.layouts import open_layout
from raycl.data.registry import benchmarks, find_benchmark, templates_of
from raycl.errors import DownloadFailed
from tests.data.miniatures import examples, miniature, picture, put, write_folders
from tests.data.support import NAMES, PETS, dataset_of, refusal, spec_of, stream_of, write_parquet


def write_lists(folder, image, line, train, test):
    """Returns each split's stems and labels. Classes are listed last first, so that nothing follows from the order."""
    rows = {"train": [], "test": []}
    for split, label, file, content in list(examples(3))[::-1]:
        rows[split].append((stem := file.removesuffix(".png"), label))
        put(folder / image(stem, label), content)
    for split, name in (("train", train), ("test", test)):
        put(folder / name, "".join(f"{line(*row)}\n" for row in rows[split]))
    return rows


def aircraft(root):
    folder, names = root / "fgvc-aircraft-2013b/data", ["707-320", "Yak-42", "DC-3 Dakota"]
    put(folder / "variants.txt", "\n".join(names))
    lists = [f"images_variant_{split}.txt" for split in ("train", "test")]
    write_lists(folder, lambda stem, _: f"images/{stem}.jpg", lambda stem, k: f"{stem} {names[k]}", *lists)
    return [datasets.FGVCAircraft(root, split) for split in ("train", "test")]


def dtd(root):
    def line(stem, k):
        return f"{('banded', 'polka-dotted', 'woven')[k]}/{stem}.jpg"

    write_lists(root / "dtd/dtd", lambda *row: f"images/{line(*row)}", line, "labels/train1.txt", "labels/test1.txt")
    return [datasets.DTD(root, split) for split in ("train", "test")]


def food101(root):
    folder, names = root / "food-101", ["apple_pie", "cheese_plate", "cheesecake"]

    def line(stem, k):
        return f"{names[k]}/{stem}"

    rows = write_lists(folder, lambda *row: f"images/{line(*row)}.jpg", line, "meta/train.txt", "meta/test.txt")
    for split, own in rows.items():
        by_class = {name: [line(*row) for row in own if row[1] == k] for k, name in enumerate(names)}
        put(folder / f"meta/{split}.json", json.dumps(by_class))
    return [datasets.Food101(root, split) for split in ("train", "test")]


def pets(root):
    def name(stem, k):
        return f"{('Abyssinian', 'american_bulldog', 'Bengal')[k]}_{int(stem[1] == 'r')}{stem[-1]}"

    lists = "annotations/trainval.txt", "annotations/test.txt"
    write_lists(
        root / "oxford-iiit-pet",
        lambda *row: f"images/{name(*row)}.jpg",
        lambda stem, k: f"{name(stem, k)} {k + 1} 1 1",
        *lists,
    )
    return [datasets.OxfordIIITPet(root, split) for split in ("trainval", "test")]


def fifth(dataset):
    size = int(0.8 * len(dataset))
    return torch.utils.data.random_split(dataset, [size, len(dataset) - size], torch.Generator().manual_seed(42))


def write_numbered(folder, names, stem="image_{:04d}"):
    for name in names:
        for number in range(1, 16):
            put(folder / name / f"{stem.format(number)}.jpg", picture(name, number))


def caltech101(root):
    write_numbered(root / "caltech101/101_ObjectCategories", ["BACKGROUND_Google", "Faces_easy", "ant", "sea_horse"])
    return fifth(datasets.Caltech101(root))


def eurosat(root):
    write_numbered(root / "eurosat/2750", ["AnnualCrop", "River", "SeaLake"], "x_{}")
    return fifth(datasets.EuroSAT(root))


def mnist(root):
    for prefix, count in (("train", 20), ("t10k", 10)):
        pixels = np.random.RandomState(count).bytes(count * 16)
        put(root / f"MNIST/raw/{prefix}-images-idx3-ubyte", struct.pack(">4I", 2051, count, 4, 4) + pixels)
        put(
            root / f"MNIST/raw/{prefix}-labels-idx1-ubyte",
            struct.pack(">2I", 2049, count) + bytes(range(10)) * (count // 10),
        )
    return [datasets.MNIST(root, train) for train in (True, False)]


def contents(examples):
    return sorted((int(label), image.convert("RGB").tobytes()) for image, label in examples)


@pytest.mark.parametrize(
    ("write", "names"),
    [
        (aircraft, ("707-320", "Yak-42", "DC-3 Dakota")),
        (dtd, ("banded", "polka-dotted", "woven")),
        (food101, ("apple pie", "cheese plate", "cheesecake")),
        (pets, ("Abyssinian", "American Bulldog", "Bengal")),
        (caltech101, ("centered face", "ant", "sea horse")),
        (eurosat, ("annual crop land", "river", "lake or sea")),
        (mnist, tuple(datasets.MNIST.classes)),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_published_layout_gives_torchvisions_examples(tmp_path, write, names):
    expected = write(tmp_path)
    dataset = pickle.loads(pickle.dumps(dataset_of(tmp_path, benchmark=write.__name__, lists="MTIL")))
    assert dataset.classes == names
    for split, theirs in zip((dataset.train, dataset.test), expected, strict=True):
        assert contents((split.image(at), label) for at, label in enumerate(split.labels)) == contents(theirs)
    [size] = dataset.cautions
    assert "and this copy has" in size


def test_flowers_have_their_names_by_label_from_1_or_from_0(tmp_path):
    folder, rows = tmp_path / "flowers-102", list(examples(4))
    for number, row in enumerate(rows, 1):
        put(folder / f"jpg/image_{number:05d}.jpg", row[3])
    savemat(folder / "imagelabels.mat", {"labels": np.array([[row[1] + 1 for row in rows]], np.uint8)})
    savemat(folder / "setid.mat", {"trnid": [range(1, 13)], "tstid": [range(13, 21)]})
    hub = write_parquet(tmp_path / "hub", list("0123"))
    assert dataset_of(folder, benchmark="flowers102").classes == tuple(datasets.Flowers102.classes[:4])
    assert stream_of(folder, benchmark="flowers102").key == stream_of(hub, benchmark="flowers102").key


def test_sun397s_classes_are_nested_and_in_the_order_of_its_list(tmp_path):
    paths = ["c/church/outdoor", "a/art_school", "c/church/indoor"]
    write_numbered(tmp_path / "SUN397", paths, "sun_{}")
    put(tmp_path / "SUN397/ClassName.txt", "".join(f"/{path}\n" for path in paths))
    dataset = dataset_of(tmp_path, benchmark="sun397")
    assert (dataset.classes, len(dataset.test)) == (("church/outdoor", "art school", "church/indoor"), 9)
    assert all(paths[label] in dataset.train.describe(at) for at, label in enumerate(dataset.train.labels))


def write_coop(folder, images, names):
    splits = {"train": [], "val": [], "test": []}
    for split, label, file, content in examples(len(names), folder.name):
        put(folder / images / f"c{label}" / file, content)
        splits["val" if file.endswith("_2.png") else split].append([f"c{label}/{file}", label, names[label]])
    put(folder / "split_zhou_Any.json", json.dumps(splits))


def test_xtail_finds_each_part_in_one_root_and_leaves_val_out(tmp_path):
    write_coop(tmp_path / "eurosat", "2750", ["Forest", "Sea or Lake"])
    write_coop(tmp_path / "stanford_cars", "", ["2012 Audi", "2007 BMW"])
    mnist(tmp_path)
    write_parquet(tmp_path / "other", PETS)
    parts = [{"benchmark": name} for name in ("eurosat", "cars196", "mnist")]
    keys = {"root": tmp_path, "scenario": "open", "lists": "xtail", "parts": parts}
    dataset = dataset_of(**keys)
    assert dataset.classes[1:5] == ("Sea or Lake satellite location", "2012 Audi", "2007 BMW", 'number: "0 - zero"')
    assert [len(part.train) for part in dataset.parts] == [4, 4, 20]
    assert {find_benchmark(part).templates for part in spec_of(**keys).each_part()} == {("a photo of a {}.",)}
    assert dataset_of(tmp_path, benchmark="eurosat", lists="coop").classes == ("Forest", "Sea or Lake")
    assert "sun397 has no split_zhou" in refusal(**keys | {"parts": [{"benchmark": "sun397"}]})
    assert "Its address is dead" in refusal(**keys | {"lists": "mtil", "parts": [{"benchmark": "sun397"}]})


def test_the_split_in_use_is_named_where_a_copy_has_coops_file(tmp_path, warnings):
    write_coop(tmp_path / "ucf101", "UCF-101-midframes", ["Apply_Eye_Makeup", "YoYo"])
    assert dataset_of(tmp_path, benchmark="ucf101").classes == ("Apply Eye Makeup", "Yo Yo")
    write_coop(tmp_path / "oxford_flowers", "jpg", ["rose", "lotus"])
    assert "is read in CoOp's split" in dataset_of(tmp_path, benchmark="flowers102").cautions[0]
    dtd(tmp_path)
    put(tmp_path / "dtd/dtd/split_zhou_DescribableTextures.json", "never read")
    assert "`lists: coop` chooses" in dataset_of(tmp_path, benchmark="dtd").cautions[0]


def test_templates_are_as_many_as_published():
    counts = {"aircraft": 2, "caltech101": 34, "dtd": 8, "eurosat": 3, "sun397": 2, "ucf101": 48, "objectnet": 7}
    assert {name: len(set(benchmarks()[name].templates)) for name in counts} == counts
    assert len(templates_of(spec_of(name="cars196", lists="mtil"))) == 9


def test_tiny_imagenet_tests_on_val_and_has_moe_adapters_order(tmp_path):
    root, wnids, lines = tmp_path / "tiny-imagenet-200", list(imagenet.class_names())[:200][::-1], ""
    for wnid in wnids:
        put(root / f"train/{wnid}/images/0.JPEG", picture(wnid))
        put(root / f"val/images/{wnid}.JPEG", picture(wnid, "val"))
        lines += f"{wnid}.JPEG\t{wnid}\t0\t0\t9\t9\n"
    for file, text in (
        (f"train/{wnid}/{wnid}_boxes.txt", ""),
        ("val/val_annotations.txt", lines),
        ("wnids.txt", "\n".join(wnids)),
    ):
        put(root / file, text)
    dataset = dataset_of(tmp_path, benchmark="tiny_imagenet", lists="moe_adapters")
    assert [dataset.classes[k] for k in dataset.order[:3]] == [imagenet.class_names()[wnids[k]] for k in (131, 181, 22)]
    assert len(dataset.test) == 200 and len(dataset.cautions) == 1


def test_imagenet_a_and_1k_have_openais_names(tmp_path):
    wnids = list(imagenet.class_names())[:2]
    write_numbered(tmp_path / "imagenet-a", wnids)
    write_folders(tmp_path / "imagenet/images", wnids, test="val")
    for name, tested in (("imagenet_a", 6), ("imagenet1k", 4)):
        dataset = dataset_of(tmp_path, benchmark=name)
        assert (dataset.classes, len(dataset.test)) == (("tench", "goldfish"), tested)


def domains(tmp_path, name, *own):
    parts = [{"benchmark": name, "domain": domain} for domain in own]
    return {"root": miniature(name, tmp_path)["root"], "scenario": "domain", "parts": parts}


def test_a_class_may_lack_training_images_in_a_domain_of_domainnet(tmp_path):
    keys = domains(tmp_path, "domainnet", "clipart", "Painting")
    file = tmp_path / "domainnet/painting_train.txt"
    put(file, "\n".join(file.read_text().splitlines()[:-3]))
    stream = stream_of(**keys)
    assert (stream.task_examples, stream.sizes, len(stream.test)) == ((30, 27), (10, 0), 40)
    assert "bal" in stream.classes and not dataset_of(**keys).cautions
    assert "needs one of its domains: clipart" in refusal(keys["root"], benchmark="domainnet", domain="clip")
    assert "has no domains" in refusal(tmp_path, benchmark="dtd", domain="clipart")


def test_office_home_holds_a_share_out_and_core50_has_one_test_set(tmp_path):
    office = stream_of(**domains(tmp_path, "office_home", "Art", "Real_World"))
    assert office.task_examples == (30, 30) and not office.shares_test
    core = stream_of(**domains(tmp_path, "core50", "s11", "s4"))
    assert core.shares_test and len(core.test) == 3 * 10 * 5
    assert {"plug adapter 1", "mobile phone 5"} < set(core.classes)


def test_torchvision_downloads_once_and_a_bare_node_gets_its_own(tmp_path, monkeypatch):
    asked = []

    def download(root, download):
        asked.append(download)
        if len(asked) == 1:
            raise TimeoutError("no answer")
        shutil.copytree(tmp_path / "copy/dtd", root / "dtd")

    dtd(tmp_path / "copy")
    monkeypatch.setattr(datasets, "DTD", download)
    with pytest.raises(DownloadFailed, match="no answer"):
        stream_of(tmp_path / "new", benchmark="dtd")
    stream = stream_of(tmp_path / "new", benchmark="dtd")
    assert stream.key == stream_of(tmp_path / "new", benchmark="dtd").key and len(asked) == 2
    assert not stream.train.source.paths()
    shutil.rmtree(tmp_path / "new")
    assert np.array_equal(stream.train.image(0), stream_of(tmp_path / "copy", benchmark="dtd").train.image(0))


def test_cifar10s_download_is_torchvisions():
    download = benchmarks()["cifar10"].open.source
    assert (download.url, download.md5) == (datasets.CIFAR10.url, datasets.CIFAR10.tgz_md5)
    assert download.folder == datasets.CIFAR10.base_folder


def test_a_new_benchmarks_name_with_a_root_stays_your_own_data(tmp_path, warnings):
    root = write_folders(tmp_path, PETS)
    assert stream_of(root, name="pets").key == stream_of(root).key
    assert "write `benchmark: pets`" in warnings()
    assert dataset_of(root, name="pets").classes == NAMES
    assert find_benchmark(spec_of(root, name="pets")).templates == templates_of(spec_of(root, name="pets")) == GENERIC
    assert find_benchmark(spec_of(root, benchmark="pets")).classes == find_benchmark(spec_of(name="Pets")).classes == 37
    assert "write `benchmark: pets`" in refusal(tmp_path / "typo", name="pets")
    assert "Did you mean pets?" in refusal(root, benchmark="pet")
    assert "Choose from: mtil, coop, xtail" in refusal(root, benchmark="pets", lists="clap")
    assert "no lists called coop. Remove" in refusal(root, lists="coop")


def test_another_packages_benchmark_keeps_its_name(tmp_path, monkeypatch):
    theirs = Benchmark("Pets", "Theirs.", open_layout)
    monkeypatch.setattr(registry, "entry_points", lambda group: [SimpleNamespace(load=lambda: theirs)])
    monkeypatch.setattr(registry, "benchmarks", benchmarks.__wrapped__)
    assert find_benchmark(spec_of(tmp_path, name="pets")) == replace(theirs)
    assert len(registry.benchmarks()) == 9 + len(catalogue.BENCHMARKS)
