"""The report, on the screen and on paper, in a real browser."""

import io
import re
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pypdfium2
import pytest
from PIL import Image

from calibration.calibrate import calibrate
from calibration.comparison import Comparison
from calibration.methods import FalseReject, Manual
from calibration.report import galleries, write_report
from calibration.sample.findings import Finding
from runtime import Scorer
from runtime.model.calibration import DefectLesson, Fingerprint, Teaching
from runtime.scoring.lessons.matrix import Matrix

from .assessed import assessed, press

LONG = "Reklamation_Nordwerk_Charge_004711_" * 5
NORMAL = np.random.default_rng(0).normal(size=60)


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_page()


@pytest.fixture
def opened(tab, tmp_path):
    def open_report(outcome):
        write_report(outcome, tmp_path / "report.html")
        tab.goto((tmp_path / "report.html").as_uri())
        return tab

    return open_report


def listed(page, section):
    return page.locator(f"#{section} .name").all_inner_texts()


def sheets(page):
    document = pypdfium2.PdfDocument(page.pdf(prefer_css_page_size=True))
    return [" ".join(sheet.get_textpage().get_text_bounded().split()) for sheet in document]


def pixels(element):
    return np.asarray(Image.open(io.BytesIO(element.screenshot())).convert("L"))


def test_every_wrong_verdict_is_named_under_its_word(opened):
    misses = [f"{kind}/cam1/{n:04}.png" for n in range(120) for kind in ("crack", "poke")]
    caught = {f"crack/cam2/{n}.png": -1 for n in range(30)} | {"poke/cam2/deep.png": -9}
    page = opened(assessed([-1] * 7 + [1], dict.fromkeys(misses, 1) | caught))
    assert listed(page, "defective-pass") == misses
    assert listed(page, "good-reject") == [f"{n:04}.png" for n in range(7)]
    assert {"Misses: 240", "False rejects: 7"} < set(page.locator("h2").all_inner_texts())
    assert "poke/cam2/deep.png" in listed(page, "defective-reject")  # a rare kind is shown too


def test_the_file_stays_small_however_many_and_detailed_the_photos(tmp_path, monkeypatch):
    monkeypatch.setattr(galleries, "_PICTURE_BYTES", 400_000)
    noise = np.random.default_rng(0).integers(0, 256, (360, 480, 3), np.uint8)
    Image.fromarray(noise).save(photo := tmp_path / "noise.bmp")
    for count in 2, 30:
        write_report(assessed(defective=[1] * count, photo=photo), tmp_path / "report.html")
        assert 100_000 < (tmp_path / "report.html").stat().st_size < 400_000 * 4 / 3 + 50_000


def test_a_picture_can_be_seen_large_and_without_its_outlines(opened):
    found = assessed(defective=[-1, -2])
    page = opened(found)
    first, second = page.locator("#defective-reject .picture").all()
    small = first.bounding_box()
    first.click()
    assert first.bounding_box()["height"] > 3 * small["height"]
    page.get_by_role("link", name="Next").click()
    outlined = pixels(second)
    page.get_by_label("Show outlines").uncheck()
    assert 0 < np.mean(pixels(second) != outlined) < 0.3
    page.get_by_role("link", name="Close").click()
    assert second.bounding_box()["height"] == pytest.approx(small["height"], abs=1)


def test_names_stay_text_and_nothing_is_loaded(opened, tab):
    name = '"><img src=x onerror=alert(1)>&amp;{{ 1 }}'
    path = f"{name}/{name}\x1b.png"
    new = replace(assessed([1], {path: 1, "b/c.png": -1}), findings=[Finding("odd", (path,))])
    old = assessed([1], {path: -1, "b/c.png": -1})
    requests = []
    tab.on("request", lambda request: requests.append(request.url))
    page = opened(Comparison(new, old, Path(name), Path(name)))
    for section in "defective-pass", "changes", "findings":
        assert f"{name}/{name}\\x1b.png" in page.inner_text(f"#{section}")
    assert all(name in page.inner_text(section) for section in ("#kinds", "#models"))
    assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
    assert len([url for url in requests if not url.startswith("data:")]) == 1


def lesson(number):
    photos, ones = [Fingerprint(digest="")], Matrix.of(np.ones((1, 2, 3)))
    kind = f"{LONG}{number}"
    return DefectLesson(kind=kind, photos=photos, signatures=ones, cells=ones, parts=[{}])


def fullest():
    """All that can stand above the signature, and long names below it."""
    bad = {f"{LONG}{n % 2}/{LONG}{n}.png": score for n, score in enumerate(NORMAL[:20] + 1)}
    promised = {"false_reject": 0.01, "review": 0.01, "review_gamma": 0.7, "good_count": 110}
    new = replace(
        assessed(NORMAL + 1, bad, 0.25, **promised),
        findings=[Finding("doubtful", (LONG,))],
        cross_validated=("false_rejects", "misses"),
        taught=Teaching(defective=tuple(map(lesson, range(9)))),
        date=datetime(2031, 5, 6, 7, 8, tzinfo=UTC),
    )
    return Comparison(new, assessed(NORMAL + 1, bad, -1), Path(LONG), Path(LONG))


def test_each_sheet_says_what_it_is_and_the_first_is_signed(opened):
    printed = sheets(opened(fullest()))
    assert len(printed) > 2
    for number, sheet in enumerate(printed, 1):
        assert "Model 0123456789abcdef · γ 0.25 · 2031-05-06 07:08 UTC" in sheet
        assert f"Page {number} of {len(printed)}" in sheet
    for words in "Signature", "set on 110 good", "on 60 good", "above the promise", "forecast":
        assert words in printed[0]
    assert " ".join(printed).count("defective 1 20") == 9  # each lesson's label, photos and date


@pytest.mark.parametrize(("media", "width"), [("screen", 1100), ("screen", 400), ("print", 688)])
def test_long_names_break_no_table(opened, media, width):
    page, usual = (tab := opened(fullest())), tab.viewport_size
    page.emulate_media(media=media)
    page.set_viewport_size({"width": width, "height": 800})
    spilling = page.eval_on_selector_all(
        "html, section, figure, td",
        "all => all.filter(e => e.scrollWidth > e.clientWidth + 1).length",
    )
    page.emulate_media(media="null")
    page.set_viewport_size(usual)
    assert not spilling


@pytest.mark.parametrize(
    ("good", "defective", "gamma"), [([-1e12], [], -2), ([], [-1e30], -2), ([], [], -1e9)]
)
def test_an_extreme_score_leaves_the_histogram_full(opened, good, defective, gamma):
    page = opened(assessed([*NORMAL, *good], [*NORMAL[:9] - 4, *defective], gamma))
    assert page.locator("#histogram .good").count() > 10
    assert ("or less" in page.text_content("#histogram")) == bool(good + defective)
    bars = page.locator("#histogram title").all_text_contents()
    assert sum(int(bar.split()[0]) for bar in bars) == 69 + len(good + defective)


def test_good_and_defective_differ_in_grey(opened):
    page = opened(assessed([1], [1]))
    good, defective = (page.locator(f"#histogram .{label}") for label in ("good", "defective"))
    assert (
        good.bounding_box()["y"] + good.bounding_box()["height"] < defective.bounding_box()["y"] + 2
    )
    assert np.mean(pixels(defective)) > np.mean(pixels(good)) + 50


def test_rounding_keeps_each_score_on_its_side_of_gamma(opened):
    gamma = -333.974
    page = opened(assessed([gamma, np.nextafter(gamma, -999)], [-333.96, -333.98], gamma))
    shown = float(page.inner_text("#gamma b"))
    captions = re.findall(r"(pass|reject) at (\S+)", page.inner_text("body"))
    assert len(captions) == 4
    assert all((float(score) >= shown) == (verdict == "pass") for verdict, score in captions)
    assert "this γ -333.97" in page.text_content("#curve")


def test_parts_for_review_are_listed_apart(opened):
    scores = {"reject.png": -1, "review.png": 1, "pass.png": 3}
    page = opened(assessed(scores, scores, review=0.4, review_gamma=2))
    for label in "good", "defective":
        for verdict in "pass", "review", "reject":
            assert listed(page, f"{label}-{verdict}") == [f"{verdict}.png"]
    assert "1 of 3" in page.inner_text("#misses")


def test_a_table_model_with_good_rows_only(opened, tmp_path):
    model, good, _ = press(tmp_path)
    found = calibrate(Scorer(model), good, method=FalseReject(rate=0.05))
    found.findings.append(Finding("2 good frames, of 30 images", ("frames.csv:2",)))
    page = opened(found)
    text = page.inner_text("body").replace("frames.csv", "", 1)
    assert not re.search(r"\b(frame|image|photo|picture|outline|lit\b|light)", text)
    assert "frames.csv" in page.inner_text("#findings")
    assert [name[:9] for name in listed(page, "good-reject")] == ["good.csv:"] * 4
    assert page.locator("#trade-off tr").count() > 5
    assert "No rate" in opened(calibrate(Scorer(model), method=Manual(gamma=1))).inner_text("body")
