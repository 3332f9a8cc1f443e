"""Downloads, from a server that each test starts on 127.0.0.1."""

import hashlib
import io
import json
import math
import pickle
import shutil
import tarfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from huggingface_hub import constants
from PIL import Image

from raycl.data.benchmarks import cars196, cifar100, cub200, imagenet_r
from raycl.data.dataset import content_digests
from raycl.data.files.download import Download
from raycl.errors import DownloadFailed, InputError
from tests.data.miniatures import examples, put
from tests.data.support import PETS, dataset_of, refusal, stream_of, write_parquet
from tests.data.test_benchmarks import write_cub, write_imagenet_r

COMMIT = "0123456789" * 4


def packed(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def contents(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def offer(server, files, folder="data"):
    server.files["/data.tgz"] = archive = packed(files)
    return Download(f"{server.url}/data.tgz", hashlib.md5(archive).hexdigest(), folder)


@pytest.mark.parametrize(("module", "write"), [(cub200, write_cub), (imagenet_r, write_imagenet_r)])
def test_a_benchmark_downloads_once_and_a_bare_node_gets_its_own(tmp_path, server, monkeypatch, capsys, module, write):
    folder, name, root = module.DOWNLOAD.folder, module.BENCHMARK.name, tmp_path / "new"
    copy = write(tmp_path / "copy" / folder)
    monkeypatch.setattr(module, "DOWNLOAD", offer(server, contents(copy.parent), folder))
    stream, by_hand = stream_of(root, name=name), stream_of(copy, name=name)
    assert stream.key == by_hand.key == stream_of(root, name=name).key
    assert (len(server.asked), [path.name for path in root.iterdir()]) == (1, [folder])
    assert f"Downloading {server.url}" in capsys.readouterr().err

    assert by_hand.train.source.paths() and not stream.train.source.paths()
    shutil.rmtree(root)
    assert np.array_equal(pickle.loads(pickle.dumps(stream)).train.image(0), by_hand.train.image(0))


def test_cifar100_unpickles_nothing_but_the_published_files(tmp_path, server, hub, monkeypatch, warnings):
    monkeypatch.setattr(cifar100, "DOWNLOAD", offer(server, {"cifar-100-python/train": b"?"}, "cifar-100-python"))
    assert "not the published file" in refusal(tmp_path, name="cifar100")
    assert "Trying the authors' archive" in warnings()
    assert (tmp_path / "cifar-100-python/train").read_bytes() == b"?"


def test_workers_that_start_together_download_once(tmp_path, server):
    download = offer(server, {"data/a": b"1"})
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: (download.into(tmp_path) / "a").read_bytes(), range(4))) == [b"1"] * 4
    assert len(server.asked) == 1


def test_an_archive_put_there_by_hand_is_used_and_kept(tmp_path, server):
    download = offer(server, {"data/a": b"1"})
    archive = put(tmp_path / "data.tgz", server.files["/data.tgz"])
    assert (download.into(tmp_path) / "a").exists() and archive.exists() and not server.asked


@pytest.mark.parametrize("fault", ["MD5 checksum", "404", "outside the destination"])
def test_a_failed_download_leaves_nothing_and_says_what_to_do(tmp_path, server, fault):
    download = offer(server, {"data/a": b"1", "../../outside": b"2"})
    if fault == "MD5 checksum":
        download = replace(download, md5="0" * 32)
    elif fault == "404":
        server.files.clear()
    with pytest.raises(InputError, match=f"{fault}.*Download {download.url} yourself") as caught:
        download.into(tmp_path / "root")
    assert not contents(tmp_path) and isinstance(caught.value, DownloadFailed) == (fault == "MD5 checksum")


def test_a_download_goes_on_where_it_broke_off(tmp_path, server):
    download = offer(server, {"data/a": (noise := np.random.RandomState(0).bytes(1000))})
    server.resumes, server.breaks_after = False, 100
    with pytest.raises(DownloadFailed, match="before the end"):
        download.into(tmp_path)
    assert (len(server.asked), [len(content) for content in contents(tmp_path).values()]) == (3, [100])
    server.resumes, server.asked = True, []
    assert (download.into(tmp_path) / "a").read_bytes() == noise
    assert len(server.asked) == math.ceil(len(server.files["/data.tgz"]) / 100) - 1
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


def test_a_mirror_that_is_gone_or_has_other_content_gives_way_to_the_next(tmp_path, server):
    server.files["/other"] = packed({"data/a": b"2"})
    download = replace(offer(server, {"data/a": b"1"}), mirrors=(f"{server.url}/gone", f"{server.url}/other"))
    assert (download.into(tmp_path) / "a").read_bytes() == b"1"
    assert server.asked == ["/gone", "/other", "/data.tgz"]


@pytest.fixture
def hub(server, tmp_path, monkeypatch):
    """The Hub's addresses for one dataset, `someone/pets`, which has a split that nobody needs."""
    for name, value in {
        "ENDPOINT": server.url,
        "HUGGINGFACE_CO_URL_TEMPLATE": server.url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        "HF_HUB_DISABLE_TELEMETRY": True,
        "HF_HUB_CACHE": str(tmp_path / "hub cache"),
    }.items():
        monkeypatch.setattr(constants, name, value)
    files = contents(write_parquet(tmp_path / "repository/data", PETS).parent) | {"data/blurred-00000.parquet": b"?"}
    siblings = [
        {"rfilename": name, "lfs": {"size": len(data), "sha256": hashlib.sha256(data).hexdigest(), "pointerSize": 1}}
        for name, data in files.items()
    ]
    about = {"id": "someone/pets", "sha": COMMIT, "siblings": siblings}
    server.files["/api/datasets/someone/pets"] = json.dumps(about).encode()
    server.files |= {f"/datasets/someone/pets/resolve/{COMMIT}/{name}": data for name, data in files.items()}
    server.headers = {"X-Repo-Commit": COMMIT, "ETag": '"1"'}
    return server


def test_a_hub_dataset_downloads_the_splits_in_use_once(hub, pets, tmp_path):
    root, folders = tmp_path / "new", stream_of(pets)
    stream = stream_of(root, hub="someone/pets")
    assert stream.key == folders.key
    assert sum(path.endswith(".parquet") for path in hub.asked) == 4
    hub.asked.clear()
    assert stream_of(root, hub="someone/pets").key == folders.key and not hub.asked

    shutil.rmtree(root)  # as on a node that has never seen it
    assert not stream.test.source.paths()
    assert np.array_equal(pickle.loads(pickle.dumps(stream)).test.image(3), folders.test.image(3))


def test_cars196_comes_from_the_hub(hub, tmp_path, monkeypatch):
    monkeypatch.setattr(cars196, "HUB", "someone/pets")
    assert [len(dataset_of(tmp_path / "cars", name="cars196").train) for _ in range(2)] == [12, 12]


def test_cifar100_comes_from_the_hub_with_checked_pixels_and_its_own_names(hub, tmp_path, monkeypatch):
    rows = {"train": [], "test": []}
    for split, label, _, content in examples(4):
        rows[split].append(bytes([label]) + Image.open(io.BytesIO(content)).tobytes())
    checksums = tuple(hashlib.sha256(b"".join(sorted(own))).hexdigest() for own in rows.values())
    with pytest.raises(InputError, match="is not CIFAR-100's"):
        cifar100.HubCopy("someone/pets", checksums[::-1]).into(tmp_path / "wrong")
    monkeypatch.setattr(cifar100, "HUB_COPY", cifar100.HubCopy("someone/pets", checksums))
    dataset = dataset_of(tmp_path / "new", name="cifar100", subset=list(range(4)))
    assert dataset.classes == ("apple", "aquarium fish", "baby", "bear")
    # The archive's digests are of pixels too, so stored features serve both.
    assert dataset.test.digests.tolist() == content_digests(row[1:] for row in rows["test"]).tolist()
    assert pickle.loads(pickle.dumps(dataset)).train.image(4).tobytes() == rows["train"][4][1:]
    assert dataset_of(write_parquet(tmp_path / "clone", ["couch", "cra"]), name="cifar100").classes[1] == "crab"


def test_a_wrong_id_or_checksum_is_explained(hub):
    assert refusal(hub="someone/else").startswith("hub: the download of someone/else failed")
    hub.files[f"/datasets/someone/pets/resolve/{COMMIT}/data/test-00001-of-00002.parquet"] = b"other bytes"
    for _ in range(2):
        assert "fails its checksum" in refusal(hub="someone/pets")
