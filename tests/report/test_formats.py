import csv
import io
import shutil
import subprocess
from html.parser import HTMLParser

import pandas as pd
import pytest
from markdown_it import MarkdownIt

from raycl.report.render.latex import NEEDS_NO_PACKAGE, latex_text, tables_latex
from raycl.report.render.text import tables_csv, tables_markdown, to_csv
from raycl.report.tables.contents import all_tables
from raycl.report.write import write_report
from tests.report.synthetic import steady

LABELS = [
    "[a] 50% & #1 {b_c} ^~ \\relax $x$",
    "*a* | `b` <i>c</i> &amp; [d](e) ~~f~~",
    "=1+1",
    '_γ=15 Δλ é ő "q" a--b 字 🙂',
]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.cells, self._inside = [], [], [], False
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]
        if tag in ("td", "th"):
            self._inside = True
            self.cells.append("")

    def handle_endtag(self, tag):
        self._inside &= tag not in ("td", "th")

    def handle_data(self, data):
        if self._inside:
            self.cells[-1] += data


@pytest.fixture
def awkward(store):
    place = {"dataset": "=<i>d_1</i>", "backbone": "<i>b</i> 100%"}
    study = store.study(LABELS[1], **place)
    rows = [
        store.row(label, steady([0, rank], [0, 2 * rank]), study=study.key, **place)
        for rank, label in enumerate(LABELS)
    ]
    broken = store.row("<i>broken</i>", stored={1: 0}, errors={1: "<i>why</i>"}, **place)
    return store.results(*rows, broken, studies=[study], name="a_b (c)")


def test_labels_stay_text_in_markdown(awkward):
    markdown = tables_markdown(all_tables(awkward, None)["accuracy"])
    page = Page(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown))
    assert set(LABELS) <= set(page.cells)
    assert set(page.tags) == {"h3", "table", "thead", "tbody", "tr", "th", "td", "p", "strong", "ins"}
    assert "| **4.50 ± 2.12** |" in markdown
    assert "| <ins>3.00 ± 1.41</ins> |" in markdown


def test_the_page_keeps_labels_as_text_and_loads_nothing(store, awkward, drawn):
    write_report(store.output, awkward.record)
    html = (store.root / "a_b (c)/report.html").read_text("utf-8")
    page = Page(html)
    assert set(LABELS) <= set(page.cells)
    assert {"i", "script", "link"}.isdisjoint(page.tags)
    assert page.tags.count("img") == len(drawn) == 6
    assert all(address.startswith(("data:", "#")) for address in page.addresses)
    assert "<b>4.50 ± 2.12</b>" in html
    assert "<u>3.00 ± 1.41</u>" in html
    assert "seed 1: &lt;i&gt;why&lt;/i&gt;" in html


def test_spreadsheets_get_numbers_and_no_formula(awkward):
    rows = list(csv.DictReader(io.StringIO(tables_csv(all_tables(awkward, None)["accuracy"]))))
    last = "'=<i>d_1</i>, 2 tasks: Last"
    assert [row["Method"] for row in rows[:4]] == [LABELS[0], LABELS[1], "'=1+1", LABELS[3]]
    assert (float(rows[1][last]), float(rows[1][f"{last} std"])) == pytest.approx((1.5, 0.5**0.5))
    assert [row[f"{last} note"] for row in rows] == ["", "", "", "", "‡"]


@pytest.mark.parametrize("label", ["cr\r=1+1", 'a"\r\n=1', "lf\n=1", "end\r"])
def test_a_label_with_line_ends_stays_one_cell(label):
    text = to_csv(pd.DataFrame({"label": [label, " =1+1"], "value": [1, -2]}))
    assert list(csv.reader(io.StringIO(text, newline=""))) == [["label", "value"], [label, "1"], ["' =1+1", "-2"]]
    assert text.endswith("-2\n")


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("a_b & 5%", r"a\_b \& 5\%"),
        ("λ=1e-3", r"\ensuremath{\lambda}=1e-3"),
        ("a--b\n c", "a-{}-b c"),
        ("e\u0301", r"\'e"),
    ],
)
def test_latex_text(text, latex):
    assert latex_text(text) == latex


def test_a_wide_table_is_cut_between_datasets(store):
    results = store.results(*(store.row("a", dataset=f"d{index}", seeds=[0]) for index in range(5)))
    _, first, second = tables_latex("accuracy", all_tables(results, None)["accuracy"]).split("\\begin{table}")
    assert (first.count("Avg & Last"), second.count("Avg & Last")) == (3, 2)
    assert "\na & 75.00 & 70.00 & 75.00 & 70.00 & 0 & 1 & 20.0 \\\\\n" in second


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("packages", ["booktabs", "booktabs,graphicx"])
def test_latex_compiles(awkward, tmp_path, packages):
    body = "".join(tables_latex(name, tables) for name, tables in all_tables(awkward, None).items())
    assert "\\textbf{4.50 $\\pm$ 2.12}" in body
    assert "\\underline{3.00 $\\pm$ 1.41}" in body
    body += "\\par ".join(
        latex_text(chr(code)) for code in [*range(0x500), *range(0x2000, 0x2300)] if NEEDS_NO_PACKAGE.match(chr(code))
    )
    document = f"\\documentclass{{article}}\\usepackage{{{packages}}}\\begin{{document}}\n{body}\\end{{document}}"
    (tmp_path / "paper.tex").write_text(document, "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert "Missing character" not in (tmp_path / "paper.log").read_text("latin-1")
    assert "graphicx" not in packages or "Overfull" not in done.stdout
