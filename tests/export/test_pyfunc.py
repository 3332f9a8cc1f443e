"""An exported model through MLflow's own loader."""

import base64
import json

import mlflow
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException
from mlflow.pyfunc import scoring_server

from raycl.export.model import load
from raycl.methods.loading import importing
from raycl.tracking.pyfunc import log_model
from tests.export.support import export, images_of, plugin_run
from tests.support import finish, run_of


@pytest.fixture(scope="module")
def exported(tmp_path_factory, awkward_digits):
    """The model's folder, some images' bytes, and what `load` predicts for them."""
    folder = tmp_path_factory.mktemp("pyfunc")
    finish(run := run_of(folder, "ncm", dataset=awkward_digits))
    export(run, model := folder / "model")
    images = [file.read_bytes() for file in images_of(run, "test")[::20]]
    return model, images, pd.DataFrame(load(model).predict(images))


def test_a_models_folder_is_an_mlflow_model_that_answers_a_request(exported):
    folder, images, expected = exported
    model = mlflow.pyfunc.load_model(str(folder))
    pd.testing.assert_frame_equal(model.predict(pd.DataFrame({"image": images})), expected)
    request = json.dumps({"dataframe_records": [{"image": base64.b64encode(image).decode()} for image in images]})
    answer = scoring_server.invocations(request, "application/json", model, model.metadata.get_input_schema())
    pd.testing.assert_frame_equal(pd.DataFrame(json.loads(answer.response)["predictions"]), expected)


def test_what_is_no_image_is_the_clients_mistake(exported):
    folder, images, _ = exported
    with pytest.raises(MlflowException, match="image 2 cannot be read") as caught:
        mlflow.pyfunc.load_model(str(folder)).predict(pd.DataFrame({"image": [images[0], b"text"]}))
    assert caught.value.get_http_status_code() == 400


def test_a_logged_model_predicts_the_same(exported, tmp_path, monkeypatch):
    folder, images, expected = exported
    monkeypatch.chdir(tmp_path)  # where MLflow puts artifacts
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    model = mlflow.pyfunc.load_model(log_model(folder))
    pd.testing.assert_frame_equal(model.predict(pd.DataFrame({"image": images})), expected)


def test_a_plugins_model_loads(awkward_digits, tmp_path):
    export(run := plugin_run(tmp_path, awkward_digits, " pass"), model := tmp_path / "model")
    files = images_of(run, "test")[::20]
    expected = pd.DataFrame(load(model).predict(files))
    (tmp_path / "mine.py").unlink()
    importing._PACKAGES.clear()  # as in a new process
    frame = pd.DataFrame({"image": [file.read_bytes() for file in files]})
    pd.testing.assert_frame_equal(mlflow.pyfunc.load_model(str(model)).predict(frame), expected)
