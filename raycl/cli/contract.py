"""`raycl test-method`."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

import typer

from raycl.cli.console import FAILED, explained, out
from raycl.errors import InputError

STYLES = {"passed": "green", "FAILED": "red", "note": "yellow", "skipped": "dim"}


def test_method(
    file: Annotated[Path, typer.Argument(help="A plugin's file or folder.")],
    settings: Annotated[list[str] | None, typer.Argument(help="Settings to test with, such as lr=0.01.")] = None,
    method: Annotated[str | None, typer.Option(help="Test only this method of the plugin.")] = None,
    device: Annotated[Literal["cpu", "cuda"], typer.Option(case_sensitive=False)] = "cpu",
    precision: Annotated[Literal["fp32", "bf16", "fp16"], typer.Option(case_sensitive=False)] = "fp32",
) -> None:
    """Check a plugin's methods on a toy task: that they learn, resume exactly and see no test labels."""
    from raycl.contract.candidate import Bench
    from raycl.contract.suite import candidates_of, examine

    failures = 0
    with TemporaryDirectory(prefix="raycl-contract-") as folder:
        with explained():
            bench = Bench(Path(folder), device, precision)
            candidates = candidates_of(bench, file, method, _parse(settings or []))
        for candidate in candidates:
            out.print(candidate.name, style="bold")
            for verdict in examine(candidate):
                out.print(f"  {verdict.status:8}{verdict.title}", style=STYLES[verdict.status])
                for line in verdict.detail.splitlines():
                    out.print(f"{'':12}{line}")
                failures += verdict.status == "FAILED"
    if failures:
        out.print(f"{failures} check{'s' * (failures > 1)} failed.", style="red")
        raise typer.Exit(FAILED)
    out.print("No check failed.", style="green")


def _parse(settings: list[str]) -> Mapping[str, Any]:
    """Read NAME=VALUE arguments, with the values written as in a sweep file."""
    from raycl.plan.file import sweep_from

    if bare := next((text for text in settings if "=" not in text), None):
        raise InputError(f"{bare} is no setting. Write it as NAME=VALUE, as in lr=0.01.")
    keys = {"datasets": [{"name": "digits", "tasks": 1}], "methods": [{"name": "any"}]}
    return sweep_from(keys, [f"methods.0.params.{text}" for text in settings]).methods[0].params
