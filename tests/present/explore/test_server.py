"""Who the server answers, and with what."""

import signal
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest

from eckart.present.explore import panels
from eckart.present.explore.opening import serve

SOCKET = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


@pytest.fixture
def page():
    with serve() as served:
        yield served


def ask(url, route="", *, path=None, body=None, **headers):
    """The status of a request to the server at `url`. Its own origin is sent unless None is."""
    parts = urlsplit(url)
    headers = {"Origin": f"http://{parts.netloc}"} | headers
    connection = HTTPConnection(parts.netloc, timeout=120)
    try:
        sent = {name: value for name, value in headers.items() if value is not None}
        connection.request(
            "GET" if body is None else "POST", path or parts.path + route, body, sent
        )
        return connection.getresponse().status
    finally:
        connection.close()


@pytest.mark.parametrize("route", ["", "bokeh.js", "scores.csv", "ws", "upload?name=t.csv"])
def test_every_route_wants_the_token_the_host_and_the_origin(page, wine_path, route):
    usual = SOCKET if route == "ws" else {"body": b"a,b\n1,2\n3,5\n"} if "upload" in route else {}
    assert ask(page.url, "upload?name=wine.csv", body=wine_path.read_bytes()) == 200
    refused = [
        {"path": f"/{route}"},
        {"path": f"{urlsplit(page.url).path[:-2]}/{route}"},
        {"Host": "other.invalid", "Origin": "http://other.invalid"},
        {"Origin": "http://other.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ]
    if usual:
        refused.append({"Origin": None})
    assert [ask(page.url, route, **usual | changed) for changed in refused] == [403] * len(refused)
    assert page.result.n_rows == 178
    assert ask(page.url, route, **usual) == (101 if route == "ws" else 200)


def test_no_other_file_is_served(page):
    routes = ["static/js/bokeh.js", "autoload.js", "metadata", "panels.html", "../page.js"]
    assert [ask(page.url, route) for route in routes] == [404] * len(routes)


def test_an_upload_past_the_limit_is_refused(page, monkeypatch, wine_path):
    monkeypatch.setattr(panels, "MOST_UPLOAD_BYTES", 1000)
    assert ask(page.url, "upload?name=wine.csv&size=5", body=wine_path.read_bytes()[:2000]) == 413
    page.worker.submit(print).result()
    assert "wine.csv is over the limit of 0.001 MB" in page.worker.screen.panels["problem"]
    assert page.result is None


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal")
def test_the_command_listens_on_loopback_and_leaves_no_upload_behind(
    tmp_path, monkeypatch, wine_path
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    command = [sys.executable, "-m", "eckart", "explore", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            listening = [c.laddr for c in psutil.Process(process.pid).net_connections()]
            assert listening == [("127.0.0.1", urlsplit(url).port)]
            assert ask(url, "upload?name=../wine.csv", body=wine_path.read_bytes()) == 200
            assert len(list(tmp_path.glob("*/*.csv"))) == 1
        finally:
            process.send_signal(signal.SIGTERM)
    assert list(tmp_path.iterdir()) == []
