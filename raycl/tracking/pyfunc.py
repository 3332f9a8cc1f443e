"""An exported model as an MLflow pyfunc model. Saved models name this module as their loader."""

from importlib.metadata import version
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mlflow.pyfunc
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, Schema

from raycl.errors import InputError
from raycl.export.manifest import local_folder
from raycl.export.model import Prediction, load
from raycl.export.writing import copy_model
from raycl.store.folder import cache_folder

# The input is a file's content and never a path, which would let a request read the server's files.
SIGNATURE = ModelSignature(
    Schema([ColSpec("binary", "image")]),
    Schema([ColSpec("string", "label"), ColSpec("double", "confidence"), ColSpec("double", "novelty")]),
)


def make_servable(folder: Path) -> None:
    """Add the file by which MLflow recognises the folder as an MLflow model."""
    description = Model(signature=SIGNATURE)
    mlflow.pyfunc.add_to_model(description, loader_module=__name__)
    description.save(str(folder / "MLmodel"))


def log_model(path: str | PathLike[str], name: str = "model", *, exemplars: bool = False) -> str:
    """Log a copy of an exported model to MLflow's active experiment, and return its address.

    Training images are uploaded only with `exemplars`.
    """
    requirements = [f"raycl=={version('raycl')}"]
    with TemporaryDirectory(dir=cache_folder()) as scratch:
        copy_model(local_folder(str(path)), copy := Path(scratch, "model"), exemplars)
        return mlflow.pyfunc.log_model(
            name=name, loader_module=__name__, data_path=str(copy), signature=SIGNATURE, pip_requirements=requirements
        ).model_uri


class _Served:
    def __init__(self, path: str) -> None:
        # MLflow imports whatever code a model's MLmodel file names, so whoever loads a model there trusts its code.
        self._model = load(path, trust_code=True)

    def predict(self, frame: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        try:
            predictions = self._model.predict(map(bytes, frame["image"]))
        except InputError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None
        return pd.DataFrame(predictions, frame.index, Prediction._fields)


def _load_pyfunc(path: str) -> _Served:
    """MLflow calls the function of this name to load a model."""
    return _Served(path)
