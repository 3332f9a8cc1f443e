"""A table as cells that any format can show."""

from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple

from raycl.report.results.stored import Cell


@dataclass(frozen=True)
class Entry:
    text: str
    numbers: dict[str, float] = field(default_factory=dict)
    """What the text shows, unrounded, for a spreadsheet. Each key is added to the column's name."""
    mark: str = ""
    """A sign that the table's notes explain."""
    rank: int | None = None
    """1 for the best of its column, 2 for the second."""

    def __str__(self) -> str:
        return f"{self.text} {self.mark}".rstrip()


ABSENT = Entry("–")


class Heading(NamedTuple):
    name: str
    group: str = ""
    """A heading that neighbouring columns share, above their own."""
    words: bool = False
    """Words are aligned left, and figures right."""
    prose: bool = False
    """Whether the column's entries can be too long for one line."""

    def __str__(self) -> str:
        return f"{self.group}: {self.name}" if self.group else self.name


@dataclass(frozen=True)
class Table:
    title: str
    backbone: str
    header: list[Heading]
    rows: list[list[Entry]]
    notes: list[str]
    cells: list[list[Cell]]
    """The cells whose figures each row shows."""
    kind: str = ""
    """The scenario, unless it is class-incremental, and the split, unless it is the test set."""
    breaks: tuple[int, ...] = ()
    """The rows that have a rule above them."""

    @property
    def groups(self) -> list[tuple[str, int]]:
        """The upper line of headings, each with the number of columns under it."""
        return [(group, len(list(members))) for group, members in groupby(heading.group for heading in self.header)]

    @property
    def subtitle(self) -> str:
        return f"{self.backbone}, {self.kind}" if self.kind else self.backbone

    @property
    def caption(self) -> str:
        return f"{self.title}: {self.subtitle}"

    def parts(self, most: int, whole_groups: bool = True) -> list["Table"]:
        """Cut between groups, to about `most` grouped columns each. Every part repeats the ungrouped ones.

        Without `whole_groups`, a group of more than `most` is cut too.
        """
        positions = range(len(self.header))
        common = [position for position in positions if not self.header[position].group]
        batches: list[list[int]] = [[]]
        for group, members in groupby(positions, lambda position: self.header[position].group):
            grouped = list(members) if group else []
            if grouped and batches[-1] and len(batches[-1]) + len(grouped) > most:
                batches.append([])
            batches[-1] += grouped
        if not whole_groups:
            batches = [batch[start : start + most] for batch in batches for start in range(0, len(batch) or 1, most)]
        return [self._columns(sorted(common + batch)) for batch in batches]

    def _columns(self, positions: list[int]) -> "Table":
        rows = [[row[position] for position in positions] for row in self.rows]
        return replace(self, header=[self.header[position] for position in positions], rows=rows)


def three_digits(value: float) -> str:
    decimals = 0 if value == 0 else max(0, 2 - int(f"{value:.2e}".partition("e")[2]))
    return f"{value:,.{min(decimals, 6)}f}"


def points(value: float, signed: bool = False) -> str:
    return format(value, "+z.2f" if signed else "z.2f")
