"""The cache on a machine that other users share."""

import os

import pytest

from raycl import InputError
from raycl.store.folder import cache_folder


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RAYCL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_a_new_or_an_open_cache_is_closed_to_other_users(cache):
    (cache_folder("parquet") / "images").write_text("kept")
    assert cache.stat().st_mode & 0o777 == 0o700
    cache.chmod(0o755)
    assert (cache_folder("parquet") / "images").read_text() == "kept"
    assert cache.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize(("mode", "other_user"), [(0o777, True), (0o1777, False)])
def test_another_users_cache_or_a_common_folder_is_refused_and_left_alone(cache, monkeypatch, mode, other_user):
    cache.mkdir()
    cache.chmod(mode)
    monkeypatch.setattr(os, "geteuid", lambda: cache.stat().st_uid + other_user)
    with pytest.raises(InputError, match="belongs to another user or to all"):
        cache_folder("parquet")
    assert (cache.stat().st_mode & 0o7777, list(cache.iterdir())) == (mode, [])
