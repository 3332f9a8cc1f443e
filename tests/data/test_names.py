import json

import pytest

from raycl.data.classes.names import makes_no_prompt
from raycl.data.classes.prompts import class_prompts
from raycl.data.registry import find_benchmark
from raycl.errors import InputError
from tests.data.miniatures import put, write_folders
from tests.data.support import NAMES, dataset_of, refusal, spec_of, stream_of, write_parquet
from tests.support import plan_of

WANTED = ("cat", "crème brûlée", "dog, hound", "2012 Audi")


@pytest.fixture
def numbered(tmp_path):
    """Folders sort as 10, 11, 8, 9."""
    return write_folders(tmp_path / "numbered", ["8", "9", "10", "11"])


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("a.txt", "cat\ncrème_brûlée\ndog, hound\n2012 Audi"),
        ("a.txt", "\ufeff cat \r\n\r\ncrème brûlée\r\ndog, hound\r\n2012 Audi\r\n\r\n"),
        ("a.csv", 'Name;\ncat;\ncrème brûlée;\n"dog, hound";\n2012 Audi;\n;\n'),
        ("a.txt", "11 2012 Audi\n8 cat\n9 crème brûlée\n10 dog, hound\n12 unused"),
        ("a.txt", "1 cat\n2 crème brûlée\n3 dog, hound\n4 2012 Audi"),
        ("a.csv", 'label,name\n08,cat\n09,crème brûlée\n10,"dog, hound"\n11,2012 Audi'),
        ("a.csv", "Name;ID\ncat;8\ncrème brûlée;9\ndog, hound;10\n2012 Audi;11"),
        ("a.csv", 'label,name,ok\n8e+00,cat,y\n9.0,crème brûlée,y\n1.0e+01,"dog, hound",y\n11,2012 Audi,y'),
        ("a.txt", "1. cat\n2. crème brûlée\n3. dog, hound\n4. 2012 Audi"),
        ("a.txt", "1 001.cat\n2 002.crème_brûlée\n3 003.dog, hound\n4 004.2012_Audi"),
        ("a.txt", "9 - crème brûlée\n8 - cat\n10 - dog, hound\n11 - 2012 Audi"),
        ("a.txt", "9,crème brûlée\n8,cat\n10,dog, hound\n11,2012 Audi"),
        ("a.yaml", "{9: 'crème brûlée',\n 8: 'cat',\n 10: 'dog, hound',\n 11: \"2012 Audi\"}"),
        ("a.yaml", "['cat', 'crème brûlée',\n 'dog, hound', '2012 Audi']"),
        ("a.txt", "'cat',\n'crème brûlée',\n'dog, hound',\n'2012 Audi',"),
        ("a.yml", "- cat\n- crème brûlée\n- dog, hound\n- 2012 Audi"),
        ("a.csv", ',label,name\n0,11,2012 Audi\n1,8,cat\n2,10,"dog, hound"\n3,9,crème brûlée'),
        ("a.csv", "My classes\n\nid;label;name\n1;11;2012 Audi\n2;8;cat\n3;10;dog, hound\n4;9;crème brûlée"),
        ("a.yaml", "path: here\nnames:\n  8: cat\n  9: crème brûlée\n  10: dog, hound\n  11: 2012 Audi"),
        ("a.json", json.dumps(dict(zip(WANTED, range(8, 12), strict=True)))),
        ("a.json", json.dumps(WANTED)),
        ("a.json", json.dumps(dict(zip(range(8, 12), WANTED, strict=True)))),
    ],
)
def test_a_names_file_in_any_ordinary_form_names_the_right_folders(numbered, file, text):
    put(numbered / file, text)
    assert dataset_of(numbered, class_names=file).classes == (*WANTED[2:], *WANTED[:2])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a\nb\nc", "has 3 names, and the data has 4 classes"),
        ("id,name\n8,a\n9,b\n10,c", "no name for these classes: 11"),
        ("8,a\n9,b\n10,c\n11,d\n8,e", "calls 8 both a and e"),
        ("name\nant\nbee\ncow", "`names_format: name`"),
        ("id,name\n8,ant\n9,\n10,cow\n11,doe", "no name for these classes: 9"),
        ("1,11,ant\n2,8,bee\n3,10,cow\n4,9,doe", "which of its columns"),
        ("8,ant,small\n9,bee,small\n10,cow,large\n11,doe,large", "several columns of text"),
        ("20 ant\n30 bee\n40 cow\n50 doe", "more than a name"),
        ("ant;small\nbee;small\ncow;large\ndoe;large", "more than a name"),
        ("names = ['ant',\n'bee',\n'cow',\n'doe']", "looks like JSON, YAML or code"),
        ("- ant\n- bee\n- cow\n- doe", "a .json or .yaml file"),
    ],
)
def test_a_names_file_that_does_not_fit_is_refused(numbered, text, expected):
    assert expected in refusal(numbered, class_names=put(numbered / "a.txt", text))


WNIDS = ("n90000001", "n90000002", "n90000003", "n90000004")
GARDEN = ("heron", "kettle", "tram", "fern")


def lines(form):
    """One for each class, in another order than the folders'."""
    return "".join(form.format(at=at, nth=at + 1, id=WNIDS[k], name=GARDEN[k]) for at, k in enumerate([2, 0, 3, 1]))


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("a.txt", lines("{at}\t{id}\t{name}\n")),
        ("a.txt", lines("{id} {nth} {name}\n")),
        ("a.txt", lines("{at} {id} {name}\n")),
        ("a.txt", lines("{id}\t{name}\t{at}\n")),
        ("a.csv", "index,wnid,name\n" + lines("{at},{id},{name}\n")),
        ("a.json", "{" + lines('"{nth}": ["{id}", "{name}"],')[:-1] + "}"),
        ("a.json", json.dumps({"shed": ["rake", "hose"], "garden": GARDEN})),
    ],
)
def test_a_file_that_carries_ids_is_never_read_by_position(tmp_path, file, text):
    root = write_folders(tmp_path / "folders", WNIDS)
    keys = {"name": "garden", "class_names": put(tmp_path / file, text)}
    assert dataset_of(root, **keys).classes == GARDEN
    assert dataset_of(write_parquet(tmp_path / "parquet", WNIDS), **keys).classes == GARDEN
    assert dataset_of(root, subset=WNIDS[1:3], **keys).classes == GARDEN[1:3]


def test_ids_of_other_data_are_refused(pets, tmp_path):
    assert "which of its columns" in refusal(pets, class_names=put(tmp_path / "a.txt", lines("{at}\t{id}\t{name}\n")))
    assert "under its keys shed" in refusal(pets, class_names=put(tmp_path / "a.json", '{"shed": ["rake", "hose"]}'))
    latin = put(tmp_path / "a.txt", "dog Canis\ncat Felis\nowl Strix")
    assert "`names_format`" in refusal(write_folders(tmp_path / "three", ["cat", "dog", "owl"]), class_names=latin)


@pytest.mark.parametrize(
    "names",
    [
        ("1 euro", "2 euro", "5 euro", "10 euro"),
        ("grade 0", "grade 1", "grade 2", "grade 3"),
        ("2012 Audi", "2012 BMW", "2007 Ford", "1998 Eagle"),
    ],
)
def test_a_number_that_belongs_to_a_name_stays(pets, names):
    assert dataset_of(pets, class_names=put(pets / "a.txt", "\n".join(names))).classes == names


@pytest.mark.parametrize(
    ("text", "form", "names"),
    [
        ("Windows 3\nXbox 1\nPlayStation 2", "name_id", ("Xbox", "PlayStation", "Windows")),
        ("3 Doors Down\n1 Direction\n2 Pac", "id_name", ("Direction", "Pac", "Doors Down")),
        ("cat Felis\ndog Canis\nowl Strix", "id_name", ("Felis", "Canis", "Strix")),
        ("cat, domestic\ndog, hound\nowl, barn", "id_name", ("domestic", "hound", "barn")),
        ("1 Windows 3\n2 Xbox 1\n3 PlayStation 2", "id_name", ("Windows 3", "Xbox 1", "PlayStation 2")),
    ],
)
def test_a_file_with_two_readings_is_refused_until_a_key_settles_it(tmp_path, text, form, names):
    keys = {"root": write_folders(tmp_path, ["cat", "dog", "owl"]), "class_names": put(tmp_path / "a.txt", text)}
    assert "`names_format`" in refusal(**keys)
    assert dataset_of(names_format="name", **keys).classes == tuple(text.splitlines())
    assert dataset_of(names_format=form, **keys).classes == names


@pytest.mark.parametrize("line", ["{name}\n", "{at},{name}\n", "{at},{name},\n"])
def test_a_names_last_semicolon_stays(pets, line):
    names = ("Tom&nbsp;", "Jerry", "a;", "Spike")
    text = "".join(line.format(at=at, name=name) for at, name in enumerate(names))
    assert dataset_of(pets, class_names=put(pets / "a.csv", text)).classes == names


def test_a_class_that_is_called_like_a_header_is_kept(tmp_path):
    root = write_folders(tmp_path, ["arrow", "bow", "target"])
    assert dataset_of(root, subset=put(root / "a.txt", "target\nbow")).classes == ("bow", "target")
    assert dataset_of(root, subset=put(root / "a.csv", "class\ntarget\nbow")).classes == ("bow", "target")
    assert "under `subset` as a list" in refusal(root, subset=put(root / "a.csv", "target\nbow"))


@pytest.mark.parametrize("text", ["bee\ncow", "ant\nbee\ncow\ndoe", "2 cow\n1 bee", "name\nbee\ncow"])
def test_a_file_names_the_subset_or_all_classes(tmp_path, text):
    put(write_folders(tmp_path, list("0123")) / "a.txt", text)
    assert dataset_of(tmp_path, class_names="a.txt", subset=[1, 2]).classes == ("bee", "cow")


def test_numbers_from_1_name_a_subset_of_labels_from_0(tmp_path):
    put(write_folders(tmp_path, list("0123")) / "a.txt", "1 ant\n2 bee\n3 cow\n4 doe")
    assert dataset_of(tmp_path, class_names="a.txt", subset=[1, 2]).classes == ("bee", "cow")


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("a.yaml", "class_order: [2, 0, 3, 1]"),
        ("a.yaml", "class_order: [\n  2, 0,\n  3, 1\n]\n"),
        ("a.yaml", "dataset: garden\norder:\n  - [2, 0, 3, 1]\nseed: [1]"),
        ("a.yaml", "- dog\n- cat\n- guinea pig\n- crème brûlée"),
        ("a.txt", "[2, 0,\n 3, 1]"),
        ("a.txt", "[2 0 3 1]"),
        ("a.txt", "label\n2.0\n0.0\n3.0\n1.0"),
        ("a.txt", "['dog', 'cat',\n 'guinea_pig', 'crème brûlée']"),
        ("a.csv", "dog;cat;guinea pig;crème brûlée;"),
        ("a.json", '{"order": [[2, 0], [3, 1]]}'),
    ],
)
def test_an_order_in_any_ordinary_form(pets, file, text):
    assert dataset_of(pets, order=put(pets / file, text)).order == (2, 0, 3, 1)


@pytest.mark.parametrize(("file", "text"), [("a.yaml", "seed: [1]"), ("a.txt", "order = [2, 0, 3, 1]")])
def test_an_order_in_another_form_is_refused_with_the_right_one(pets, file, text):
    assert "Give one class a line" in refusal(pets, order=put(pets / file, text))


def test_names_in_another_order_than_the_folders_would_mislabel_them(pets):
    assert "wrong class: dog, cat" in refusal(pets, class_names=["dog", "pudding", "cat", "cavy"])
    assert dataset_of(pets, class_names={"Guinea Pig": "cavy"}).classes == (*NAMES[:3], "cavy")
    assert "no class of the data" in refusal(pets, class_names={"cow": "cattle"})


def test_text_methods_are_refused_on_names_that_say_nothing(numbered, tmp_path):
    assert all(map(makes_no_prompt, ["7", "001", "n01440764", "class 3", ""]))
    assert not any(map(makes_no_prompt, ["737 Boeing", "cat", "猫", "B12", "c", "label"]))

    def plan(method, **keys):
        return plan_of(
            tmp_path, datasets=[{"name": "mine", "root": str(numbered), "tasks": 2, **keys}], methods=[method]
        )

    with pytest.raises(InputError, match=r"methods\[0\]: zero_shot reads .* make no prompt: 10, 11, 8, 9"):
        plan("zero_shot")
    with pytest.raises(InputError, match="several classes of mine are called Owl, owl"):
        plan("zero_shot", class_names=["owl", "Owl", "cat", "dog"])
    assert plan("ncm") and plan("zero_shot", class_names=[8, 9, 10, 11])


def prompts_of(root, own=None, **keys):
    spec = spec_of(root, **keys)
    return class_prompts(spec, find_benchmark(spec), stream_of(root, **keys), own)


def test_the_sweep_files_prompts_come_before_a_methods_and_the_benchmarks(pets):
    assert len(prompts_of(pets)[0]) == 18
    assert prompts_of(pets, ("own {}",), order="unshuffled")[3] == ("own guinea pig",)
    assert prompts_of(pets, ("own {}",), order="unshuffled", templates="{x} {}")[0] == ("{x} cat",)


def test_descriptions_replace_templates_and_must_cover_every_class(pets):
    texts = {"Cat": ["It purrs. ", ""], "crème brûlée": "It cracks.", "dog": ["A {}.", "Woof."], "owl": ["Unused."]}
    keys = {"descriptions": "cupl.json", "order": "unshuffled"}
    put(pets / "cupl.json", json.dumps(texts))
    with pytest.raises(InputError, match="does not describe these classes: guinea pig"):
        prompts_of(pets, **keys)
    put(pets / "cupl.json", json.dumps(texts | {"guinea_pig": ["Wheek."]}))
    assert prompts_of(pets, ("own {}",), **keys) == (("It purrs.",), ("It cracks.",), ("A {}.", "Woof."), ("Wheek.",))
    for text, expected in (('["cat"]', "must map"), ("{", "not valid JSON"), ('{"cat": "a", "cat": "b"}', "twice")):
        put(pets / "cupl.json", text)
        with pytest.raises(InputError, match=expected):
            prompts_of(pets, **keys)


def test_cupls_names_for_flowers_find_their_classes(tmp_path):
    texts = {name: [f"About the {name}."] for name in ("globe flower", "pink and yellow dahlia", "air plant")}
    put(write_folders(tmp_path, ["16", "60", "93"]) / "cupl.json", json.dumps(texts))
    prompts = prompts_of(tmp_path, benchmark="flowers102", descriptions="cupl.json", order="unshuffled")
    assert prompts == tuple(map(tuple, texts.values()))
