"""The live page in a real browser: it shows only what is so, and an operator can work it."""

import time
from base64 import b64decode

import numpy as np
import pytest

from examples import parts
from runtime import Result, Scorer
from runtime.line.models import Models
from runtime.line.sources import open_source
from runtime.line.station import Station
from tests.runtime.line.cell import Showing
from tests.runtime.line.http.screen import Screen
from tests.runtime.line.rig import call, run
from tests.support import until


@pytest.fixture
def screen(page, banded, monkeypatch):
    monkeypatch.setattr("runtime.line.http.state._LONGEST_WAIT_S", 0.1)  # a server ends sooner
    with Screen(page, banded) as screen:
        yield screen
    assert not screen.errors


def test_a_bad_part_just_after_a_good_one_is_shown_and_never_with_anothers_picture(screen):
    screen.start()
    screen.open()
    for gap_ms in (0, 20, 50, 100, 150):
        screen.judge("pass", part=f"good {gap_ms}")
        time.sleep(gap_ms / 1000)
        bad = screen.judge("reject", part=f"bad {gap_ms}")
        screen.shows("reject", f"bad {gap_ms}")
    picture = call(screen.port, "GET", f"/verdicts/{bad.id}/picture")[1]
    for word, subject, images in (each for each in screen.seen if each[0] in ("pass", "reject")):
        is_of_the_bad = b64decode(images[0].partition(",")[2]) == picture
        assert (word == "reject") == subject.startswith("bad") == is_of_the_bad


def test_a_pass_loses_its_green_and_tells_its_age_and_a_review_never_has_it(screen):
    cell = screen.start()
    screen.judge("pass")
    screen.open()
    screen.shows("pass")
    green = screen.colour()
    cell.now += 200
    cell.step()
    screen.has("#age", "3 min ago")
    grey = screen.colour()
    screen.judge("pass", "review", part="<b>7")
    screen.shows("review", "<b>7")
    assert len({green, grey, screen.colour()}) == 3
    assert screen.page.locator("#pictures .label").all_inner_texts() == ["top PASS", "side REVIEW"]
    assert not screen.page.locator("b").count()


def test_a_changeover_from_the_page_takes_the_old_products_pass_away(screen):
    cell, page = screen.start(products=("cap", "<i>lid & 50%")), screen.page
    screen.open()
    screen.shows("fault", "No product is loaded")
    for product in ("cap", "<i>lid & 50%"):
        screen.press("Change product")
        page.get_by_role("radio", name=product).check()
        screen.press("Change over")
        screen.shows("changeover", product)
        cell.step()
        screen.shows("ready")
        assert page.inner_text("#product") == product
        screen.judge("pass")
        screen.shows("pass")
    for product in ("cap", "<i>lid & 50%"):  # there and back, too fast for the page to see
        cell.station.models.select(product)
        cell.step()
    screen.shows("ready")


def test_offline_ends_without_a_part_and_nothing_of_the_old_run_stays(screen):
    screen.start()
    screen.judge("reject", part="old")
    screen.open()
    screen.has(".tile", "old")
    screen.close()
    screen.shows("offline")
    screen.start()
    screen.shows("ready")
    assert not screen.page.locator(".tile, #pictures img").count()


def test_a_station_that_falls_silent_is_offline(screen):
    page, held = screen.page, []
    page.clock.install()
    screen.start()
    screen.judge("pass")
    screen.open()
    screen.shows("pass")
    page.route("**/state?*", lambda route: held.append(route), times=1)
    until(lambda: page.wait_for_timeout(20) or held)
    page.clock.run_for(4500)
    until(lambda: [each[0] for each in screen.seen[-3:]] == ["pass", "offline", "pass"])


def test_a_tablet_that_slept_shows_no_old_pass_and_takes_up_the_new_run(screen):
    page, held = screen.page, []
    screen.start()
    screen.judge("pass", part="old")
    screen.open()
    screen.shows("pass", "old")
    page.route("**/state?*", lambda route: held.append((route, route.fetch())), times=1)
    until(lambda: page.wait_for_timeout(20) or held)
    screen.start()
    screen.judge("reject", part="new")  # it has the old verdict's number
    page.evaluate("() => { const { now } = Date; Date.now = () => now() + 3600e3 }")
    screen.shows("offline")
    held[0][0].fulfill(response=held[0][1])
    screen.shows("reject", "new")
    assert [each[0] for each in screen.seen[-2:]] == ["offline", "reject"]


def test_a_fault_stands_still_says_what_to_check_and_ends_without_a_part(screen):
    cell = screen.start()
    screen.judge("pass")
    screen.open()
    screen.shows("pass")
    cell.show("pass", None)
    cell.side.error = "unplugged"
    for errors in range(1, 4):
        assert cell.judge("pass", None).error
        screen.has("#count-error", str(errors))
    screen.shows("fault", "No pictures are coming")
    for text in ("side: unplugged", "Check the camera's power"):
        screen.has("#alarm-source", text)
    cell.side.error = None
    cell.show("pass", "pass")
    cell.step()
    screen.shows("ready")
    assert [each[0] for each in screen.seen[-3:]] == ["pass", "fault", "ready"]
    cell.now += 60
    screen.shows("fault", "The station has stopped working")


def test_old_files_are_not_live_and_one_broken_file_shows_by_name(screen, banded, tmp_path):
    (model, frames), page = banded, screen.page
    parts.save(frames["reject"], tmp_path / "old.png")
    with open_source(str(tmp_path), stall_s=0.3) as source:
        screen.start(Station(source, Models({"cap": model})))
        screen.open()
        with run(screen.station):
            screen.has("#about", "old files: 1")
            assert (screen.seen[-1][0], page.inner_text("#count-reject")) == ("ready", "0")
            (tmp_path / "torn.png").write_bytes(b"no picture")
            screen.shows("error", "torn")
            parts.save(frames["pass"], tmp_path / "next.png")
            screen.shows("pass", "next")
            screen.has(".tile", "torn")
            assert page.locator(".tile").count() == 1
            assert not {"fault", "reject"} & {each[0] for each in screen.seen}
            page.click(".tile")
            screen.has("#facts", "torn.png")
            screen.has("#opened-picture", "no picture")


def test_12_bit_frames_are_as_bright_without_heat_and_open_with_their_region(screen, banded):
    (model, frames), page = banded, screen.page

    def of_12_bits(folder):
        scorer = Scorer(folder)
        own = scorer.design.preprocessing.model_copy(update={"white_level": 4095})
        scorer.design = scorer.design.model_copy(update={"preprocessing": own})
        return scorer

    camera = Showing("camera", time.monotonic)
    screen.start(Station(camera, Models({"cap": model}, of_12_bits), clock=lambda: 0))
    camera.frame = np.rint(frames["reject"] / 255 * 4095).astype(np.uint16)
    list(screen.station.step(0))
    screen.open()
    screen.shows("reject")
    screen.press("Heat")
    until(lambda: sum(each[0] == "reject" for each in screen.seen) == 2)
    level = pytest.approx(frames["reject"].mean(), abs=1)
    assert screen.brightness("#pictures img") == level
    page.click("#pictures button")
    pictures = [screen.brightness("#opened img")]
    for button in ("#opened-inspected", "#opened-heat"):
        page.click(button)
        pictures.append(until(lambda: {screen.brightness("#opened img")} - {*pictures}).pop())
    assert pictures[-1] == level


def test_the_token_is_asked_for_kept_and_taken_from_the_address(screen):
    page, requests = screen.page, []
    page.on("request", lambda request: requests.append(request.url))
    screen.start(token="50%off €")
    screen.open()
    page.type("#token", "wrong\n")
    screen.has("#token-dialog[open] #token-refusal", "did not accept")
    page.type("#token", "50%off €\n")
    screen.shows("ready")
    page.reload()
    screen.shows("ready")
    screen.start(token="60%off")
    page.wait_for_selector("#token")
    page.evaluate("location.hash = '#token=60%off'")
    screen.judge("pass")
    screen.shows("pass")
    assert page.url == screen.url
    assert all(url.startswith((screen.url, "data:")) for url in requests)
    assert call(screen.port, "GET", "/state")[0] == call(screen.port, "GET", "/verdicts")[0] == 401


def test_the_verdict_the_cause_and_the_rejects_fit_small_screens(screen):
    cell, page = screen.start(products=("cap", "lid")), screen.page
    cell.station.models.select("cap")
    for _ in range(8):
        screen.judge("reject", part="W" * 64)
    cell.side.error = "unplugged"
    screen.judge("pass", None)
    screen.open()
    screen.shows("fault")
    for size in ((1920, 1080), (1024, 600), (390, 720)):
        page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
        wanted = ["#verdict", "#alarm-source", "#change"] + [".tile:last-child"] * (size[0] > 390)
        assert [each for each in wanted if not screen.is_on_screen(each)] == []
        assert page.evaluate("document.documentElement.scrollWidth") == size[0]
    screen.has("#alarm-reject_run", "8 rejects")


def test_a_part_of_an_earlier_run_is_found_and_marked_by_keyboard(screen, tmp_path):
    keys, page = screen.page.keyboard, screen.page
    screen.start(record=tmp_path)
    sought = screen.judge("pass", part="SN/1 <b>")
    screen.start(record=tmp_path)
    screen.judge("pass", part="SN/2")
    screen.open()
    screen.shows("pass")

    def reach(selector):
        is_there = f"document.activeElement.matches({selector!r})"
        assert any(page.evaluate(is_there) or keys.press("Tab") for _ in range(20))
        keys.press("Enter")

    reach("#find")
    screen.has("#found", "SN/2")
    keys.type("SN/1 <b>\n")
    until(lambda: page.locator("#found button").count() == 1)
    reach("#found button")
    page.wait_for_selector("#opened img")
    reach("#opened-views :last-child")
    reach("#kind")
    keys.type("<u>dent")
    reach("#mark-defective")
    screen.has("#mark", "the verdict was wrong")
    mark = screen.station.record.get(sought.id)["mark"]
    assert (mark["truth"], mark["kind"], mark["view"]) == ("defective", "<u>dent", "side")
    keys.press("Escape")
    screen.has("#found :focus", "marked defective: <u>dent")


def test_a_review_names_its_kind_is_settled_and_unsettled(screen, tmp_path, monkeypatch):
    screen.start(record=tmp_path)
    as_dict = Result.as_dict
    monkeypatch.setattr(Result, "as_dict", lambda own: as_dict(own) | {"resembles": "<i>scratch"})
    review = screen.judge("review", part="A")
    screen.open()
    screen.has("#detail", "top: Looks like: <i>scratch")
    screen.page.click(".tile")
    screen.press("It is good")
    screen.has(".tile", "marked good")
    assert screen.station.record.get(review.id)["mark"]["truth"] == "good"
    screen.shows("review", "A")
    screen.press("Remove the mark")
    screen.has("#mark", "Settle this review")
    assert screen.station.record.get(review.id)["mark"] is None
