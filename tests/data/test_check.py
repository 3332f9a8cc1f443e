import shutil

import numpy as np
from PIL import Image

from raycl.data.check import sheets
from tests.data.miniatures import put, write_folders
from tests.data.support import stream_of
from tests.data.test_features import write_features
from tests.support import raycl, write_sweep


def test_check_shows_tasks_copies_and_names_and_draws_each_task(pets, tmp_path):
    shutil.copy(pets / "train/cat/train000_0.png", pets / "test/cat/leak.png")
    shutil.copy(pets / "train/cat/train000_1.png", pets / "train/dog/mislabelled.png")
    Image.new("RGB", (9, 9), "red").save(pets / "train/cat/a.png")
    entry = {"name": "my/pets", "root": str(pets), "tasks": 4, "order": "unshuffled", "class_names": "names.txt"}
    put(pets / "names.txt", "cat\ncrème brûlée\n17\ncavy")
    result = raycl("check", write_sweep(tmp_path, datasets=[entry]), "datasets.0.tasks=2")
    text = " ".join(result.output.split())
    assert result.exit_code == 0 and "is read as `format: folder`" in text
    assert "1 2 6 5 1.0 : 1 cat (3), crème brûlée (3)" in text
    assert f"train000_0.png = {pets}/test/cat/leak.png" in text
    assert f"train000_1.png (cat) = {pets}/train/dog/mislabelled.png (17)" in text
    assert "make no prompt: 17" in text and stream_of(pets).fingerprint in text

    first, second = sorted((tmp_path / "out/test/check/1-my_pets/2-tasks").iterdir())
    reds = [(np.array(Image.open(file)) == (255, 0, 0)).all(-1).sum() for file in (first, second)]
    assert reds == [sheets.SIDE**2, 0]


def test_check_shows_each_domain(pets, tmp_path):
    parts = [
        {"name": "one", "root": str(pets)},
        {"name": "two", "root": str(write_folders(tmp_path / "two", ["dog"], salt="2")), "format": "folder"},
    ]
    result = raycl("check", write_sweep(tmp_path, datasets=[{"name": "both", "scenario": "domain", "parts": parts}]))
    assert result.exit_code == 0 and "both: 4 classes" in result.output
    assert "2 1 3 2 1.0 : 1 dog (3)" in " ".join(result.output.split())
    assert len(list((tmp_path / "out/test/check/1-both/2-tasks").iterdir())) == 2


def test_check_goes_on_after_a_fault_and_exits_2(pets, tmp_path):
    put(pets / "train/cat/cut.jpg", "")
    (pets / "train/ferret").mkdir()
    features = {"name": "stored", "root": str(write_features(tmp_path / "features")), "tasks": 3}
    file = write_sweep(tmp_path, datasets=[{"name": "mine", "root": str(pets), "tasks": 5}, features])
    result = raycl("check", file)
    assert result.exit_code == 2
    assert all(word in result.output for word in ("datasets[0].root", "cut.jpg", "ferret (0)", "features, of width 5"))


def test_a_run_refuses_bad_data_before_it_stores_anything(pets, tmp_path):
    put(pets / "test/cat/cut.jpg", "")
    features = {"name": "stored", "root": str(write_features(tmp_path / "features")), "tasks": 3}
    for entry, expected in (({"name": "mine", "root": str(pets), "tasks": 2}, "cut.jpg"), (features, "width 5")):
        result = raycl("run", write_sweep(tmp_path, datasets=[entry]))
        assert (result.exit_code, expected in result.output, (tmp_path / "out").exists()) == (2, True, False)
