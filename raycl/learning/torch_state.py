"""torch's process-wide settings, which a script or an earlier run may have changed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import torch


class Setting(NamedTuple):
    read: Callable[[], Any]
    write: Callable[[Any], object]
    clean: Any
    """The value with which every run starts."""
    changes_results: bool = True


def _attribute(owner: object, name: str, clean: bool, changes_results: bool = True) -> Setting:
    return Setting(partial(getattr, owner, name), partial(setattr, owner, name), clean, changes_results)


def _set_device(device: torch.device) -> None:
    torch.set_default_device(None if device.type == "cpu" else device)  # naming the CPU would slow every torch call


SETTINGS = {
    "default dtype": Setting(torch.get_default_dtype, torch.set_default_dtype, torch.float32),
    "default device": Setting(torch.get_default_device, _set_device, torch.device("cpu")),
    "float32_matmul_precision": Setting(
        torch.get_float32_matmul_precision, torch.set_float32_matmul_precision, "highest"
    ),
    "cudnn.allow_tf32": _attribute(torch.backends.cudnn, "allow_tf32", False),
    **{
        f"autocast on {device}": Setting(
            partial(torch.is_autocast_enabled, device), partial(torch.set_autocast_enabled, device), False
        )
        for device in ("cpu", "cuda")
    },
    "cudnn.benchmark": _attribute(torch.backends.cudnn, "benchmark", False, changes_results=False),
    "mkldnn.enabled": _attribute(torch.backends.mkldnn, "enabled", True, changes_results=False),
    "grad mode": Setting(torch.is_grad_enabled, torch.set_grad_enabled, True, changes_results=False),
}


@contextmanager
def clean_torch() -> Iterator[None]:
    """Inside, every setting has its clean value. Afterwards it has the caller's again."""
    callers = [(setting, setting.read()) for setting in SETTINGS.values()]
    threads = torch.get_num_threads()
    for setting in SETTINGS.values():
        setting.write(setting.clean)
    try:
        yield
    finally:
        for setting, value in callers:
            setting.write(value)
        torch.set_num_threads(threads)


def changed_settings() -> list[str]:
    """The settings that bear on results and no longer have their clean value."""
    return [name for name, setting in SETTINGS.items() if setting.changes_results and setting.read() != setting.clean]
