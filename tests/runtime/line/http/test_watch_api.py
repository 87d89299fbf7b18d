"""The API of `watch`, and its page in a real browser."""

import json
import os
import shutil
from urllib.request import urlopen

from calibration.calibrate import calibrate
from calibration.methods import Manual
from examples import parts
from runtime import Scorer
from runtime.inputs.decoding import decode_image
from runtime.line.http.score_api import score_app
from runtime.line.http.watch_api import watch_app
from runtime.line.models import Models
from tests.runtime.line.cell import Cell
from tests.runtime.line.rig import call, serving, station_on
from tests.support import free_port, until


def test_names_that_are_not_utf_8_break_no_answer(model_copy, vector_model, bad, tmp_path):
    name, port = os.fsdecode(b"gr\xfcn"), free_port()
    model, folder = model_copy.rename(tmp_path / f"{name}-model"), tmp_path / name
    parts.save(bad, folder / f"{name}.png")
    with station_on(folder, Models({name: model}), http=("127.0.0.1", port)):
        for path in ("/results", "/rejects"):
            status, answer = until(lambda path=path: (got := call(port, "GET", path))[1] and got)
            assert (status, answer[0]["model"]) == (200, r"gr\udcfcn")
            assert answer[0]["source"].endswith(r"gr\udcfcn.png")
        assert call(port, "GET", "/health")[1]["models"] == [r"gr\udcfcn"]
        assert call(port, "GET", "/metrics")[0] == 200
    with serving(score_app(Scorer(model))) as port:
        assert call(port, "GET", "/info")[1]["model"].endswith(r"gr\udcfcn-model")
    with serving(score_app(Scorer(vector_model))) as port:
        assert call(port, "POST", "/score", json.dumps({name: name}))[0] == 422


def test_put_model_loads_what_is_on_disk_and_the_page_shows_its_provisional_gamma(
    stream, models, model_copy, image_model, page
):
    port = free_port()
    with station_on(stream.url, models, http=("127.0.0.1", port)) as (station, _):
        page.goto(f"http://127.0.0.1:{port}/")
        page.wait_for_selector("#verdict.pass")
        assert "provisional" not in page.inner_text("#alarms")
        shutil.rmtree(model_copy)
        shutil.copytree(image_model, model_copy)
        assert call(port, "PUT", "/model?name=flange")[0] == 202
        page.wait_for_selector("#alarms:has-text('provisional: ')")
        scorer = Scorer(model_copy)
        assert station.status()["model_id"] == scorer.model_id
        assert "calibration" not in station.alarms.active
        calibrate(scorer, method=Manual(gamma=0))
        page.wait_for_selector("#alarms:has-text('provisional')", state="detached")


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


def test_each_view_shows_in_pictures_metrics_and_the_page(banded, page):
    cell = Cell(banded)
    with serving(watch_app(cell.station)) as port:
        cell.judge("pass", "review", part="<b>7")
        page.goto(f"http://127.0.0.1:{port}/")
        page.wait_for_selector("#verdict.review")
        assert "part <b>7 · top: pass · side: review" in page.inner_text("#detail")
        paths = ("/overlay", "/overlay?view=side", "/overlay?view=top", "/overlay?view=x")
        worst, side, top, unknown = (call(port, "GET", path) for path in paths)
        assert worst == side != top
        assert (top[0], unknown[0]) == (200, 404)
        with urlopen(f"http://127.0.0.1:{port}/overlay") as answer:
            assert answer.headers["X-Verdict"] == "review"
        metrics = call(port, "GET", "/metrics")[1].decode()
        assert 'gpnd_verdicts_total{verdict="pass"} 0' in metrics
        assert 'gpnd_view_verdicts_total{verdict="review",view="side"} 1' in metrics
