"""Hold a claim on stored work while a sweep runs."""

import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from raycl.errors import StorageError
from raycl.run.spec import Run
from raycl.store.claims import Claim, family, read_claims
from raycl.store.features import encoder_of
from raycl.store.output import Output


@contextmanager
def claiming(output: Output, sweep: str, runs: Iterable[Run]) -> Iterator[None]:
    """Keep `raycl clean` away from the families of `runs`, which has a run of each."""
    specs = [claimed.spec.model_dump() for run in runs for claimed in (run, run.stage) if claimed]
    families, encoders = (sorted(set(map(key, specs))) for key in (family, encoder_of))
    name, claim = (
        f"{uuid.uuid4().hex}.json",
        Claim(sweep=sweep, started=time.time(), families=families, encoders=encoders),
    )
    claim.save(output.claims, name)
    try:
        yield
    finally:
        with suppress(StorageError, OSError):
            claim.model_copy(update={"ended": True}).save(output.claims, name)
            for file, other in read_claims(output).items():
                if other.sweep == sweep and not other.stands(output):
                    output.claims.delete(file)
