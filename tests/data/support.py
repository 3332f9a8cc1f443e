"""Small datasets in every layout, all of the same images."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from raycl.data.registry import open_dataset
from raycl.data.spec import DatasetSpec
from raycl.data.streams.stream import make_stream
from raycl.errors import InputError
from tests.data.miniatures import examples, put

PETS = ("cat", "crème brûlée", "dog", "guinea_pig")
NAMES = ("cat", "crème brûlée", "dog", "guinea pig")


def spec_of(root=None, **keys):
    base = {"name": "mine", "root": root} | ({} if {"parts", "increment"} & set(keys) else {"tasks": 2})
    return DatasetSpec.parse(base | keys)


def dataset_of(root=None, **keys):
    return open_dataset(spec_of(root, **keys))


def stream_of(root=None, seed=0, **keys):
    spec = spec_of(root, **keys)
    return make_stream(open_dataset(spec), spec, spec.tasks[0] if spec.tasks else None, seed)


def refusal(root=None, **keys):
    with pytest.raises(InputError) as caught:
        stream_of(root, **keys)
    return str(caught.value)


def write_images(root, classes=4):
    """Loose files under `root`. Returns each split's paths and labels."""
    rows = {"train": [], "test": []}
    for split, label, file, content in examples(classes):
        put(root / "all images" / file, content)
        rows[split].append((f"all images/{file}", label))
    return rows


def write_parquet(root, names, splits=None, image="image", label="label", shards=2):
    """As Hugging Face writes it. `splits` renames them."""
    features = {image: {"_type": "Image"}, label: {"_type": "ClassLabel", "names": list(names)}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    root.mkdir(parents=True, exist_ok=True)
    for split, name in (splits or {"train": "train", "test": "test"}).items():
        rows = [
            {image: {"bytes": content, "path": file}, label: number}
            for own, number, file, content in examples(len(names))
            if own == split
        ]
        table, size = pa.Table.from_pylist(rows).replace_schema_metadata(metadata), -(-len(rows) // shards)
        for shard in range(shards):
            file = root / f"{name}-{shard:05d}-of-{shards:05d}.parquet"
            pq.write_table(table.slice(shard * size, size), file, row_group_size=4)
    return root
