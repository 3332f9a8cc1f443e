"""Draw a report's plots."""

import io
import logging
import warnings

import matplotlib.style
from matplotlib.backends.backend_agg import FigureCanvasAgg

from raycl.report.plots import cost, lines, search, squares, training, varied
from raycl.report.plots.figures import Plot
from raycl.report.plots.style import STYLE

DRAW = {
    "curves": lines.accuracy,
    "anytime": lines.anytime,
    "latency": lines.latency,
    "metric": lines.named_metric,
    "grid": varied.against_setting,
    "dataset": varied.against_dataset_key,
    "losses": training.losses,
    "stability": training.by_update,
    "updates": training.by_update,
    "classes": squares.class_confusion,
    "distances": squares.class_distances,
    "matrix": squares.matrix,
    "confusion": squares.confusion,
    "reliability": squares.reliability,
    "cost": cost.against_cost,
    "search": search.search,
}


def render(plot: Plot) -> dict[str, bytes]:
    """The plot as PNG and as PDF, by suffix."""
    with matplotlib.style.context(STYLE, after_reset=True), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure = DRAW[plot.kind](plot)
        box = figure.get_tightbbox(FigureCanvasAgg(figure).get_renderer()).padded(0.06)
        figure.savefig(png := io.BytesIO(), format="png", bbox_inches=box)
        figure.savefig(pdf := io.BytesIO(), format="pdf", bbox_inches=box, metadata={"CreationDate": None})
    if plot.name == "curves" and any("missing from font" in str(warning.message) for warning in caught):
        logging.getLogger(__name__).warning("The plots' font lacks some characters of your labels, and shows boxes.")
    return {"png": png.getvalue(), "pdf": pdf.getvalue()}
