"""Each built-in method's logits and losses in a tiny run, kept in pinned/NAME.yaml beside the versions that gave them.

A change that alters them must raise a version, or stored runs would be reused. Then rewrite the file:

    python -m tests.methods.pins [NAME ...]

The backbone has seeded random weights, because the demo's are trained on first use, and so differ among CPUs.
"""

import json
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
import yaml
from safetensors.torch import save_file

from raycl.backbone.demo import CONFIG
from raycl.contract.candidate import Bench, Candidate
from raycl.contract.toys import TINY
from raycl.learning.randomness import seeded
from raycl.methods.loading.registry import built_in_methods
from raycl.store.keys import key_of
from tests.methods.contract import CASES

FOLDER = Path(__file__).parent / "pinned"
TOLERANCE = 5e-3
"""As a share of the largest centred logit, and of the largest loss."""
LONGER = {name: {"lr": 3.0, "epochs": 60} for name in ("aper", "ease")}
"""Adapters start at zero, and two updates would leave these methods with the logits of `ncm`."""


def pin_bench(folder):
    import open_clip

    with seeded(0, torch.device("cpu")):
        model = open_clip.CLIP(**CONFIG["model_cfg"])
    (folder / "random").mkdir()
    save_file(model.state_dict(), folder / "random/open_clip_model.safetensors")
    (folder / "random/open_clip_config.json").write_text(json.dumps(CONFIG))
    return Bench(folder), f"local-dir:{folder / 'random'}"


@dataclass
class Pins:
    name: str
    cases: dict
    """For each case: the versions in its key, a hash of its settings, and the figures of `_measure`."""

    @classmethod
    def measure(cls, name, bench, backbone):
        cases = {}
        for case, (method, settings) in CASES.items():
            if method == name:
                short = settings | {key: min(settings[key], 2) for key in ("epochs",) if key in settings}
                candidate = Candidate(bench, name, short | LONGER.get(name, {}))
                run = candidate.plan(TINY, backbone)
                cases[case.removeprefix(f"{name}-")] = {
                    "versions": _versions(run),
                    "settings": key_of(run.spec.settings, run.inputs.prompts),
                    **_measure(candidate, run),
                }
        return cls(name, cases)

    @classmethod
    def stored(cls, name):
        file = FOLDER / f"{name}.yaml"
        return cls(name, yaml.safe_load(file.read_text()) if file.exists() else {})

    def unversioned(self, pinned):
        """The cases whose results have changed under the same key."""
        both = [(case, now, pinned.cases[case]) for case, now in self.cases.items() if case in pinned.cases]
        return [case for case, now, then in both if _key(now) == _key(then) and moved(now, then)]

    def objection(self, pinned):
        command = f"`python -m tests.methods.pins {self.name}`"
        if changed := self.unversioned(pinned):
            return f"The results of {self.name} have changed, in {changed}. Raise its version, then run {command}."
        if {case: _key(now) for case, now in self.cases.items()} != {case: _key(x) for case, x in pinned.cases.items()}:
            return f"{self.name} has other versions, cases or settings than were pinned. Run {command}."
        return None

    def write(self):
        text = yaml.safe_dump(asdict(self)["cases"], default_flow_style=None, sort_keys=False, width=120)
        (FOLDER / f"{self.name}.yaml").write_text(text)


def _measure(candidate, run):
    """Two test images' logits, and each task's mean loss.

    The logits are centred, because what they have in common decides nothing and may dwarf their differences.
    """
    losses = []
    for learner, task in candidate.teaching(run):  # noqa: B007 (the last learner is scored)
        if by_epoch := [value for _, name, value in task.history.rows if name == "loss"]:
            losses.append(np.mean(by_epoch))
    logits_NC = learner.logits(learner.test)[[0, -1]].double()
    figures = {"logits": (logits_NC - logits_NC.mean(1, keepdim=True)).flatten().tolist(), "losses": losses}
    return {name: [float(f"{value:.5g}") for value in values] for name, values in figures.items() if values}


def _versions(run):
    spec = run.spec
    versions = {"loop": spec.loop, "encoder": spec.encoder, spec.method: spec.version, **spec.inner}
    return versions | (_versions(run.stage) if run.stage else {})


def _key(case):
    return case["versions"], case["settings"]


def moved(case, pinned):
    def differ(now, then):
        if len(now) != len(then):
            return True
        return not np.allclose(now, then, rtol=0, atol=TOLERANCE * np.abs(then).max(initial=0))

    return any(differ(case.get(figures, []), pinned.get(figures, [])) for figures in ("logits", "losses"))


def main(names):
    """A method whose results have changed under the same version is not rewritten, unless its file is deleted."""
    torch.set_num_threads(1)
    refusals = []
    with TemporaryDirectory() as folder:
        bench = pin_bench(Path(folder))
        for name in names or sorted(built_in_methods()):
            pins, pinned = Pins.measure(name, *bench), Pins.stored(name)
            if pins.unversioned(pinned):
                refusals.append(pins.objection(pinned))
            elif pins.objection(pinned):
                pins.write()
    sys.exit("\n".join(refusals) or None)


if __name__ == "__main__":
    main(sys.argv[1:])
