import io

import pytest
from PIL import Image

from tests.report.synthetic import Store


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "out")


@pytest.fixture
def drawn(monkeypatch):
    """The names of the plots that were drawn. Their files hold only a pixel and their keys, which takes no time."""
    names, blank = [], io.BytesIO()
    Image.new("1", (1, 1)).save(blank, "png")

    def render(plot):
        names.append(plot.name)
        return {"png": blank.getvalue() + plot.key.encode(), "pdf": plot.key.encode()}

    monkeypatch.setattr("raycl.report.plots.draw.render", render)
    return names
