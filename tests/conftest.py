import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import settings
from PIL import Image

from raycl.backbone import model

# Kept between test runs, so that the demo backbone is trained once.
os.environ["RAYCL_CACHE"] = str(Path(__file__).parents[1] / ".test_cache")
os.environ.pop("MLFLOW_TRACKING_URI", None)
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
torch.set_num_threads(1)
# No backbone is evicted, so the one in a fixture stays the one that runs use.
model._loaded = cache(model._loaded.__wrapped__)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def backbone():
    from tests.support import demo_backbone

    return demo_backbone()


@pytest.fixture(scope="session")
def awkward_digits(tmp_path_factory):
    """A `datasets` entry of image folders, in tasks of 4, 4 and 2 classes.

    In the second task one class has a single training image, and one has fewer than its memory quota.
    """
    from sklearn.datasets import load_digits

    from raycl.data.benchmarks.digits import NAMES
    from raycl.data.splits import class_order

    root, digits = tmp_path_factory.mktemp("digits"), load_digits()
    arrival = [sorted(NAMES)[label] for label in class_order(10, 1993)]
    for digit, name in enumerate(NAMES):
        count = {arrival[4]: 1, arrival[5]: 3}.get(name, 20)
        images = (digits.images[digits.target == digit] * 255 / 16).astype(np.uint8)
        for part, chosen in (("train", images[:count]), ("test", images[20:32])):
            (root / part / name).mkdir(parents=True)
            for index, pixels in enumerate(chosen):
                Image.fromarray(pixels).save(root / part / name / f"{index:02d}.png")
    return {"name": "awkward", "root": str(root), "tasks": 3, "templates": ["the digit {}.", "a handwritten {}."]}


@pytest.fixture(autouse=True)
def no_plots_outside_their_tests(request, monkeypatch):
    """Each takes most of a second, and every sweep in this process would draw several."""
    if "report" not in request.path.parts:
        monkeypatch.setattr("raycl.report.write.list_plots", lambda results: [])
