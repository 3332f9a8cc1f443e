"""`activity.json`: what a sweep is doing at this moment, for `raycl status`. It is removed when the sweep ends."""

from pydantic import BaseModel

from raycl.store.documents import Document
from raycl.store.output import ACTIVITY

FILE = ACTIVITY
REFRESH_SECONDS = 30
"""A running sweep rewrites the file at least this often, so an old one shows that the driver is gone."""


class RunningJob(BaseModel):
    title: str
    run: str | None
    """The run's key. None for encoding."""
    stored: int
    steps: int
    stalled_for: float


class Activity(Document):
    updated: float
    running: list[RunningJob]
