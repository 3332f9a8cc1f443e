"""Export a run of `awkward_digits`, and look at the result."""

import shutil
from pathlib import Path

from tests.support import finish, raycl, run_of


def folder_of(run):
    return run.output.run(run.key).folder.path


def export(run, target, *options):
    result = raycl("export", folder_of(run), target, *options)
    assert result.exit_code == 0, result.output
    return result


def refused(*arguments, status=2):
    result = raycl(*arguments)
    assert result.exit_code == status, result.output
    return " ".join(result.output.split())


def plugin_run(folder, dataset, body, imports=""):
    """A finished run of a plugin that adds `body` to `ncm`."""
    (file := folder / "mine.py").write_text(
        f"import torch\nfrom raycl import Needs\n{imports}\n"
        "from raycl.methods.families.closed_form.ncm import NearestClassMean\n"
        f"class Mine(NearestClassMean, name='mine'):\n{body}"
    )
    finish(run := run_of(folder, "mine", dataset=dataset, plugins=[str(file)]))
    return run


def images_of(run, part, classes=slice(None)):
    """The files of these classes, in the run's own order."""
    root = Path(run.inputs.dataset.root, part)
    return [file for name in run.inputs.stream.classes[classes] for file in sorted((root / name).iterdir())]


def lesson(run, target, classes=slice(8, 10)):
    """A folder with the training images of these classes: by default, of the last task."""
    for name in run.inputs.stream.classes[classes]:
        shutil.copytree(Path(run.inputs.dataset.root, "train", name), target / name)
    return target


def accuracy(model, files):
    predictions = model.predict(files)
    return 100 * sum(own.label == file.parent.name for own, file in zip(predictions, files, strict=True)) / len(files)


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}
