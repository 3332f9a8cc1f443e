"""`make test-gpu` on a machine without a network."""

import subprocess

from tests.on_ray.harness import ROOT


def test_a_given_python_is_used_as_it_is():
    command = ["make", "--dry-run", "--always-make", "--no-print-directory", "test-gpu", "PYTHON=their-python"]
    lines = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    assert [line.split()[:3] for line in lines] == [
        ["their-python", "-m", module] for module in ("pytest", "pytest", "pytest", "benchmarks.speed", "pytest")
    ]
