"""The shipped sweep files, with overrides that put miniature data in place of theirs."""

import json

from raycl.data.registry import open_dataset
from raycl.data.spec import DatasetSpec
from raycl.methods.loading.registry import find_method
from raycl.plan.file import SHIPPED, _parse
from raycl.store.keys import key_of
from tests.data.miniatures import with_miniatures
from tests.methods.contract import SUPPLIED

SWEEPS = sorted(str(file.relative_to(SHIPPED)) for file in SHIPPED.rglob("*.yaml"))
BRIEF = {"epochs": 1, "mop_epochs": 1, "alignment_epochs": 1, "consolidation_epochs": 1, "width": 50}
BRIEF |= {
    "selection_epochs": 1,
    "vae_epochs": 1,
    "vae_width": 8,
    "random_features": 32,
    "latent_width": 4,
    "head_epochs": 1,
}


def overrides(**keys):
    return [f"{key}={json.dumps(value)}" for key, value in keys.items()]


def keys_of(name, folder):
    """The file's keys. Its data, and the text that it downloads or is given, are miniatures, written under `folder`."""
    keys = _parse((SHIPPED / name).read_bytes())
    keys["methods"] = [{"name": entry} if isinstance(entry, str) else entry for entry in keys["methods"]]
    for entry in keys["methods"]:
        if "descriptions" in entry:
            [dataset] = keys["datasets"]
            entry["descriptions"] = with_miniatures(dataset | {"descriptions": True}, folder)["descriptions"]
    datasets = [with_miniatures(entry, folder) for entry in keys["datasets"]]
    for entry in keys["methods"]:
        method = find_method(entry["name"])
        for setting in method.supplies(method.Settings()):
            entry["params"][setting] = str(_supplied(setting, datasets, folder))
    if "retention" in keys:
        keys["retention"] = [with_miniatures(entry, folder) for entry in keys["retention"]]
    return keys | {"datasets": datasets}


def _supplied(setting, datasets, folder):
    if setting.startswith("reference"):
        return next(SUPPLIED.glob(f"{setting}*"))
    if not (file := folder / f"{setting}-{key_of(datasets)}.json").exists():
        names = {name: None for entry in datasets for name in open_dataset(DatasetSpec.parse(entry)).classes}
        texts = [f"mark {number}" for number in range(10)] if setting == "phrases" else dict.fromkeys(names, "a mark")
        file.write_text(json.dumps(dict.fromkeys(names, texts)))
    return file


def small_dataset(entry):
    """Two tasks of two classes, or the first two domains."""
    if entry.get("scenario") == "domain":
        return entry | {"parts": entry["parts"][:2]}
    if "parts" in entry:
        return entry | {"parts": [part | {"classes": 2, "tasks": 1} for part in entry["parts"][:2]]}
    return entry | {"classes": 4} | ({"base": 2, "increment": 2} if "increment" in entry else {"tasks": 2})


def brief_method(entry):
    """One epoch of everything, the last value of each numeric grid, and the demo backbone's image size."""
    grid = {key: own if isinstance(own[0], str | bool) else own[-1:] for key, own in entry.get("grid", {}).items()}
    free = set(find_method(entry["name"]).Settings.model_fields) - set(grid)
    params = entry.get("params", {})
    params |= {key: min(value, params.get(key, value)) for key, value in BRIEF.items() if key in free}
    resized = {"preprocess": entry["preprocess"] | {"resize": [16, 16]}} if "preprocess" in entry else {}
    return entry | {"params": params, "grid": grid} | resized
