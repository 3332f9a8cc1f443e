import json
import shutil

import pytest

from tests.data.miniatures import examples, put
from tests.data.support import NAMES, PETS, dataset_of, refusal, stream_of, write_images


@pytest.fixture
def root(tmp_path):
    return tmp_path / "listed"


@pytest.fixture
def rows(root):
    return write_images(root)


@pytest.mark.parametrize(
    ("suffix", "header", "line", "keys"),
    [
        ("csv", "path,label\n", "{path},{name}\n", {}),
        ("csv", "", "{path},{name}\n", {}),
        ("csv", "\ufeffLabel;File Name\r\n\r\n", "{name};{windows}\r\n;\r\n", {}),
        ("csv", "My pets,,\n\n,Image,Class,note\n", '1, "{path}" , {name},"two\nlines"\n', {}),
        ("tsv", "foto\tart\tlabel\n", "{path}\t{name}\t9\n", {"image_column": "Foto", "label_column": "art"}),
        ("txt", "", "{path} {name}\n\n", {}),
        ("txt", "# made in May\n", "./{path}   {label} \r\n", {"class_names": list(NAMES)}),
        ("txt", "path label\n", "{absolute} {from_one}\n", {"class_names": list(NAMES)}),
        ("csv", "", "{path},{label}.0\n", {"class_names": dict(enumerate(NAMES))}),
    ],
)
def test_a_list_in_any_ordinary_form_gives_the_folders_stream(pets, root, rows, warnings, suffix, header, line, keys):
    for split, name in (("train", "train"), ("test", "val_list")):
        lines = [
            line.format(
                path=path,
                windows=path.replace("/", "\\"),
                absolute=root / path,
                name=PETS[label],
                label=label,
                from_one=label + 1,
            )
            for path, label in rows[split]
        ]
        put(root / f"{name}.{suffix}", header + "".join(lines))
    assert stream_of(root, **keys).key == stream_of(pets).key
    assert not warnings()


def test_one_list_has_a_split_column_or_gets_a_seeded_split(pets, root, rows):
    lines = [(f"{path},{PETS[label]}", split.title()) for split in rows for path, label in rows[split]]
    put(root / "labels.csv", "path,label,split\n" + "".join(f"{line},{split}\n" for line, split in lines))
    assert stream_of(root).key == stream_of(pets).key
    unsplit = dataset_of(put(root / "everything.csv", "\n".join(line for line, _ in lines)))
    assert (len(unsplit.train), len(unsplit.test)) == (16, 4)


def test_numbered_classes_take_the_names_of_their_folders_or_of_classes_txt(pets):
    for split in ("train", "test"):
        files = sorted((pets / split).rglob("*.png"))
        put(pets / f"{split}.txt", "\n".join(f"{f.relative_to(pets)} {10 - PETS.index(f.parent.name)}" for f in files))
    assert dataset_of(pets, format="list").classes == NAMES[::-1]
    assert refusal(pets).startswith("format: ") and dataset_of(pets, format="folder").classes == NAMES
    put(pets / "classes.txt", "w\nx\ny\nz")
    assert dataset_of(pets, format="list").classes == tuple("wxyz")


@pytest.mark.parametrize(
    ("extra", "expected"),
    [
        ("all images/lost.png,cat", "lost.png (missing)"),
        ("all images/test000_0.png,", "14 (all images/test000_0.png,)"),
        ("all images/test000_0.png,#REF!", "not one image with one label"),
        ("all images/test000_0.png,N/A", "not one image with one label"),
        ("all images/test000_0.png,cat,dog", "not one image with one label"),
        ('all images/test000_0.png,"cat\nall images/test000_1.png,cat', "not one image with one label"),
        ("Total,12", "14 (Total,12)"),
        ("all images/test000_0.png,Cat", "differ only in spelling: Cat, cat"),
        ("all images/test000_0.png,caf\xe9".encode("cp1252"), "Save it as UTF-8"),
    ],
)
def test_a_bad_line_is_named(root, rows, extra, expected):
    for split in rows:
        put(root / f"{split}.csv", "path,label\n" + "".join(f"{path},{PETS[label]}\n" for path, label in rows[split]))
    with (root / "train.csv").open("ab") as file:
        file.write(extra if isinstance(extra, bytes) else extra.encode())
    assert expected in refusal(root)


def test_an_unclear_choice_of_list_or_column_is_left_to_the_user(root, rows):
    text = "".join(f"{path},{label}\n" for path, label in rows["train"])
    put(root / "train_1.csv", "bild,tier\n" + text)
    assert refusal(root).startswith("image_column:")
    assert "Did you mean tier?" in refusal(root, image_column="bild", label_column="tiere")
    put(root / "train_2.csv", text)
    assert "several lists: train_1.csv, train_2.csv" in refusal(root)
    assert "training list too" in refusal(root, train="train_2.csv", test=str(root / "train_2.csv"))


def test_ids_without_a_suffix_find_their_images(pets, root):
    lines = "id,kind,split\n"
    for split, label, file, content in examples(4):
        put(root / split / file, content)
        lines += f"{file.removesuffix('.png')},{PETS[label]},{split}\n"
    put(root / "labels.csv", lines)
    assert stream_of(root, label_column="kind").key == stream_of(pets).key
    shutil.copy(root / "train/train000_0.png", root / "train/train000_0.jpg")
    assert "may be train000_0.jpg or train000_0.png" in refusal(root, label_column="kind")
    put(root / "labels.csv", "train000_1,cat")
    assert "needs a header" in refusal(root)
    assert "lists no image under its header" in refusal(put(root / "labels.csv", "path,label\n"))


def test_a_flat_folder_with_a_list_is_the_test_split_of_class_folders(pets, root):
    lines = ""
    for split, label, file, content in examples(4):
        put(root / (f"train/{PETS[label]}" if split == "train" else "val") / "images" / file, content)
        lines += f"{file}\t{PETS[label]}\t0\t0\t1\t1\n" * (split == "test")
    put(root / "test/images/unlabelled.png", content)
    assert "is not sorted into classes" in refusal(root)
    put(root / "val/val_annotations.txt", lines)
    assert stream_of(root).key == stream_of(root, test="val/val_annotations.txt").key == stream_of(pets).key
    assert "no folders of" in refusal(root, test=str(put(root / "val/mine.txt", "test000_0.png 0")))


def test_coops_split_file_gives_train_and_test_and_names(pets, root, rows):
    splits = {split: [[path.split("/")[1], label, PETS[label]] for path, label in own] for split, own in rows.items()}
    file = put(root / "split_garden.json", json.dumps(splits | {"val": splits["test"]}))
    streams = stream_of(root, train=file.name), stream_of(root, train=file.name, format="list"), stream_of(file)
    assert {stream.key for stream in streams} == {stream_of(pets).key}
    splits["test"][0][2] = "cow"
    assert "calls 0 both cat and cow" in refusal(put(file, json.dumps(splits)))
    assert "lists of [path, label, name]" in refusal(put(file, '{"train": ["a.png"]}'))


@pytest.mark.parametrize("folder", ["", "lists/"])
def test_a_test_list_is_never_passed_over_in_silence(root, rows, warnings, folder):
    for split, name in (("train", "fold1"), ("test", "official_test")):
        put(root / f"{folder}{name}.csv", "".join(f"{path},{PETS[label]}\n" for path, label in rows[split]))
    assert "may be its test split" in (message := refusal(root, train=f"{folder}fold1.csv"))
    assert message.startswith("test: ") and "official_test.csv" in message
    [asked_for] = dataset_of(root, train=f"{folder}fold1.csv", test_share=0.3).cautions
    assert "seeded 30%" in asked_for and not warnings()


def test_paths_may_start_with_a_slash_and_from_any_folder(root):
    places, lines = ("a/arcade", "b/barn/inside", "b/beach"), {"train": "", "test": ""}
    for split, label, file, content in examples(3):
        put(root / places[label] / file, content)
        put(root / f"{split}_256" / places[label] / file, content)
        lines[split] += f"/{places[label]}/{file} {label}\n"
    for split, text in lines.items():
        put(root / f"{split}.txt", text)
    dataset = dataset_of(root)
    assert (dataset.classes, len(dataset.train), len(dataset.test)) == (("arcade", "barn inside", "beach"), 9, 6)
    for initial in "ab":
        shutil.rmtree(root / initial)
    assert "`image_folder`" in refusal(root)
    assert (
        dataset_of(root, image_folder=["train_256", "test_256"]).test.digests.tolist() == dataset.test.digests.tolist()
    )


def test_paths_that_fit_two_folders_are_refused(root, rows):
    for split in rows:
        put(root / f"{split}.csv", "".join(f"{path},{PETS[label]}\n" for path, label in rows[split]))
    shutil.copytree(root / "all images", root / "images/all images")
    assert refusal(root).startswith("image_folder: ")
    assert "images/all images" in dataset_of(root, image_folder="images").train.describe(0)
    assert "images/all images" not in dataset_of(root, image_folder=".").train.describe(0)


def test_flat_splits_with_a_metadata_file_each_give_the_folders_stream(pets, root):
    lines = {"train": ["file_name,label"], "test": ["file_name,label"]}
    for split, label, _, content in examples(4):
        put(root / split / (file := f"{len(lines[split])}.png"), content)  # both splits have a 1.png
        lines[split].append(f"{file},{PETS[label]}")
    for split, text in lines.items():
        put(root / split / "metadata.csv", "\n".join(text))
    assert stream_of(root).key == stream_of(root, train="train", test="test").key == stream_of(pets).key
    assert "paths are in the column file_name, and labels in label" in " ".join(dataset_of(root).readings)
