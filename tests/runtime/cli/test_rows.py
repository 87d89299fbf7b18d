"""`score` takes a table in blocks, and must say of each row what the Scorer says of it alone."""

import csv
import io
import json
import shutil

import numpy as np
import pytest
from click.testing import CliRunner

from calibration.calibrate import calibrate
from runtime import Scorer
from runtime.cli.main import main
from runtime.explain.text import LineWriter, table_line
from tests.support import table_lines

ODD = ["", "nan", "inf", "1e999", "1e308", "x", "1,358.0", "1 358", " 7 ", "9999", "o\u0308l"]


def spoilt(lines, delimiter):
    """Each odd cell in each column, among sound rows, and rows that are too short or long."""
    header, *rows = (line.split(",") for line in lines)
    if delimiter == ";":
        rows = [[cell.replace(".", ",") for cell in row] for row in rows]
    odd = [[*rows[0][:k], cell, *rows[0][k + 1 :]] for cell in ODD for k in range(len(header))]
    rows = [header, *rows[:40], *odd, rows[1][:3], [*rows[1], "more"], ["\0"] * 8, *rows[40:60]]
    return "\n".join(delimiter.join(f'"{cell}"' for cell in row) for row in rows)


@pytest.fixture(scope="module")
def tables(vector_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    lines = (vector_model.parent / "good.csv").read_text("utf-8").splitlines()
    for name, text in {
        "points.csv": spoilt(lines, ","),
        "commas.csv": spoilt(lines, ";"),
        'lông "100%".csv': "\n".join(lines[:1] + (lines[1:] * 2100)[:2100]),
        "lacking.csv": "\n".join(line.split(",", 2)[2] for line in lines[:5]),
        "broken.csv": "\n".join([lines[0], "1,2"]),
    }.items():
        (folder / name).write_text(text, "utf-8")
    return folder


def test_blocks_give_what_single_rows_give(vector_model, tables):
    scorer, words = Scorer(vector_model), ["--model", str(vector_model)]
    expected = [outcome.as_dict() for outcome in scorer.score_each(scorer.frames(tables))]
    assert {record["verdict"] for record in expected} == {"pass", "reject", "error"}
    done = CliRunner().invoke(main, ["score", *words, "--threads", "2", str(tables)])
    assert done.exit_code == 2
    lines = done.stdout.splitlines()[1:]
    for line, record in zip(lines, expected, strict=True):
        wanted = table_line(record)
        assert (line[:8], line[20:]) == (wanted[:8], wanted[20:])
        if record["verdict"] != "error":
            np.testing.assert_allclose(float(line[8:20]), record["log_density"], 1e-4, 0.01)


def flat(value):
    """The keys and values in a line's JSON or CSV cells, in their order."""
    if isinstance(value, str) and value.startswith("{"):
        value = json.loads(value)
    if isinstance(value, dict):
        return [leaf for k, v in value.items() for leaf in (k, *flat(v)) if k != "latency_ms"]
    return [value]


def leaves(text, format):
    if format == "csv":
        header, *lines = text.splitlines()
        return list(
            map(flat, csv.DictReader(lines, header.split(","), quoting=csv.QUOTE_NONNUMERIC))
        )
    return list(map(flat, text.splitlines()))


@pytest.mark.parametrize("format", ["jsonl", "csv"])
def test_lines_for_programs_hold_all_that_a_result_holds(vector_model, tables, tmp_path, format):
    scorer = Scorer(shutil.copytree(vector_model, tmp_path / "model"))
    (site := tmp_path / "site.csv").write_text("\n".join(table_lines(200, 1)), "utf-8")
    calibrate(scorer, site, review=0.1)
    writer = LineWriter(expected := io.StringIO(), format)
    writer.write_lines(writer.line(o.as_dict()) for o in scorer.score_each(scorer.frames(tables)))
    assert '"review"' in expected.getvalue()
    words = ["score", "--model", str(scorer.folder), "--format", format, str(tables)]
    given = CliRunner().invoke(main, words).stdout
    for line, wanted in zip(
        leaves(given, format), leaves(expected.getvalue(), format), strict=True
    ):
        assert line == [pytest.approx(x, 1e-4, 0.01) if type(x) is float else x for x in wanted]
