"""The API of `watch`."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor, wait
from urllib.request import urlopen

import numpy as np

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
        assert call(port, "GET", "/state")[1]["models"] == [r"gr\udcfcn"]
        assert call(port, "PUT", "/model?name=gr%5Cudcfcn")[0] == 202
    with serving(score_app(Scorer(model))) as port:
        assert call(port, "GET", "/info")[1]["model"].endswith(r"gr\udcfcn-model")
    with serving(score_app(Scorer(vector_model))) as port:
        assert call(port, "POST", "/score", json.dumps({name: name}))[0] == 422


def test_put_model_loads_what_is_on_disk_with_its_provisional_gamma(
    stream, models, model_copy, image_model
):
    port = free_port()
    with station_on(stream.url, models, http=("127.0.0.1", port)) as (station, _):
        until(lambda: station.latest)
        assert "provisional" not in station.alarms.active
        shutil.rmtree(model_copy)
        shutil.copytree(image_model, model_copy)
        assert call(port, "PUT", "/model?name=flange")[0] == 202
        until(lambda: "provisional" in station.alarms.active)
        assert "calibrated" in call(port, "GET", "/health")[1]["advice"]["provisional"]["check"]
        scorer = Scorer(model_copy)
        assert station.status()["model_id"] == scorer.model_id
        assert "calibration" not in station.alarms.active
        calibrate(scorer, method=Manual(gamma=0))
        until(lambda: "provisional" not in station.alarms.active)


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


def test_each_view_shows_in_pictures_and_metrics(banded):
    cell = Cell(banded)
    with serving(watch_app(cell.station)) as port:
        cell.judge("pass", "review", part="<b>7")
        until(lambda: call(port, "GET", "/results")[1])
        paths = ("/overlay", "/overlay?view=side", "/overlay?view=top", "/overlay?view=x")
        worst, side, top, unknown = (call(port, "GET", path) for path in paths)
        assert worst == side != top
        assert (top[0], unknown[0]) == (200, 404)
        with urlopen(f"http://127.0.0.1:{port}/overlay") as answer:
            assert answer.headers["X-Verdict"] == "review"
        metrics = call(port, "GET", "/metrics")[1].decode()
        assert 'gpnd_verdicts_total{verdict="pass"} 0' in metrics
        assert 'gpnd_view_verdicts_total{verdict="review",view="side"} 1' in metrics


def test_a_flood_of_passes_or_errors_leaves_a_rejects_picture_and_holds_few_frames(
    banded, monkeypatch
):
    monkeypatch.setattr("runtime.line.http.history._SHELF_BYTES", 0)
    cell = Cell(banded)
    with serving(watch_app(cell.station)) as port:
        for word in ["reject", *["pass"] * 6, *["error"] * 6]:
            cell.judge(word, "pass")
        until(lambda: len(call(port, "GET", "/results")[1]) == 13)
        kept = [n for n in range(1, 14) if call(port, "GET", f"/overlay?number={n}")[0] == 200]
        assert kept == [1, 4, 5, 6, 7, 10, 11, 12, 13]
        tiles = call(port, "GET", "/state")[1]["not_passed"]
        assert [(t["verdict"], t["repeats"]) for t in tiles] == [("reject", 1), ("error", 6)]


def test_the_state_waits_for_a_change_and_comes_with_it(banded, monkeypatch):
    monkeypatch.setattr("runtime.line.http.state._LONGEST_WAIT_S", 600)
    cell = Cell(banded)
    with serving(watch_app(cell.station)) as port, ThreadPoolExecutor() as pool:
        first = call(port, "GET", "/state")[1]
        pushed = pool.submit(call, port, "GET", f"/state?after={first['tag']}")
        assert not wait([pushed], 0.1).done
        cell.station.models.select("cap", reload=True)
        assert (first["run"], first["condition"]) == (cell.station.run, "inspecting")
        assert pushed.result()[1]["condition"] == "changeover"


def test_requests_about_single_verdicts_are_refused_with_a_reason(banded):
    cell = Cell(banded)
    with serving(watch_app(cell.station)) as port:
        mark = f"/verdicts/{cell.judge('pass', 'pass').id}/mark"
        json_body = {"Content_Type": "application/json"}
        refusal = call(port, "PUT", mark, '{"truth": "good"}', **json_body)
        assert refusal == (409, {"detail": "marks need --record"})
        assert call(port, "PUT", mark, '{"truth": "fine"}', **json_body)[0] == 422
        assert call(port, "GET", "/verdicts?verdict=fine")[0] == 422
        for path in ("/verdicts/none", "/verdicts/none/picture", "/page/none.js"):
            assert call(port, "GET", path)[0] == 404


def test_no_odd_frame_stops_the_loop_or_the_page(banded):
    cell, frame = Cell(banded), banded[1]["reject"]
    judged = [
        (frame / 255).astype(np.float16),
        frame / 255,
        (frame * np.uint16(257)).astype(">u2"),
        frame[::-1, ::-1, :1],
        np.dstack([frame, frame[..., 0]]),
        frame[::60, ::60],
    ]
    unjudged = [frame[..., :2], frame[:0], frame.astype(np.int64), frame * np.nan]
    with serving(watch_app(cell.station)) as port:
        for odd in (*judged, *unjudged):
            cell.frames = {"odd": odd, "pass": frame}
            verdict = cell.judge("odd", "pass")
            state = call(port, "GET", "/state")
            assert (state[0], state[1]["verdict"]["id"]) == (200, verdict.id)
            assert call(port, "GET", f"/verdicts/{verdict.id}/picture")[0] in (200, 404)
