"""The table in docs/methods.md has every built-in method, and says of each what its code says."""

import re
from pathlib import Path

from raycl.methods.loading.registry import built_in_methods
from raycl.methods.settings import MemorySettings

PAGE = Path(__file__).parents[2] / "docs/methods.md"


def facts(method):
    """Its needs, whether it keeps examples, and whether it runs on domains."""
    settings = method.Settings()
    stage = method.first_stage(settings)
    needs = [method.needs(settings), *([stage[0].needs(stage[1])] if stage else [])]
    words = [
        word
        for word, field in (("text", "text"), ("images", "images"), ("ViT", "image_blocks"))
        if any(getattr(own, field) for own in needs)
    ]
    keeps = issubclass(method.Settings, MemorySettings) or method.keeps_all_data
    return ", ".join(words), keeps, method.returning_classes


def test_the_catalogue_is_complete_and_true():
    rows = re.findall(r"(?m)^\| `(\w+)` \|(.*)\|(.*)\|(.*)\|(.*)\|$", PAGE.read_text(encoding="utf-8"))
    listed = {
        name: (needs.strip(), bool(re.search("exemplars|all data", keeps)), domain.strip() == "yes")
        for name, _, needs, keeps, domain in rows
    }
    built_in = built_in_methods()
    assert listed == {name: facts(method) for name, method in built_in.items()}
    assert all({"class", "task"} <= set(method.scenarios) for method in built_in.values())
