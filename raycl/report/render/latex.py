"""Tables for a paper. They need the booktabs package, and shrink to the line's width if graphicx is loaded too."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise

from pylatexenc.latexencode import unicode_to_latex

from raycl.report.tables.table import Entry, Heading, Table

MOST_COLUMNS, MOST_ROWS, MOST_PROSE_ROWS = 6, 40, 6
"""The most columns and rows of one LaTeX table. A larger table is set as several."""

OWN_SIGNS = (
    {sign: f"{{{sign}}}" for sign in "[]*!?'"}  # in braces, they start no argument and no ligature
    | {sign: f"\\texttt{{\\char{ord(sign)}}}" for sign in '"`$'}
    | {"|": "$|$", "±": r"$\pm$", "−": "$-$", "×": r"$\times$", "·": r"$\cdot$", "→": r"$\to$"}
    | {"†": r"$^\dagger$", "‡": r"$^\ddagger$", "§": r"$^\mathsection$", "°": r"$^\circ$"}
)
"""Commands for the signs that pylatexenc leaves alone, changes in meaning, or takes from bitmap fonts."""
NEEDS_NO_PACKAGE = re.compile("(?![«»ÐÞðþĄąĐđĘęĮįŉŊŋŲų])[ -ſΑ-Ωα-ω–—‘’“”…≤≥]")
"""The characters for which pylatexenc's command compiles in a plain document."""


def latex_text(text: str) -> str:
    characters = unicodedata.normalize("NFC", " ".join(text.split()))
    return "".join(
        _character(character) + "{}" * (character + after == "--") for character, after in pairwise(characters + " ")
    )


def tables_latex(name: str, tables: Sequence[Table]) -> str:
    parts = [part for table in tables for part in _parts(table)]
    floats = [
        _float(part, f"tab:{name}" + (f"-{number}" if number > 1 else "")) for number, part in enumerate(parts, 1)
    ]
    return "% Needs \\usepackage{booktabs}. With \\usepackage{graphicx}, a wide table shrinks to fit.\n" + "\n".join(
        floats
    )


@cache
def _character(character: str) -> str:
    if character in OWN_SIGNS:
        return OWN_SIGNS[character]
    if not character.isprintable():
        return ""
    if NEEDS_NO_PACKAGE.match(character):
        command = unicode_to_latex(character, unknown_char_warning=False)
        if command.isascii():
            return command
    # XeLaTeX and LuaLaTeX take any character. pdfLaTeX would stop at this one, so it shows the code point.
    return f"\\ifdefined\\Umathchar {character}\\else(U+{ord(character):04X})\\fi{{}}"


def _parts(table: Table) -> Iterator[Table]:
    for part in table.parts(MOST_COLUMNS):
        most = MOST_PROSE_ROWS if any(heading.prose for heading in part.header) else MOST_ROWS
        for start in range(0, len(part.rows), most):
            breaks = tuple(row - start for row in part.breaks if row > start)
            yield replace(part, rows=part.rows[start : start + most], breaks=breaks)


def _float(table: Table, label: str) -> str:
    def line(cells: Sequence[str]) -> str:
        return " & ".join(cells) + r" \\"

    spans, rules, start = [], [], 1
    for group, width in table.groups:
        spans.append(f"\\multicolumn{{{width}}}{{c}}{{{latex_text(group)}}}")
        rules += [f"\\cmidrule(lr){{{start}-{start + width - 1}}}"] if group else []
        start += width
    lines = [
        r"\begin{table}[tbp]",
        r"\centering",
        f"\\caption[{{{latex_text(table.title)}}}]{{{latex_text(' '.join([f'{table.caption}.', *table.notes]))}}}",
        f"\\label{{{label}}}",
        r"\smallskip",
        r"\setlength{\tabcolsep}{4pt}",
        r"\providecommand{\resizebox}[3]{#3}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        f"\\begin{{tabular}}{{{''.join(map(_alignment, table.header))}}}",
        r"\toprule",
        *([line(spans), " ".join(rules)] if rules else []),
        line([latex_text(heading.name) for heading in table.header]),
        r"\midrule",
        *(
            "\\midrule\n" * (index in table.breaks) + line([_cell(entry) for entry in row])
            for index, row in enumerate(table.rows)
        ),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _alignment(heading: Heading) -> str:
    return r"p{0.6\linewidth}" if heading.prose else "l" if heading.words else "r"


def _cell(entry: Entry) -> str:
    text = latex_text(entry.text.replace("-", "−") if entry.numbers else entry.text)
    style = {1: "\\textbf{{{}}}", 2: "\\underline{{{}}}"}.get(entry.rank or 0, "{}")
    return style.format(text) + latex_text(entry.mark)
