"""Each benchmark opens from its official layout and from the pre-split one, with the same result."""

import hashlib
import json
import pickle
import shutil

import numpy as np
import pytest
from scipy.io import savemat

from raycl.data.benchmarks import cifar100, imagenet
from raycl.data.registry import benchmarks, find_benchmark
from tests.data.miniatures import CLASSES, examples, miniature, put, words, write_folders, write_skin40
from tests.data.support import dataset_of, refusal, spec_of, stream_of, write_parquet

WNIDS = ("n01440764", "n01443537", "n01484850", "n01491361")
FISH = ("tench", "goldfish", "great white shark", "tiger shark")
BIRDS = ("001.Black_footed_Albatross", "002.Laysan_Albatross", "003.Sooty_Albatross")


def structs(fields, rows):
    return np.array([rows], dtype=[(field, "O") for field in fields])


def write_cub(root):
    listed = list(examples(len(BIRDS)))[::-1]
    for _, label, file, content in listed:
        put(root / "images" / BIRDS[label] / file, content)
    put(root / "images.txt", "".join(f"{n} {BIRDS[row[1]]}/{row[2]}\n" for n, row in enumerate(listed, 1)))
    put(root / "train_test_split.txt", "".join(f"{n} {int(row[0] == 'train')}\n" for n, row in enumerate(listed, 1)))
    return root


def write_imagenet_r(root):
    for _, label, file, content in examples(len(WNIDS)):
        put(root / WNIDS[label] / file, content)
    put(root / "README.txt", "ImageNet-R has renditions.\n\n" + "".join(f"{wnid} own_{wnid[-3:]}x\n" for wnid in WNIDS))
    return root


@pytest.mark.parametrize(
    ("name", "templates", "metric", "defaults"),
    [
        ("cifar100", 18, "accuracy", {"memory": 2000}),
        ("imagenet100", 80, "accuracy", {"memory": 1000}),
        ("mini_imagenet", 80, "accuracy", {}),
        ("imagenet_r", 80, "mean_class_recall", {"memory": 4000}),
        ("cub200", 2, "accuracy", {"memory": 4000}),
        ("vtab", 2, "accuracy", {"memory": 1000}),
        ("cars196", 8, "mean_class_recall", {"memory": 400}),
        ("skin40", 18, "accuracy", {"memory": 80}),
    ],
)
def test_a_miniature_opens_with_no_warning_but_of_its_size(tmp_path, warnings, name, templates, metric, defaults):
    stream, benchmark = stream_of(**miniature(name, tmp_path), tasks=10), benchmarks()[name]
    assert (len(stream.classes), len(stream.train), len(stream.test)) == tuple(CLASSES[name] * n for n in (1, 3, 2))
    assert (len(set(benchmark.templates)), benchmark.metric, benchmark.defaults) == (templates, metric, defaults)
    size = f"{name} has {benchmark.images or 0:,} images, and this copy has {5 * CLASSES[name]:,}"
    assert warnings() == (f"{size}, so its figures do not compare with published ones." if benchmark.images else "")


def test_a_copy_with_other_classes_is_pointed_out(pets, warnings):
    dataset_of(pets, name="Cars-196")
    assert "cars196 has 196 classes, and this copy has 4" in warnings()


def test_mops_setting_for_a_dataset_reaches_no_other_method():
    for name in ("cars196", "skin40"):
        found = [
            benchmarks()[name].defaults_for(method).get("pseudo_features") for method in ("mop", "tsa_mop", "slca")
        ]
        assert found == [100, 100, None]


def test_an_entry_sets_the_memory_of_its_dataset(pets):
    assert find_benchmark(spec_of(name="cub200", memory_per_class=20)).defaults["memory_per_class"] == 20
    assert find_benchmark(spec_of(pets, memory=8)).defaults == {"memory": 8}
    assert benchmarks()["cub200"].defaults == {"memory": 4000}


@pytest.mark.parametrize(
    ("name", "remedy"),
    [("imagenet100", "image-net.org"), ("mini_imagenet", "hub:"), ("vtab", "Google Drive"), ("skin40", "train_1.txt")],
)
def test_what_cannot_be_downloaded_says_what_to_get_and_where_to_put_it(tmp_path, name, remedy):
    message = refusal(tmp_path / "nothing", name=name)
    assert remedy in message and str(tmp_path / "nothing") in message


def test_imagenet_names_and_templates_are_those_of_the_libraries():
    import open_clip
    from timm.data import ImageNetInfo

    assert imagenet.class_names() == dict(zip(ImageNetInfo().label_names(), open_clip.IMAGENET_CLASSNAMES, strict=True))
    assert list(imagenet.class_names())[99] == "n01855672"
    assert [t.format("owl") for t in imagenet.templates()] == [t("owl") for t in open_clip.OPENAI_IMAGENET_TEMPLATES]


def test_cifar100_opens_in_torchvisions_layout_only_with_the_published_checksums(tmp_path, monkeypatch):
    from torchvision.datasets import CIFAR100

    assert (cifar100.DOWNLOAD.url, cifar100.DOWNLOAD.md5) == (CIFAR100.url, CIFAR100.tgz_md5)
    pixels = np.random.RandomState(0).randint(256, size=(6, 3072), dtype=np.uint8)
    contents = {
        "train": {"data": pixels[:4], "fine_labels": [1, 0, 1, 0]},
        "test": {"data": pixels[4:], "fine_labels": [0, 1]},
        "meta": {"fine_label_names": ["apple", "aquarium_fish"]},
    }
    folder = tmp_path / "cifar-100-python"
    md5 = {
        name: hashlib.md5(put(folder / name, pickle.dumps(v)).read_bytes()).hexdigest() for name, v in contents.items()
    }
    assert "not the published file" in refusal(tmp_path, name="cifar100")

    monkeypatch.setattr(CIFAR100, "train_list", [["train", md5["train"]]])
    monkeypatch.setattr(CIFAR100, "test_list", [["test", md5["test"]]])
    monkeypatch.setitem(CIFAR100.meta, "md5", md5["meta"])
    for root in (tmp_path, folder):
        dataset = dataset_of(root, name="cifar100")
        assert (dataset.classes, dataset.train.labels.tolist()) == (("apple", "aquarium fish"), [1, 0, 1, 0])
        assert np.array_equal(dataset.test.image(1), pixels[5].reshape(3, 32, 32).transpose(1, 2, 0))


def test_imagenet100_has_one_stream_in_every_layout(tmp_path):
    sorted_val = write_folders(tmp_path / "sorted", WNIDS, test="val")
    assert dataset_of(sorted_val, name="imagenet100").classes == FISH

    official = tmp_path / "official"
    shutil.copytree(sorted_val / "train", official / "train")
    tested = [row for row in examples(4) if row[0] == "test"]
    for number, row in enumerate(tested, 1):
        put(official / f"val/ILSVRC2012_val_{number:08d}.JPEG", row[3])
    assert "ILSVRC2012_devkit_t12.tar.gz" in refusal(official, name="imagenet100")
    ids = [3, 1, 4, 2]  # the devkit's numbers follow another order than the WordNet ids
    data = official / "ILSVRC2012_devkit_t12/data"
    put(data / "ILSVRC2012_validation_ground_truth.txt", "".join(f"{ids[row[1]]}\n" for row in tested))
    savemat(data / "meta.mat", {"synsets": structs(["ILSVRC2012_ID", "WNID"], sorted(zip(ids, WNIDS, strict=True)))})

    parquet = write_parquet(tmp_path / "parquet", WNIDS, {"train": "train", "test": "validation"})
    put(parquet / "test-00000-of-00001.parquet", "the Hub's test split has no labels")
    for keys in ({}, {"subset": list(WNIDS[1:3])}):
        assert len({stream_of(root, name="imagenet100", **keys).key for root in (sorted_val, official, parquet)}) == 1


def test_imagenet100_needs_to_be_told_which_classes_and_reads_no_others(tmp_path):
    write_folders(tmp_path, WNIDS, test="val")
    for wnid in list(imagenet.class_names())[4:101]:
        put(tmp_path / "train" / wnid / "never read.JPEG", "")
    assert refusal(tmp_path, name="imagenet100").startswith("subset: this copy has 101 classes")
    put(tmp_path / "mine.txt", "n01484850 great white shark, white shark\r\nn01440764 tench\r\n")
    assert dataset_of(tmp_path, name="imagenet100", subset="mine.txt").classes == ("tench", "great white shark")


def test_two_wordnet_ids_with_one_name_stay_two_classes(tmp_path, warnings):
    missiles = [wnid for wnid, name in imagenet.class_names().items() if name == "missile"]
    assert dataset_of(write_folders(tmp_path, missiles), name="imagenet100").classes == ("missile", "missile")
    assert "several classes are called missile" in warnings()


def test_few_shot_mini_imagenet_is_split_again_by_image(tmp_path, warnings):
    parts, lines = ["train", "train", "val", "test"], dict.fromkeys(["train", "val", "test"], "filename,label\n")
    for _, label, file, content in examples(4):
        put(tmp_path / "folders" / parts[label] / WNIDS[label] / file, content)
        put(tmp_path / "lists/images" / file, content)
        lines[parts[label]] += f"{file},{WNIDS[label]}\n"
    for part, text in lines.items():
        put(tmp_path / f"lists/{part}.csv", text)
    folders, lists = (stream_of(tmp_path / layout, name="mini_imagenet") for layout in ("folders", "lists"))
    assert (sorted(folders.classes), len(folders.train), len(folders.test)) == (sorted(FISH), 16, 4)
    assert folders.fingerprint == lists.fingerprint
    assert "split by class" in warnings()


def test_imagenet_r_takes_a_papers_lists_on_either_layout(tmp_path, warnings):
    official, presplit = write_imagenet_r(tmp_path / "a/imagenet-r"), write_folders(tmp_path / "b/imagenet-r", WNIDS)
    own = dataset_of(official.parent, name="imagenet_r")
    assert (own.classes, len(own.train), len(own.test)) == (FISH, 16, 4)
    assert "no official split" in warnings()
    assert dataset_of(official, name="imagenet_r", class_names="README.txt").classes[0] == "own 764x"

    lists = {}
    for split, other in (("train", "test"), ("test", "train")):
        lines = [f"{other}/{WNIDS[label]}/{file} {label}\n" for own, label, file, _ in examples(4) if own == split]
        lists[split] = str(put(tmp_path / f"imagenetr_{split}.txt", "".join(lines)))
    expected = stream_of(presplit.parent, name="imagenet_r").key
    assert [stream_of(root, name="imagenet_r", **lists).key for root in (official, presplit)] == [expected] * 2


def test_cub200_has_one_stream_in_both_layouts(tmp_path):
    official = write_cub(tmp_path / "a/CUB_200_2011")
    write_folders(tmp_path / "b/cub", BIRDS)
    assert dataset_of(official, name="cub200").classes[:2] == ("Black footed Albatross", "Laysan Albatross")
    assert len({stream_of(root, name="cub200").key for root in (official, tmp_path / "a", tmp_path / "b")}) == 1
    again = dataset_of(official, name="cub200", test_share=0.2)
    assert (len(again.train), len(again.test)) == (12, 3)


def test_vtab_needs_names_and_is_not_shuffled(tmp_path):
    write_folders(tmp_path / "vtab-cil/vtab", ["10", "11", "12", "13"])
    assert refusal(tmp_path, name="vtab").startswith("class_names: vtab's folders are numbers")
    keys = {"name": "vtab", "class_names": ["d", "b", "x", "a"], "order_seed": "per_seed"}
    assert stream_of(tmp_path, seed=3, **keys).classes == ("d", "b", "x", "a")
    assert stream_of(tmp_path, seed=3, order="shuffled", **keys).classes != ("d", "b", "x", "a")


def test_cars196_has_one_stream_from_the_devkit_coops_file_and_parquet(tmp_path):
    names = [f"{word} Coupe 2012" for word in words(11)[::-1]]  # label 10 must follow 9, and names must not be sorted
    annotations, splits = {"train": [], "test": []}, {"train": [], "val": [], "test": []}
    for index, (split, label, file, content) in enumerate(examples(11)):
        for root in ("official/stanford_cars", "coop"):
            put(tmp_path / root / f"cars_{split}" / file, content)
        annotations[split].append((0, label + 1, file))
        splits["val" if split == "train" and index % 3 == 2 else split].append(
            [f"cars_{split}/{file}", label, names[label]]
        )
    put(tmp_path / "coop/split_zhou_StanfordCars.json", json.dumps(splits))
    root, fields = tmp_path / "official/stanford_cars", ["bbox_x1", "class", "fname"]
    (root / "devkit").mkdir()
    savemat(root / "devkit/cars_meta.mat", {"class_names": np.array(names, dtype=object)})
    savemat(root / "devkit/cars_train_annos.mat", {"annotations": structs(fields, annotations["train"])})
    assert "lacks cars_test_annos_withlabels.mat" in refusal(root, name="cars196")
    savemat(root / "cars_test_annos_withlabels.mat", {"annotations": structs(fields, annotations["test"])})
    write_parquet(tmp_path / "parquet/data", names)

    assert dataset_of(root, name="cars196").classes == tuple(names)
    assert len({stream_of(tmp_path / layout, name="cars196").key for layout in ("official", "coop", "parquet")}) == 1


def test_skin40_has_its_names_by_label(tmp_path):
    root = write_skin40(tmp_path / "skin40")
    put(root / "train_2.txt", "another fold")
    listed = dataset_of(tmp_path, name="skin40")
    assert [listed.classes[label] for label in (0, 7, 39)] == ["Stasis Ulcer", "Malignant Melanoma", "Dermatofibroma"]
    folders = write_folders(tmp_path / "folders", [f"{label:02d}" for label in range(40)], salt="skin40")
    assert stream_of(folders, name="skin40").key == stream_of(root, name="skin40").key
