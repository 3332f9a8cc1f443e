"""The notebook that goes from a new method to LaTeX."""

import nbformat
import pandas as pd
from nbclient import NotebookClient

from raycl import read_results
from tests.on_ray.harness import ROOT
from tests.support import demo_backbone

NOTEBOOK = ROOT / "examples/paper.ipynb"


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def test_the_notebook_is_stored_without_outputs():
    cells = code_cells(nbformat.read(NOTEBOOK, 4))
    assert [(cell.outputs, cell.execution_count) for cell in cells] == [([], None)] * len(cells)


def test_the_notebook_runs_from_a_new_method_to_latex(tmp_path, monkeypatch):
    demo_backbone()
    monkeypatch.setenv("RAYCL_OUTPUT", str(tmp_path))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    notebook = nbformat.read(NOTEBOOK, 4)
    NotebookClient(notebook, startup_timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in code_cells(notebook) for output in cell.outputs]
    warnings = [output.text for output in outputs if output.get("name") == "stderr"]
    assert [text for text in warnings if "TqdmWarning" not in text] == []  # tqdm asks for Jupyter's widgets

    results = read_results(tmp_path / "paper")
    assert (results.finished, results.trials.label.tolist()) == (True, ["Ours"] * 6)
    last = results.summary.set_index("label").last_mean
    assert last["Ours"] > last["without replay"] + 20
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 1
    assert (tmp_path / "paper/tsne.pdf").stat().st_size > 5_000
    p_values = pd.read_csv(tmp_path / "paper/tables/baseline.csv").set_index("Method").filter(like="p Images")
    assert p_values.loc["without replay"].max() < 0.001
    latex = "".join(output.text for output in code_cells(notebook)[-1].outputs)
    assert latex.count(r"\begin{tabular}") == 2 and f"{last['Ours']:.2f}" in latex
