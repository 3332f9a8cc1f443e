import logging
import os
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from tests.data.miniatures import write_folders
from tests.data.support import PETS


@pytest.fixture(autouse=True)
def no_other_hosts(monkeypatch):
    """A test that would start a real download fails before any name is looked up."""
    look_up = socket.getaddrinfo

    def only_loopback(host, *arguments, **options):
        if host != "127.0.0.1":
            pytest.fail(f"a test tried to reach {host}")
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def own_data_cache(monkeypatch, tmp_path_factory):
    """Each test starts with nothing checked or downloaded."""
    cache = tmp_path_factory.mktemp("cache")
    for module in ("files.verify", "files.download", "layouts", "files.hub", "formats.parquet"):

        def folder(*parts):
            (path := cache.joinpath(*parts)).mkdir(parents=True, exist_ok=True)
            return path

        monkeypatch.setattr(f"raycl.data.{module}.cache_folder", folder)
    monkeypatch.setattr("raycl.data.files.download.PAUSES_SECONDS", (0, 0))
    return cache


@pytest.fixture
def warnings(caplog, monkeypatch):
    """A function that returns the warnings so far, and forgets them."""
    monkeypatch.setattr(logging.getLogger("raycl"), "propagate", True)

    def take():
        text = "\n".join(caplog.messages)
        caplog.clear()
        return text

    return take


@pytest.fixture
def pets(tmp_path):
    return write_folders(tmp_path / "pets", PETS)


@pytest.fixture
def server():
    """Serves `server.files`, by path, on 127.0.0.1. `server.asked` lists the paths that were fetched."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            content = served.files.get(urlsplit(self.path).path)
            start = int(self.headers.get("Range", "bytes=0-")[6:-1]) * served.resumes
            self.send_response(404 if content is None else 206 if start else 200)
            content = (content or b"")[start:]
            for name, value in {"Content-Length": len(content), **served.headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            return content[: served.breaks_after]

        def do_GET(self):
            served.asked.append(urlsplit(self.path).path)
            self.wfile.write(self.do_HEAD())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as served:
        served.files, served.headers, served.asked = {}, {}, []
        served.resumes, served.breaks_after = True, None
        served.url = f"http://127.0.0.1:{served.server_port}"
        threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
        yield served
        served.shutdown()
