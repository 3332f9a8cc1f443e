"""Mirror a running sweep from a thread, so that a slow or absent MLflow never holds a run up."""

import threading
import time
from collections.abc import Callable
from types import TracebackType

from raycl.errors import InputError, redact
from raycl.store.output import Output
from raycl.store.sweeps import SweepRecord
from raycl.tracking.address import Address
from raycl.tracking.mirror import Mirror

RETRY_SECONDS = 20
STALL_SECONDS = 120
"""How long a finished sweep waits for MLflow without any sign of progress."""
STOP_SECONDS = 3
"""How long an interrupted sweep waits for MLflow."""


class BackgroundMirror:
    def __init__(self, output: Output, tracking: str | None, note: Callable[[str], None]) -> None:
        self.address = Address.from_file(output, tracking)
        self._output, self._note = output, note
        self._wake = threading.Condition()
        self._record: SweepRecord | None = None
        self._changed: set[str] = set()
        self._closing = False
        self._behind: str | None = None
        self._beat = time.monotonic()
        self._thread = threading.Thread(target=self._work, name="raycl-mlflow", daemon=True)

    def __enter__(self) -> "BackgroundMirror":
        self._thread.start()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        with self._wake:
            self._closing = True
            self._wake.notify()
        if error:
            self._thread.join(STOP_SECONDS)
            return
        self._alive()
        while self._thread.is_alive() and time.monotonic() - self._beat < STALL_SECONDS:
            self._thread.join(1)
        if cause := "it does not answer" if self._thread.is_alive() else self._behind:
            self._note(
                f"MLflow at {self.address} is not up to date ({cause}). Every result is stored. "
                f"To fill MLflow in later: raycl sync {self._output.root}"
            )

    def publish(self, record: SweepRecord, changed: set[str]) -> None:
        with self._wake:
            self._record = record
            self._changed |= changed
            self._wake.notify()

    def _alive(self, allowance: float = 0) -> None:
        self._beat = time.monotonic() + allowance

    def _work(self) -> None:
        mirror = None
        while True:
            with self._wake:
                self._wake.wait_for(lambda: self._record or self._closing)
                record, changed, self._record, self._changed = self._record, self._changed, None, set()
            if record is None:
                return
            try:
                everything = mirror is None or record.state != "running"
                mirror = mirror or Mirror(self.address, self._output, record.name, self._alive)
                mirror.sync(record, None if everything else changed, busy=lambda: self._record is not None)
                self._behind = None
            except Exception as error:
                cause = _cause(error)
                if self._behind is None and not self._closing:
                    self._note(f"MLflow at {self.address} failed ({cause}). The sweep goes on, and will try again.")
                # What a failed pass left is unknown, so the next one starts from what MLflow holds.
                retry, mirror, self._behind = mirror is not None or record.state == "running", None, cause
                with self._wake:
                    self._record = self._record or (record if retry and not self._closing else None)
                    self._wake.wait_for(lambda: self._closing, RETRY_SECONDS)


def _cause(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error).removesuffix(".")
    return redact(f"{type(error).__name__}: {error}").splitlines()[0][:200]
