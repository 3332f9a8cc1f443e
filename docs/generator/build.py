"""Build the site into `site/`, and fail on a broken link or anchor.

    python -m docs.generator.build [FOLDER]

The pages keep their places in the repository, so a relative link means the same in both. README.md becomes the home
page, and the navigation is the list in docs/README.md.
"""

import json
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from sphinx.cmd.build import build_main

from docs.generator.reference import generated_pages

ROOT = Path(__file__).parents[2]
CONTENTS = ROOT / "docs/README.md"
PATTERNS = ("README.md", "CHANGELOG.md", "docs/*.md", "benchmarks/*.md", "examples/*.ipynb")
PAGES = [page for pattern in PATTERNS for page in ROOT.glob(pattern)]
LOCAL_LINK = re.compile(r"(?<=\]\()(?![a-z]+:)[^)#\s]+")
LANGUAGES = {".py": "python", ".yaml": "yaml", ".cff": "yaml", ".sh": "sh", ".toml": "toml", ".bib": "bibtex"}
SHOWN_BYTES = 50_000
"""A larger file is offered as a download."""
OUTSIDE_NAVIGATION = "---\norphan: true\nnosearch: true\n---\n"


def build(target: Path) -> int:
    """The exit status: not 0 after any warning."""
    if (target / "searchindex.js").exists():
        shutil.rmtree(target)  # an earlier build, which may have pages that are gone
    with tempfile.TemporaryDirectory() as work:
        source = Path(work, "source")
        gather(source)
        options = ["--quiet", "--fail-on-warning", "--conf-dir", str(Path(__file__).parent), "--doctree-dir", work]
        return build_main([*options, str(source), str(target)])


def gather(source: Path) -> None:
    for page in PAGES:
        _write(source, _place(page), _with_linked_files(source, page, _markdown(page)))
    generated = generated_pages()
    for name, text in generated.items():
        _write(source, Path(name), text)
    with (source / "index.md").open("a", encoding="utf-8") as home:
        home.writelines(_navigation([name for name in generated if name.count("/") == 1]))
    with (source / "benchmarks/README.md").open("a", encoding="utf-8") as measurements:
        measurements.write(_toctree(["*"], ":glob:"))


def _markdown(page: Path) -> str:
    text = page.read_text("utf-8")
    if page.suffix == ".md":
        return text
    cells = [(cell["cell_type"], "".join(cell["source"])) for cell in json.loads(text)["cells"]]
    shown = [f"```python\n{cell}\n```" if kind == "code" else cell for kind, cell in cells]
    return "\n\n".join([*shown, f"This page shows the notebook `{page.relative_to(ROOT)}`, without its outputs.\n"])


def _navigation(generated: list[str]) -> Iterator[str]:
    yield _toctree(["All pages <docs/README.md>"])
    for section in CONTENTS.read_text("utf-8").split("\n## ")[1:]:
        caption = section.partition("\n")[0]
        links = re.findall(r"\[([^\]]+)\]\(([^)#]+)\)", section)
        pages = [f"{title} <{_place((CONTENTS.parent / link).resolve())}>" for title, link in links]
        yield _toctree(pages, f":caption: {caption}")
        if caption == "Reference":
            yield _toctree(generated, ":caption: Reference from the code")


def _toctree(pages: list[str], *options: str) -> str:
    return "\n".join(["\n```{toctree}", ":hidden:", *options, "", *pages, "```\n"])


def _with_linked_files(source: Path, page: Path, text: str) -> str:
    """`text` with links for the site. Each file or folder that it links to is put into `source`."""

    def on_site(link: re.Match[str]) -> str:
        path = (page.parent / link[0]).resolve()
        if not (path.exists() and path.is_relative_to(ROOT)):
            return link[0]  # Sphinx reports it
        if path not in PAGES:
            _add_file(source, path)
        return f"/{_place(path).as_posix()}"

    return LOCAL_LINK.sub(on_site, text)


def _add_file(source: Path, path: Path) -> None:
    name, place = path.relative_to(ROOT).as_posix(), _place(path)
    if path.is_dir():
        files = sorted(each for each in path.iterdir() if not each.name.startswith((".", "__")))
        listing = "".join(f"- [`{each.name}`]({each.name})\n" for each in files)
        body = _with_linked_files(source, path / "listing", listing)
    elif _is_shown(path):
        body = f"``````{LANGUAGES.get(path.suffix, 'text')}\n{path.read_text('utf-8')}``````\n"
    else:
        (source / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, source / place)
        return
    _write(source, place, f"{OUTSIDE_NAVIGATION}# `{name}`\n\n{body}")


def _is_shown(path: Path) -> bool:
    return path.suffix not in (".png", ".svg", ".pdf") and path.stat().st_size <= SHOWN_BYTES


def _place(path: Path) -> Path:
    """Where a file of the repository lies among the site's sources."""
    place = path.relative_to(ROOT)
    if path in PAGES:
        return Path("index.md") if place == Path("README.md") else place.with_suffix(".md")
    return Path("files", f"{place}.md") if path.is_dir() or _is_shown(path) else place


def _write(source: Path, place: Path, text: str) -> None:
    (source / place).parent.mkdir(parents=True, exist_ok=True)
    (source / place).write_text(text, "utf-8")


if __name__ == "__main__":
    sys.exit(build(Path(sys.argv[1]) if sys.argv[1:] else ROOT / "site"))
