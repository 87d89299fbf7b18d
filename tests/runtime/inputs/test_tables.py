"""The vector kind: tables as people save them, and rows in memory."""

import gzip
import re
import tracemalloc

import numpy as np
import pytest

from calibration.calibrate import calibrate
from calibration.methods import FalseReject
from runtime import FrameError, Scorer
from runtime.cli.files import score_paths
from runtime.inputs.tables.numerals import parse_number, shows_decimal_comma
from runtime.inputs.tables.reading import read_rows, respelt
from tests.support import build, table_lines
from training.errors import TrainingError

CLEAN = "\n".join(table_lines(30, seed=1))
ROW = {"load": 4, "pressure": 80, "current": 2, "heat": 59, "tool": "dry", "voltage": 230}
VARIANTS = {
    "german": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,,,\n"),
    "title": "Press 4, night shift\n\n" + CLEAN,
    "padded title": "Press 4,,,,,,,\n" + CLEAN,
    "spaces": CLEAN.replace(",", ", "),
    "nul padding": CLEAN + "\n" + 3_000_000 * "\0",
    "decomposed": CLEAN.replace("ö", "o\u0308"),
    "quoted commas": re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', CLEAN),
}


@pytest.fixture(scope="module")
def scorer(vector_model):
    return Scorer(vector_model)


def outcomes(scorer, path, text):
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return list(score_paths(scorer, [path]))


def test_identifiers_and_labels_are_left_out(scorer):
    assert [column.name for column in scorer.design.preprocessing.columns] == list(ROW)


def test_a_row_by_name_or_position_and_the_columns_to_blame(scorer):
    result = scorer.score(dict(reversed(ROW.items())))
    assert (result.verdict, result.heatmap) == ("pass", None)
    assert scorer.score(list(ROW.values())).log_density == result.log_density
    for column, value in (("voltage", 200), ("pressure", 150), ("heat", 1e300)):
        result = scorer.score(ROW | {column: value})
        assert result.verdict == "reject"
        assert column in result.columns


@pytest.mark.parametrize(
    "change", [{"load": ""}, {"load": np.nan}, {"load": "high"}, {"load": "1,234"}, {"tool": "wet"}]
)
def test_a_bad_value_is_an_error_that_names_its_column(scorer, change):
    with pytest.raises(FrameError, match=f"column '{next(iter(change))}'"):
        scorer.score(ROW | change)


@pytest.mark.parametrize("name", VARIANTS)
def test_a_table_as_saved_scores_and_trains_like_a_clean_one(scorer, tmp_path, name):
    from training.settings import Settings
    from training.train import train

    clean = outcomes(scorer, tmp_path / "clean.csv", CLEAN)
    varied = outcomes(scorer, tmp_path / "varied.csv", VARIANTS[name])
    assert [r.log_density for r in varied] == [r.log_density for r in clean]
    settings = Settings.resolve(kind="vector", steps=1)
    a, b = (
        train(tmp_path / f"{n}.csv", tmp_path / f"{n}.pt", settings) for n in ("clean", "varied")
    )
    assert (a.design.model_dump(), a.digests) == (b.design.model_dump(), b.digests)


@pytest.mark.parametrize(
    ("cell", "number", "comma"),
    [
        ("1,358.0", 1358, False),
        ("1.358,0", 1358, True),
        ("-1.234.567,25", -1234567.25, True),
        ("1,234,567", 1234567, False),
        ("1\u00a0358,5", 1358.5, True),
        ("1'358.5", 1358.5, False),
    ],
)
def test_thousands_marks(cell, number, comma):
    assert parse_number(cell) == parse_number(cell, decimal_comma=True) == number
    assert shows_decimal_comma(cell) == comma


@pytest.mark.parametrize("cell", ["1,35.0", "1,358,0", "1.358.0", "12 34", "1,358.000,0", "1.358"])
def test_a_doubtful_number_is_not_guessed(cell):
    with pytest.raises(ValueError, match=r"ambiguous|not a finite number"):
        parse_number(cell, decimal_comma=True)


def test_names_in_another_letter_case(scorer, tmp_path):
    header, rows = CLEAN.split("\n", 1)
    clean = outcomes(scorer, tmp_path / "a.csv", CLEAN)
    loud = outcomes(scorer, tmp_path / "b.csv", f"{header.upper()}\n{rows}")
    assert [r.log_density for r in loud] == [r.log_density for r in clean]
    assert {",".join(row.cells) for row in read_rows(tmp_path)} == {header}  # as training reads
    titled = {name.title(): value for name, value in ROW.items()}
    assert scorer.score(titled).log_density == scorer.score(ROW).log_density
    with pytest.raises(FrameError, match="twice"):
        scorer.score(titled | {"LOAD": 9})
    assert respelt(["T"], ["T", "t"]) == ["T"]


def test_padding_takes_no_memory_and_a_row_that_runs_into_it_is_an_error(scorer, tmp_path):
    with (tmp_path / "a.csv").open("wb") as file:
        file.write(CLEAN[:-1].encode())
        file.truncate(2**26)
    tracemalloc.start()
    faults = [row.fault for row in scorer.frames(tmp_path / "a.csv")]
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 2**24
    assert faults[:-1] == 29 * [None]
    assert "NUL" in faults[-1]


def test_a_bad_row_does_not_stop_the_others(scorer, tmp_path):
    lines = CLEAN.splitlines()
    lines[2], lines[3] = lines[2][:12], lines[3] + ",extra"
    results = outcomes(scorer, tmp_path / "a.csv.gz", gzip.compress("\n".join(lines).encode()))
    assert len(results) == 30
    assert [r.source[-2:] for r in results if r.verdict == "error"] == [":3", ":4"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(CLEAN.encode("cp1252"), "UTF-8"), ("", "no header"), (CLEAN.split()[0], "no rows")],
)
def test_an_unreadable_table_is_named(scorer, tmp_path, content, cause):
    (fault,) = outcomes(scorer, tmp_path / "a.csv", content)
    assert cause in fault.error


def test_numpy_files_headerless_tables_and_narrow_ones(tmp_path):
    rows = np.random.default_rng(0).normal(size=(400, 2)).round(4)
    np.savetxt(tmp_path / "a.csv", rows[:200], delimiter=",", fmt="%.4f")
    np.savez(tmp_path / "b.npz", X=rows[200:], y=np.zeros(200))
    with pytest.raises(TrainingError, match="--no-header"):
        build(tmp_path / "a.csv", tmp_path, kind="vector")
    scorer = Scorer(build(tmp_path / "a.csv", tmp_path, kind="vector", header=False, steps=20))
    assert scorer.manifest.density.k == 1
    from_file = [result.log_density for result in score_paths(scorer, [tmp_path / "b.npz"])]
    assert from_file == [result.log_density for result in scorer.score_batch(rows[200:])]
    assert calibrate(scorer, tmp_path / "b.npz", method=FalseReject()).false_rejects.errors == 2


@pytest.mark.parametrize("labels", [('"loose', "ok", "ok"), ('"loose', "ok", 'bolt"')])
def test_a_stray_quote_cannot_hide_rows(scorer, tmp_path, labels):
    header, *rows = CLEAN.splitlines()[:4]
    text = "\n".join([header, *(row[:-2] + label for row, label in zip(rows, labels, strict=True))])
    assert "quotation mark" in outcomes(scorer, tmp_path / "a.csv", text)[-1].error


def test_a_row_cut_off_in_an_unused_column_is_an_error(scorer, tmp_path):
    assert "8 cells, got 7" in outcomes(scorer, tmp_path / "a.csv", CLEAN[:-3])[-1].error
