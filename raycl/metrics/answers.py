"""Which test images a run got right, in a form that pairs them with another run's."""

from base64 import b64decode, b64encode
from collections.abc import Mapping
from typing import Any

import numpy as np

from raycl.store.keys import digest


def pack_answers(digests: np.ndarray, correct: np.ndarray) -> dict[str, Any]:
    """A bit for each image. Images are in the order of their digests, which no seed or class order changes."""
    order = np.argsort(digests, kind="stable")
    bits = b64encode(np.packbits(correct[order]).tobytes()).decode()
    return {"images": digest(digests[order].tobytes())[:20], "count": len(order), "correct": bits}


def unpack_answers(packed: Mapping[str, Any]) -> np.ndarray:
    return np.unpackbits(np.frombuffer(b64decode(packed["correct"]), np.uint8), count=packed["count"]).astype(int)
