"""The executor of `raycl sweep`. A job goes from `tuning` to a `slot`, and from there perhaps to a `trainer`."""

import os
import sys

CLUSTERS_VARIABLE = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"
LOOPBACK = ("127.0.0.1", "::1")

# Ray reads these when it is imported.
os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")  # or `uv run` would rebuild the environment on workers
os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
if "ray" not in sys.modules and os.environ.get("RAY_ADDRESS", "") in ("", "local"):
    # Despite its name, this applies on Linux too: a Ray that the sweep starts then listens on loopback alone.
    os.environ[CLUSTERS_VARIABLE] = "0"
