"""`score` takes a table in blocks, and must say of each row what the Scorer says of it alone."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

from runtime import Scorer
from runtime.cli.main import main
from runtime.explain.text import table_line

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
        "long.csv": "\n".join(lines[:1] + (lines[1:] * 2100)[:2100]),
        "lacking.csv": "\n".join(line.split(",", 2)[2] for line in lines[:5]),
        "broken.csv": "\n".join([lines[0], "1,2"]),
    }.items():
        (folder / name).write_text(text, "utf-8")
    return folder


@pytest.mark.parametrize("format", ["table", "jsonl"])
def test_blocks_give_what_single_rows_give(vector_model, tables, format):
    scorer, words = Scorer(vector_model), ["--model", str(vector_model), "--format", format]
    expected = [outcome.as_dict() for outcome in scorer.score_each(scorer.frames(tables))]
    assert {record["verdict"] for record in expected} == {"pass", "reject", "error"}
    done = CliRunner().invoke(main, ["score", *words, "--threads", "2", str(tables)])
    assert done.exit_code == 2
    lines = done.stdout.splitlines()[format == "table" :]
    if format == "jsonl":
        lines = [table_line(json.loads(line)) for line in lines]
    for line, record in zip(lines, expected, strict=True):
        wanted = table_line(record)
        assert (line[:8], line[20:]) == (wanted[:8], wanted[20:])
        if record["verdict"] != "error":
            np.testing.assert_allclose(float(line[8:20]), record["log_density"], 1e-4, 0.01)
