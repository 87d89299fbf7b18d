"""`serve`, the API of `watch`, and the live page."""

import json
import socket
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import pytest

from runtime import Scorer
from runtime.images import decode_image, encode_image
from runtime.line.score_api import MAX_BODY_BYTES, MOST_WAITING, score_app
from runtime.line.web import WebServer

from .rig import station_on
from .support import free_port, listening, running, until


def call(port, method, path, body=None, **headers):
    with closing(HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        connection.request(method, path, body, {k.replace("_", "-"): v for k, v in headers.items()})
        response = connection.getresponse()
        is_json = response.getheader("content-type") == "application/json"
        return response.status, json.load(response) if is_json else response.read()


@pytest.fixture(scope="module")
def port(patch_model):
    with running(
        "gpnd-runtime", "serve", "--model", patch_model, "--http", port := free_port()
    ) as process:
        until(lambda: listening(port))
        yield port
        process.terminate()
        assert process.wait(20) == 0


def test_serve_scores_as_the_library_does(port, scorer, bad):
    status, answer = call(port, "POST", "/score", encode_image(bad))
    assert (status, answer["verdict"]) == (200, "reject")
    assert answer["log_density"] == pytest.approx(scorer.score(bad).log_density)
    assert decode_image(call(port, "POST", "/overlay", encode_image(bad))[1]).shape == bad.shape
    assert b'gpnd_verdicts_total{verdict="reject"} 2' in call(port, "GET", "/metrics")[1]
    description = call(port, "GET", "/openapi.json")[1]
    assert answer.keys() <= description["components"]["schemas"]["Answer"]["properties"].keys()


def test_bad_and_oversized_bodies_are_errors(port, good):
    for expected, body, headers in (
        (422, encode_image(good)[:500], {}),
        (422, b"", {}),
        (413, b"", {"Content_Length": str(MAX_BODY_BYTES + 1)}),
    ):
        status, answer = call(port, "POST", "/score", body, **headers)
        assert (status, answer["verdict"]) == (expected, "error")


def test_overload_gets_a_503_and_passes(port):
    with ExitStack() as stack:
        for _ in range(MOST_WAITING + 1):
            slow = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            slow.sendall(b"POST /score HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n")
        until(lambda: call(port, "POST", "/score", b"x")[0] == 503)
        assert call(port, "GET", "/health")[0] == 200
    until(lambda: call(port, "POST", "/score", b"x")[0] == 422)


def test_other_sites_pages_are_refused(port):
    assert call(port, "GET", "/info", Host="shop.example")[0] == 403
    assert call(port, "POST", "/score", b"x", Origin="http://shop.example")[0] == 403


def test_a_token_and_a_row(vector_model):
    row = {"load": 4, "pressure": 180, "current": 2, "heat": 59, "tool": "dry", "voltage": 230}
    app, port = score_app(Scorer(vector_model), "secret"), free_port()
    with closing(WebServer(app, ("127.0.0.1", port), "secret")):
        assert call(port, "GET", "/health")[0] == 401
        assert call(port, "POST", "/score", "{}", Authorization="Bearer wrong")[0] == 401
        answer = call(port, "POST", "/score", json.dumps(row), Authorization="Bearer secret")[1]
    assert answer["verdict"] == "reject"


def test_watch_triggers_results_and_changeover(stream, models):
    port = free_port()
    with station_on(stream.url, models, pick="trigger", deadline_s=5, http=("127.0.0.1", port)):
        answer = call(port, "POST", "/trigger?sequence=5")[1]
        assert (answer["verdict"], answer["sequence"], answer["model"]) == ("pass", 5, "flange")
        assert until(lambda: call(port, "GET", "/results")[1]) == [answer]
        assert call(port, "GET", "/results?after=1")[1] == []
        assert decode_image(call(port, "GET", "/overlay?number=1")[1]).shape == (360, 480, 3)
        assert call(port, "PUT", "/model?name=other")[0] == 404
        assert call(port, "POST", "/trigger")[1]["verdict"] == "error"
        assert call(port, "GET", "/health")[0] == 503
        assert call(port, "PUT", "/model?name=flange")[0] == 202
        assert call(port, "POST", "/trigger")[1]["verdict"] == "pass"


def test_the_live_page(stream, models, bad, page, monkeypatch):
    monkeypatch.setenv("GPND_TOKEN", "secret")
    port, requests = free_port(), []
    page.on("request", lambda request: requests.append(request.url))
    with station_on(stream.url, models, http=("127.0.0.1", port)):
        page.goto(f"http://127.0.0.1:{port}/#token=secret")
        page.wait_for_selector("#verdict.pass")
        stream.frame = bad
        page.wait_for_selector("#verdict.reject")
        page.wait_for_selector("#rejects img[src]")
        until(lambda: page.evaluate("document.getElementById('frame').naturalWidth") == 480)
        assert int(page.inner_text("#pass")) > 0
    page.wait_for_selector("#verdict:text('offline')")
    assert all(f"http://127.0.0.1:{port}/" in url or url.startswith("data:") for url in requests)
