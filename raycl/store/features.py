"""The feature store: one file for each shard of images, view, backbone and precision."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from raycl.errors import Damaged, StorageError
from raycl.store.documents import later_format
from raycl.store.folder import Folder, cache_folder
from raycl.store.keys import digest, key_of

FORMAT = 1
"""The shards' format. A later one must rename `features` or `sha256`: a file whose two agree is read as this one."""
SUFFIX = ".safetensors"


def encoder_key(version: int, backbone: str, precision: str) -> str:
    return key_of(version, backbone, precision)


def encoder_of(spec: Mapping[str, Any]) -> str:
    """The key of the features that a stored run reads, if it reads any."""
    return encoder_key(spec.get("encoder", 1), spec["backbone"], spec["precision"])


class FeatureStore:
    """The shards of one encoder. Those in a bucket are read through a copy on this machine's disk."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder

    def keys(self) -> set[str]:
        return {name.removesuffix(SUFFIX) for name in self.folder.files()}

    def write(self, key: str, features_ND: np.ndarray) -> None:
        metadata = {"format": str(FORMAT), "sha256": digest(features_ND.tobytes())}
        self.folder.write(key + SUFFIX, save({"features": features_ND}, metadata))

    def read(self, key: str) -> np.ndarray:
        """A shard's features. Raises FileNotFoundError or Damaged."""
        name = key + SUFFIX
        if self.folder.path:
            return self._unpack(name, self.folder.read(name))
        nearby = Folder.at(cache_folder("features", self.folder.name))
        with suppress(FileNotFoundError, Damaged):
            return self._unpack(name, nearby.read(name))
        data = self.folder.read(name)
        features_ND = self._unpack(name, data)
        with suppress(StorageError):  # a full cache costs only time
            nearby.write(name, data)
        return features_ND

    def _unpack(self, name: str, data: bytes) -> np.ndarray:
        with suppress(ValueError, KeyError, TypeError):
            metadata = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["__metadata__"]
            # The checksum does not cover the format, so the values are tried first: its digit may be what is damaged.
            with suppress(SafetensorError, KeyError):
                if digest((features_ND := load(data)["features"]).tobytes()) == metadata["sha256"]:
                    return features_ND
            if (found := int(metadata["format"])) > FORMAT:
                raise later_format(found, FORMAT, self.folder / name)
        raise Damaged(f"{self.folder / name} is damaged")
