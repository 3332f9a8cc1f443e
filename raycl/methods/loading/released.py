"""Find the runs of a plugin that raycl 0.1 stored.

That release keyed them on the plugin's whole text, comments included. Each run holds that text, so a plugin with the
same syntax tree can go on using it as its key.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial

from raycl.errors import Damaged, StorageError
from raycl.methods.loading.plugins import Plugin
from raycl.methods.loading.sources import fingerprint
from raycl.store.documents import Document
from raycl.store.keys import key_of
from raycl.store.output import Output

FILE = "plugin-texts.json"


class PluginTexts(Document):
    """The plugin texts that an output's runs are keyed on. Stored, so that not every submission reads every run."""

    texts: list[str]
    """The most recently used first."""


def keeping_released_keys(plugins: Sequence[Plugin], output: Output) -> list[Plugin]:
    texts = _texts(output)

    def keyed(plugin: Plugin) -> Plugin:
        if plugin.modules or plugin.libraries:  # the old key did not cover these, so its runs may be stale
            return plugin
        same = [text for text in texts if fingerprint(text) == fingerprint(plugin.source)]
        return replace(plugin, keyed_as=plugin.source if plugin.source in same else next(iter(same), None))

    return list(map(keyed, plugins))


def _texts(output: Output) -> list[str]:
    with suppress(Damaged):
        if stored := PluginTexts.load(output.store, FILE):
            return stored.texts
    if not (keys := (output.store / "runs").folders()):
        return []
    with ThreadPoolExecutor(16) as threads:
        uses = sorted(filter(None, threads.map(partial(_use, output), keys)), reverse=True)
    texts = list(dict.fromkeys(text for _, used in uses for text in used))
    with suppress(StorageError):
        PluginTexts(texts=texts).save(output.store, FILE)
    return texts


def _use(output: Output, key: str) -> tuple[float, list[str]] | None:
    """When the run began, and its plugins' texts, if it is keyed on those."""
    folder = output.run(key)
    with suppress(Damaged):
        if description := folder.description():
            texts = [plugin["source"] for plugin in description.sources.get("plugins", [])]
            if description.spec["source"] == key_of(texts):
                return (first.time if (first := folder.step(1)) else 0.0), texts
    return None
