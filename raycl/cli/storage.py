"""Commands that free a store, or copy results out of it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Annotated

import typer
from rich.filesize import decimal
from rich.table import Column, Table

from raycl.cli.console import explained, out
from raycl.errors import InputError
from raycl.store.cleaning import Item, Stock
from raycl.store.folder import Folder
from raycl.store.output import Output, default_output
from raycl.store.sweeps import FILE, output_of


def clean(
    output: Annotated[
        str | None, typer.Argument(help="The `output` of a sweep file, if it is not the default.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Remove what no sweep refers to.")] = False,
) -> None:
    """List the sweeps with their sizes, and the stored work that none refers to. Only --yes removes anything."""
    with explained():
        root = Folder.at(output or default_output())
        if FILE in root.files() and "store" not in root.folders():
            raise InputError(
                f"{root} is one sweep's folder, and sweeps share their store. Give {output_of(root).root}."
            )
        stock = Stock(Output(root))
        _print_stock(stock)
        if not (unused := [*stock.unused, *stock.strays]):
            out.print("\nNothing to remove. To give a sweep's runs up, delete its folder first.")
        elif yes:
            out.print(f"\nRemoved {_size(stock.clean())}.")
        else:
            out.print(f"\nNothing was removed. Add --yes to free these {_size(unused)}.")


def pack(
    sweep_folder: Annotated[str, typer.Argument(help="<output>/<name> of a sweep.")],
    target: Annotated[str, typer.Argument(help="A new or an empty folder.")],
) -> None:
    """Copy a sweep's results, without its tensors, to a folder that a co-author can report on and continue."""
    from raycl.report.packing import pack_sweep
    from raycl.report.results.stored import counted
    from raycl.report.results.stored import sweep_folder as find_folder

    with explained():
        packed = pack_sweep(find_folder(sweep_folder), to := Folder.at(target))
    out.print(f"{to} holds the report and the results of {counted(packed.runs, 'run')}, in {decimal(packed.size)}.")
    if packed.plugins:
        out.print(f"It also holds the source of {', '.join(packed.plugins)}.")
    out.print("Its sweep.yaml says how to continue it.")


def _print_stock(stock: Stock) -> None:
    sweeps = _table("Sweep", "State", "Runs", "Size")
    for usage in stock.sweeps:
        sweeps.add_row(usage.name, usage.state, f"{usage.runs:,}", decimal(usage.size))
    sweeps.add_row("(their features)", "", "", decimal(stock.features))
    out.print(sweeps)

    groups: dict[tuple[str, str], list[Item]] = defaultdict(list)
    for item in stock.unused:
        groups[item.kind, item.spec["method"] if item.spec else ""].append(item)
    if groups or stock.strays:
        unused = _table("No sweep refers to", "Method", "Count", "Size")
        for (kind, method), items in sorted(groups.items()):
            unused.add_row(kind, method, f"{len(items):,}", _size(items))
        if stock.strays:
            unused.add_row("stray files", "", f"{sum(len(item.files) for item in stock.strays):,}", _size(stock.strays))
        out.print("", unused)
    if stock.held:
        out.print(f"\nAnother {_size(stock.held)} are kept, because a sweep that has not finished may need them.")


def _table(name: str, detail: str, *figures: str) -> Table:
    numbers = (Column(figure, justify="right") for figure in figures)
    return Table(Column(name, overflow="fold"), detail, *numbers, box=None, pad_edge=False)


def _size(items: Sequence[Item]) -> str:
    return decimal(sum(item.size for item in items))


COMMANDS: list[Callable[..., None]] = [clean, pack]
