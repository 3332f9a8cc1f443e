"""Write tables and plots into a folder, from the store alone."""

from raycl.report.index import ReportFolder
from raycl.report.plots.figures import list_plots
from raycl.report.render.bibliography import bibliography
from raycl.report.render.latex import tables_latex
from raycl.report.render.page import page
from raycl.report.render.text import markdown_text, tables_csv, tables_markdown, to_csv
from raycl.report.results.frames import FRAMES, anytime_frame
from raycl.report.results.predictions import classes_frame, confusion_frame, predictions_frame
from raycl.report.results.stored import StoredSweep, load_results
from raycl.report.tables.contents import MAIN, all_tables
from raycl.report.tables.published import verdicts
from raycl.store.folder import Folder
from raycl.store.output import Output
from raycl.store.sweeps import FILE, SweepRecord

IF_STORED = {
    "anytime": anytime_frame,
    "classes": classes_frame,
    "confusion": confusion_frame,
    "predictions": predictions_frame,
}


def write_report(output: Output, record: SweepRecord) -> None:
    _write(load_results(output, record), ReportFolder(output.sweep(record.name)), None, False, False)


def write_results(
    results: StoredSweep, folder: Folder, baseline: str | None = None, cost: bool = False, brief: bool = False
) -> None:
    """Write a report into `folder`. Outside a sweep's folder, a user's file in the way raises an InputError."""
    _write(results, ReportFolder(folder, shared=FILE not in folder.files()), baseline, cost, brief)


def _write(results: StoredSweep, report: ReportFolder, baseline: str | None, cost: bool, brief: bool) -> None:
    """The CSV files come first, so that an error in a table or plot cannot lose them."""
    for name, frame_of in (FRAMES | IF_STORED).items():
        if len(frame := frame_of(results)) or name in FRAMES:
            report.write(f"{name}.csv", to_csv(frame).encode())
    try:
        tables, plots = all_tables(results, baseline, cost, brief), list_plots(results)
        for name, group in tables.items():
            report.write(f"tables/{name}.md", tables_markdown(group).encode())
            report.write(f"tables/{name}.csv", tables_csv(group).encode())
            report.write(f"tables/{name}.tex", tables_latex(name, group).encode())
        main = tables_markdown([table for name in MAIN for table in tables.get(name, [])])
        ending = [*results.damage, *(sentence for sentence, _ in verdicts(results))]
        report.write("table.md", "".join([main, *(f"\n{markdown_text(text)}\n" for text in ending)]).encode())
        report.write("references.bib", bibliography(results).encode())
        for plot in plots:
            report.draw(plot)
        report.write("report.html", page(results, tables, plots, report.written).encode())
    finally:
        report.close()
