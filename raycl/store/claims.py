"""An unfinished sweep's claim on stored work, which `raycl clean` leaves alone.

`sweep.json` names a run only once the sweep has reached it, and never names a first stage or features. A claim is
written before the sweep reads the store, covers all that it could come to, and stays until it has finished.
"""

import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from raycl.errors import Damaged
from raycl.store.documents import Document
from raycl.store.keys import key_of
from raycl.store.output import Output
from raycl.store.sweeps import FILE, SweepRecord

UNRECORDED_SECONDS = 24 * 3600
"""How long a sweep may take to write its first `sweep.json`, before it is taken for dead."""


class Claim(Document):
    sweep: str
    started: float
    families: list[str]
    encoders: list[str]
    ended: bool = False
    """Whether the sweep's process has ended in order. It stays False if the process was killed."""

    def stands(self, output: Output) -> bool:
        record = None
        with suppress(Damaged):
            record = SweepRecord.load(output.sweep(self.sweep), FILE)
        if record is None:
            return not self.ended and time.time() < self.started + UNRECORDED_SECONDS
        return record.state != "finished" or not (self.ended or record.started > self.started)


def family(spec: Mapping[str, Any]) -> str:
    """A key that ignores a method's settings, so that it covers every run that a search may choose."""
    return key_of([spec[name] for name in ("method", "version", "source", "backbone", "precision", "stream")])


def read_claims(output: Output) -> dict[str, Claim]:
    """The store's claims, by file name."""
    claims = {}
    for name in output.claims.files():
        with suppress(Damaged):
            if claim := Claim.load(output.claims, name):
                claims[name] = claim
    return claims
