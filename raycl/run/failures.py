"""The kinds of failure that the retry policy tells apart. All are stored as a plain `Failure`."""

from raycl.store.runs import Failure


class Raised(Failure):
    """An exception that raycl cannot explain. It may have left the worker's device unusable."""

    user_frames: str = ""
    """The part of the traceback that lies in the user's own files."""


class OutOfGpuMemory(Raised):
    """The GPU's memory ran out. On a shared GPU, the cause may be another run."""


class NotStarted(Failure):
    """The worker failed before the job began, for example on an import. That says nothing about the job."""
