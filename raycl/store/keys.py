"""Content addresses: the same inputs give the same key on any machine."""

import hashlib
import json
from pathlib import Path

KEY_PATTERN = "[0-9a-f]{20}"


def digest(data: bytes | memoryview) -> str:
    return hashlib.sha256(data).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def key_of(*parts: object) -> str:
    """A short hash of JSON values. The order of a mapping's keys does not matter."""
    return digest(json.dumps(parts, sort_keys=True, allow_nan=False).encode())[:20]


def seed_of(*parts: object) -> int:
    """A 32-bit seed for one use of randomness, independent of every other use."""
    return int(key_of(*parts)[:8], 16)
