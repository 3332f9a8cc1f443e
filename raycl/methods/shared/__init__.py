"""The base classes that built-in methods share. These names are public; see docs/blocks.md."""

from raycl.methods.shared.both_towers import BothTowers, WarmingUp, WarmUpSettings
from raycl.methods.shared.class_means import ClassMeans, update_means
from raycl.methods.shared.classic import Classic, ClassicSettings
from raycl.methods.shared.learner import LONGEST_PROMPT, Prompts, SoftPrompts, Texts, products
from raycl.methods.shared.rehearsal import DescentSettings, Phase, Rehearsal, RehearsalSettings, descend
from raycl.methods.shared.tokens import as_images
from raycl.methods.shared.whole_tower import WholeTower, WholeTowerSettings, weight_decay

__all__ = [
    "LONGEST_PROMPT",
    "BothTowers",
    "ClassMeans",
    "Classic",
    "ClassicSettings",
    "DescentSettings",
    "Phase",
    "Prompts",
    "Rehearsal",
    "RehearsalSettings",
    "SoftPrompts",
    "Texts",
    "WarmUpSettings",
    "WarmingUp",
    "WholeTower",
    "WholeTowerSettings",
    "as_images",
    "descend",
    "products",
    "update_means",
    "weight_decay",
]
