"""A sweep's record and sweep file as a pack holds them, with no path of the machine that ran the sweep."""

import re
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import PurePosixPath
from typing import Any

import yaml

from raycl.methods.loading.plugins import Plugin
from raycl.plan.file import HERE
from raycl.store.output import Output
from raycl.store.sweeps import SweepRecord

SWEEP_FILE, PLUGINS, INPUTS = "sweep.yaml", "plugins", "inputs"
"""A pack's sweep file, its folder of plugins, and the folder into which a co-author links data and weights."""
WORDS = ("name", "label", "like", "templates")
"""Keys whose values are never paths."""
NAMES_OR_FILE = ("class_names", "subset", "order")
"""Keys whose value is a path only if it is a single text."""
ABSOLUTE = re.compile(r"((?:timm:|transformers:)?(?:local-dir:)?)((?:/|~[\w.-]*/).*)", re.DOTALL)
"""A backbone's prefix, if any, and an absolute path."""


class Portable:
    """Gives each file or folder that the sweep read a place under the pack's `inputs`."""

    def __init__(self, record: SweepRecord, output: Output, plugins: Sequence[Plugin]) -> None:
        self._plugins = plugins
        self._inputs: dict[str, str] = {}
        """Each input's path in the pack, by the path that it had."""
        given, settings = self._settings(record.given or record.settings), self._settings(record.settings)
        self._wanted = list(self._inputs.values())
        self._code = {path: PurePosixPath(path).name for path in record.settings.get("plugins", [])}
        self._outputs = dict.fromkeys([str(output.root), record.settings.get("output", "")], ".")
        values = self._in_texts(record.model_dump(mode="json", exclude={"settings", "given", "tracking"}))
        self.record = SweepRecord(**values, settings=settings, given=given, tracking=None)

    def sweep_file(self) -> str:
        keys = self.record.given or {}
        lines = [
            f"To continue this sweep, add your rows under `methods`, and run: raycl run {SWEEP_FILE}",
            f"The runs in this folder are not made again. The new report goes to {keys['name']}/, beside this file.",
            f"{HERE} is this file's folder.",
        ]
        if self._wanted:
            lines += ["First copy or link your own copies to these places, or change their paths below:"]
            lines += [f"  {path.removeprefix(f'{HERE}/')}" for path in self._wanted]
        if libraries := sorted({name for plugin in self._plugins for name in plugin.libraries or ()}):
            lines += [f"The plugins import these modules, which are not in this folder: {', '.join(libraries)}"]
        comment = "".join(f"# {' '.join(line.splitlines())}\n" for line in lines)
        return comment + yaml.dump(keys, Dumper=_Dumper, sort_keys=False, allow_unicode=True)

    def sources(self, sources: Mapping[str, Any]) -> dict[str, Any]:
        """A run's `Description.sources`."""
        plugins = [plugin | {"path": None} for plugin in sources.get("plugins", [])]
        others = {key: value for key, value in sources.items() if key != "plugins"}
        return self._in_values(others) | {"plugins": plugins}

    def text(self, text: str) -> str:
        """A message or an image's name, with the paths of the inputs, the plugins and the output replaced."""
        places = self._outputs | self._code | self._inputs
        for old in sorted((old for old in places if old.startswith(("/", "~")) and old in text), key=len, reverse=True):
            text = re.sub(rf"(?<![\w}}.]){re.escape(old)}(?![\w-])", places[old].replace("\\", r"\\"), text)
        return text

    def _settings(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        keys = {
            key: self._in_values(value) if key in ("backbone", "datasets", "methods", "retention") else value
            for key, value in settings.items()
            if key not in ("output", "tracking", "plugins")
        }
        plugins = [f"{HERE}/{PLUGINS}/{plugin.layout()[0]}" for plugin in self._plugins]
        return {
            "name": settings.get("name", "sweep"),
            "output": HERE,
            **({"plugins": plugins} if plugins else {}),
        } | keys

    def _in_values(self, value: Any, key: str = "") -> Any:
        if key in WORDS or (key in NAMES_OR_FILE and not isinstance(value, str)):
            return value
        if isinstance(value, dict):
            return {name: self._in_values(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [self._in_values(item) for item in value]
        if isinstance(value, str) and (found := ABSOLUTE.fullmatch(value)):
            return found[1] + self._place(PurePosixPath(found[2]))
        return value

    def _in_texts(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self._in_texts(item) for name, item in value.items()}
        if isinstance(value, list):
            return list(map(self._in_texts, value))
        return self.text(value) if isinstance(value, str) else value

    def _place(self, path: PurePosixPath) -> str:
        """An input keeps its last name, which labels a backbone. One inside another input stays inside that one."""
        for folder in (path, *path.parents):
            if str(folder) in self._inputs:
                return str(PurePosixPath(self._inputs[str(folder)], path.relative_to(folder)))
        places = (f"{HERE}/{INPUTS}/{f'{number}/' * (number > 1)}{path.name}" for number in count(1))
        self._inputs[str(path)] = next(place for place in places if place not in self._inputs.values())
        return self._inputs[str(path)]


class _Dumper(yaml.SafeDumper):
    """Quotes text that YAML 1.1 takes for text and a sweep file's YAML 1.2 for a number, such as the label `1e3`."""


_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+.\d][-+.\d_eE]*$"), list("-+.0123456789"))
