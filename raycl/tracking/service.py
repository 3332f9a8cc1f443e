"""MLflow outside a sweep: fill it in from the store, and serve its interface."""

import logging
import os
import socket
import sys
from typing import NamedTuple, NoReturn

from raycl.errors import Damaged, InputError, redact
from raycl.report.earlier import SEPARATOR
from raycl.store.output import Output
from raycl.store.sweeps import load_sweep, sweep_names
from raycl.tracking.address import MLFLOW_SETTINGS, Address
from raycl.tracking.mirror import Mirror

log = logging.getLogger(__name__)


class Synced(NamedTuple):
    sweep: str
    address: Address
    experiment: str

    def page(self, server: object) -> str:
        """Where MLflow's interface lists the sweep's runs."""
        return f"{str(server).rstrip('/')}/#/experiments/{self.experiment}/runs?workflowType=machine_learning"


def sync_output(output: Output, tracking: str | None = None, checkpoints: bool = False) -> list[Synced]:
    """Mirror every sweep of an output. With `checkpoints`, those in a bucket are copied."""
    synced = []
    # A `<name>@<date>` copy is left out, because its runs are already in the experiment `<name>`.
    for name in [name for name in sweep_names(output) if SEPARATOR not in name]:
        try:
            record = load_sweep(output.sweep(name))
        except Damaged as error:
            log.warning("%s, so that sweep is left out. Submit it again, which redoes no run.", error)
            continue
        address = Address.of(output, tracking) if tracking else Address.from_file(output, record.tracking)
        try:
            (mirror := Mirror(address, output, name, copy=checkpoints)).sync(record.model_copy(update={"name": name}))
        except InputError:
            raise
        except Exception as error:
            cause = redact(str(error)).partition("\n")[0][:200]
            raise ConnectionError(f"MLflow at {address} failed ({cause}). Give another with --tracking.") from None
        synced.append(Synced(name, address, mirror.experiment))
    if not synced:
        raise InputError(f"{output.root} holds no sweep. Give the `output` of a sweep file.")
    return synced


def check_port(port: int) -> None:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise InputError(f"port {port} cannot be used ({cause}). Give another, such as 5001.", "--port") from None


def serve(address: Address, port: int) -> NoReturn:
    """Become MLflow's server, on this machine's loopback address. One worker and no job runner save 2 GB."""
    quiet = {name: MLFLOW_SETTINGS[name] for name in ("MLFLOW_DISABLE_TELEMETRY", "MLFLOW_LOGGING_LEVEL")}
    # The address goes through the environment, where other users' `ps` cannot read it.
    settings = {"MLFLOW_BACKEND_STORE_URI": address.uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    os.execve(sys.executable, [*command, "--uvicorn-opts", "--log-level warning"], quiet | dict(os.environ) | settings)
