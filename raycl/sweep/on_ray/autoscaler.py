"""What an autoscaler may add to the cluster. Ray has no public call for this, so the cluster's files state it."""

import os
from pathlib import Path
from typing import Any

from pydantic import NonNegativeFloat, PositiveInt
from ruamel.yaml import YAML, YAMLError

from raycl.errors import InputError, located
from raycl.settings import StrictModel
from raycl.sweep.capacity import Nodes

VARIABLE = "RAYCL_MAX_NODES"
EXAMPLE = "{count: 4, cpus: 8, gpus: 1}"
LAUNCHER_FILE = "~/ray_bootstrap_config.yaml"
"""Where `ray up` leaves the cluster's file on the head."""
UNBOUNDED = 1000
"""The size that is assumed for a node group with no upper limit."""


class _Group(StrictModel):
    count: PositiveInt
    cpus: NonNegativeFloat
    gpus: NonNegativeFloat = 0


def stated_nodes() -> list[Nodes]:
    """Each group of nodes at its largest, or none if nothing states them."""
    if text := os.environ.get(VARIABLE):
        with located(VARIABLE):
            try:
                stated = YAML(typ="safe").load(text)
            except YAMLError:
                raise InputError(f"this is not YAML. Write {EXAMPLE}, or a list of these.") from None
            groups = map(_Group.parse, stated if isinstance(stated, list) else [stated])
            return [Nodes(group.cpus, group.gpus, group.count) for group in groups]
    file = Path(LAUNCHER_FILE).expanduser()
    return node_groups(YAML(typ="safe").load(file)) if file.is_file() else []


def node_groups(config: dict[str, Any]) -> list[Nodes]:
    """The groups of a `ray up` file that state their CPUs."""
    groups, most = [], min(config.get("max_workers", UNBOUNDED), UNBOUNDED)
    for name, group in config.get("available_node_types", {}).items():
        count = 1 if name == config["head_node_type"] else min(group.get("max_workers", most), most)
        resources = group.get("resources", {})
        groups.append(Nodes(resources.get("CPU", 0), resources.get("GPU", 0), count))
    return groups if any(group.cpus for group in groups) else []
