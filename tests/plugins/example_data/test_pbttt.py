import hashlib
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from insplearn import ComputationError, InputError
from insplearn_plugins.example_data.pbttt import SHEET, fetch_pbttt, pinned_hashes

FILES = {SHEET: b"sample\r\nA\r\n", "A/film (1).csv": b"400,1\r\n"}
HASHES = {name: hashlib.sha256(content).hexdigest() for name, content in FILES.items()}


@pytest.fixture
def serve(monkeypatch):
    """Serves a folder on loopback. Gives its address, and the list of paths that were asked for."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers, requests = [], []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            requests.append(self.path)

    def start(folder):
        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return f"http://127.0.0.1:{server.server_port}/", requests

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def published(tmp_path):
    (tmp_path / "published/A").mkdir(parents=True)
    for name, content in FILES.items():
        (tmp_path / "published" / name).write_bytes(content)
    return tmp_path / "published"


def test_each_file_is_downloaded_once(serve, published, tmp_path):
    url, requests = serve(published)
    for _ in range(2):
        assert fetch_pbttt(tmp_path / "out", url=url, hashes=HASHES) == tmp_path / "out" / SHEET
    assert {name: (tmp_path / "out" / name).read_bytes() for name in FILES} == FILES
    assert len(requests) == len(FILES)


def test_a_changed_or_missing_file_stops_the_download(serve, published, tmp_path):
    url, _ = serve(published)
    (published / "A/film (1).csv").write_bytes(b"400,2\r\n")
    with pytest.raises(ComputationError, match="SHA-256"):
        fetch_pbttt(tmp_path / "out", url=url, hashes=HASHES)
    (published / "A/film (1).csv").unlink()
    with pytest.raises(ComputationError, match="could not be downloaded"):
        fetch_pbttt(tmp_path / "out", url=url, hashes=HASHES)
    assert not [path for path in (tmp_path / "out").rglob("*") if path.is_file()]


def test_an_edited_file_is_replaced_only_when_asked(serve, published, tmp_path):
    url, _ = serve(published)
    sheet = fetch_pbttt(tmp_path / "out", url=url, hashes=HASHES)
    sheet.write_bytes(b"corrected")
    with pytest.raises(InputError, match="--overwrite"):
        fetch_pbttt(tmp_path / "out", url=url, hashes=HASHES)
    assert sheet.read_bytes() == b"corrected"
    fetch_pbttt(tmp_path / "out", url=url, hashes=HASHES, overwrite=True)
    assert sheet.read_bytes() == FILES[SHEET]


def test_the_pinned_hashes_are_those_of_the_published_files(serve, shared, cli, tmp_path):
    url, _ = serve(shared / "data/pbttt")
    run = cli("fetch", "pbttt", "--out", tmp_path, "--mirror", url)
    assert run.status == 0 and "Amassian" in run.text
    assert len(list(tmp_path.rglob("*.csv"))) == len(pinned_hashes()) == 385
