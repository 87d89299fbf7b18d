"""The API of `serve`, over real sockets."""

import json
import select
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from unittest.mock import Mock

import pytest

from calibration.calibrate import calibrate
from calibration.methods import Manual
from runtime import Scorer
from runtime.inputs.decoding import decode_image, encode_image
from runtime.line.http.connections import MOST_CONNECTIONS
from runtime.line.http.score_api import MAX_BODY_BYTES, MOST_WAITING, score_app
from runtime.line.http.server import WebServer
from runtime.prefetch import shares
from tests.runtime.line.rig import call, serving
from tests.support import free_port, listening, running, until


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


def stalled(port, sent):
    client = socket.create_connection(("127.0.0.1", port), timeout=30)
    client.sendall(sent)
    return client


def upload(size):
    return b"POST /score HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % size


@pytest.mark.parametrize("sent", [b"", b"GET /hea", upload(9)])
def test_silent_clients_and_stalled_uploads_lock_nobody_out(port, bad, sent):
    with ExitStack() as stack:
        clients = [stack.enter_context(stalled(port, sent)) for _ in range(MOST_CONNECTIONS + 9)]
        assert call(port, "POST", "/score", encode_image(bad))[0] == 200
        assert call(port, "GET", "/health")[0] == 200
        assert len(select.select(clients, [], [], 30)[0]) in range(9, 13)  # these were closed


def test_stalled_uploads_give_up_their_memory(scorer, monkeypatch):
    monkeypatch.setattr("runtime.line.http.score_api.MAX_BODY_BYTES", 100)
    with serving(score_app(scorer)) as port, ExitStack() as stack:
        clients = [stack.enter_context(stalled(port, upload(100) + bytes(99))) for _ in range(8)]
        assert call(port, "GET", "/health")[0] == 200
        assert call(port, "POST", "/score", bytes(99))[0] == 422
        (first,) = select.select(clients, [], [], 10)[0]
        assert b" 408 " in first.recv(100)


def test_a_hung_scorer_and_overload_show_in_health_and_pass(scorer, bad, monkeypatch):
    released, now, score_each = threading.Event(), [0], scorer.score_each
    monkeypatch.setattr(scorer, "score_each", lambda f: released.wait(30) and score_each(f))
    with serving(score_app(scorer, clock=lambda: now[0])) as port, ThreadPoolExecutor(8) as pool:
        body, now[0] = encode_image(bad), 100
        waiting = [pool.submit(call, port, "POST", "/score", body) for _ in range(MOST_WAITING)]
        until(lambda: call(port, "GET", "/health")[0] == 503)
        assert call(port, "GET", "/health")[1]["alarms"].keys() == {"overload", "provisional"}
        assert call(port, "POST", "/score", b"x")[0] == 503
        now[0] += 31
        assert "hung" in call(port, "GET", "/health")[1]["alarms"]
        with ExitStack() as stack:  # silent newcomers displace no one who awaits an answer
            for _ in range(MOST_CONNECTIONS):
                stack.enter_context(stalled(port, b""))
            call(port, "GET", "/health")
            released.set()
            assert {each.result()[0] for each in waiting} == {200}
        assert call(port, "GET", "/health")[0] == 200


def test_serve_is_unhealthy_while_it_cannot_inspect(scorer, bad, monkeypatch):
    def health_after(frame, times=1):
        for _ in range(times):
            verdict = call(port, "POST", "/score", encode_image(frame))[1]["verdict"]
        return verdict, call(port, "GET", "/health")[0]

    with serving(score_app(scorer)) as port:
        assert health_after(0 * bad, 4) == ("error", 200)
        assert health_after(0 * bad) == ("error", 503)
        assert health_after(bad) == ("reject", 200)
        with monkeypatch.context() as patch:
            patch.setattr(scorer, "score_each", Mock(side_effect=RuntimeError("the GPU is gone")))
            assert health_after(bad) == ("error", 503)
        assert health_after(bad) == ("reject", 200)


def test_serve_shows_a_new_or_broken_calibration_with_no_request(model_copy):
    with serving(score_app(Scorer(model_copy))) as port:
        assert call(port, "GET", "/health")[1]["alarms"].keys() == {"provisional"}
        calibrate(Scorer(model_copy), method=Manual(gamma=-5))
        status = call(port, "GET", "/health")[1]
        assert (status["gamma"], status["alarms"]) == (-5, {})
        (model_copy / "calibration.json").write_text("{")
        assert call(port, "GET", "/health")[1]["alarms"].keys() == {"calibration"}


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


def test_requests_that_come_together_are_scored_side_by_side(image_model, bad):
    scorer, both = Scorer(image_model, threads=2), threading.Barrier(2, timeout=20)
    score_each, all_came, seen = scorer.score_each, threading.Event(), []

    def score(frames):
        seen.append(shares.get())
        all_came.wait(20) if seen == [1] else both.wait()
        return score_each(frames)

    scorer.score_each = score
    with serving(score_app(scorer)) as port, ThreadPoolExecutor(MOST_WAITING) as pool:
        post = partial(pool.submit, call, port, "POST", "/score", encode_image(bad))
        answers = [post()]
        until(lambda: seen)
        answers += [post() for _ in range(MOST_WAITING - 1)]
        until(lambda: "overload" in call(port, "GET", "/health")[1]["alarms"])
        assert seen == [1]  # the first has every core, so the others wait
        all_came.set()
        until(lambda: len(seen) == MOST_WAITING)
        answers.append(post())
        assert {answer.result()[0] for answer in answers} == {200}
    assert seen == [1] + [2] * MOST_WAITING
