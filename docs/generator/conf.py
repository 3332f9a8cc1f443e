"""Sphinx's settings. `build.py` gathers the sources that they apply to."""

import tomllib
from pathlib import Path

project = "raycl"
release = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))["project"]["version"]

extensions = ["myst_parser", "sphinx.ext.autodoc"]
myst_heading_anchors = 4  # the same anchors as in the repository's Markdown
smartquotes = False
highlight_language = "text"

default_role = "code"  # docstrings mark code with single backticks
autodoc_member_order = "bysource"
autodoc_inherit_docstrings = False
add_module_names = False
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"raycl {release}"
html_static_path = ["static"]
html_css_files = ["tables.css"]
html_copy_source = False
html_show_copyright = False
