"""A part's id, from a file's name and into a spreadsheet."""

import csv
import io

import pytest

from examples import parts
from runtime.line.cameras import Camera
from runtime.line.models import Models
from runtime.line.outputs.printing import VerdictWriter
from runtime.line.parts import name_pattern
from runtime.line.picking.pairing import OnTrigger
from runtime.line.picking.triggers import Triggers
from runtime.line.sources.hot_folder.source import HotFolder
from runtime.line.station import Station

from .cell import VIEWS, Cell


@pytest.mark.parametrize(
    ("pattern", "asked", "names", "part", "error"),
    [
        (None, None, ("007", "x"), "007", None),
        (None, "SN-1", ("007", "x"), "SN-1", None),
        ("{part}_*.png", None, ("A_1_top", "A_1_side"), "A_1", None),
        ("{part}_*.png", None, ("A_top", "B_side"), "A", "side: the picture is of part 'B'"),
        ("{part}_*.png", "C", ("A_top", "C_side"), "C", "top: the picture is of part 'A'"),
        ("{part}_*.png", None, ("A_top", "side"), "A", "side: the file's name does not fit"),
    ],
)
def test_a_files_name_gives_the_id(banded, tmp_path, pattern, asked, names, part, error):
    now, cameras = [0], []
    triggers = Triggers(30, clock=lambda: now[0])
    for view in VIEWS:
        (tmp_path / view).mkdir()
        source = HotFolder(tmp_path / view, clock=triggers.clock)
        picker = OnTrigger(triggers, source)
        cameras.append(Camera(source, picker, [view], pattern and name_pattern(pattern)))
    models = Models({"cap": dict.fromkeys(VIEWS, banded[0])})
    station = Station(cameras, models, clock=triggers.clock)
    answer = triggers.fire(part=asked).answer
    for view, name in zip(VIEWS, names, strict=True):
        parts.save(banded[1]["pass"], tmp_path / view / f"{name}.png")
    while not answer.done():
        now[0] += 0.1
        list(station.step(0))
    assert answer.result().part == part
    assert answer.result().outcome.verdict == ("error" if error else "pass")
    assert (answer.result().error or "").startswith(error or "")


def written(format, records):
    writer = VerdictWriter(stream := io.StringIO(), format, VIEWS)
    for record in records:
        writer.write(record)
    return stream.getvalue().splitlines()


def test_the_id_stays_text_in_csv_and_every_view_shows(banded):
    record = Cell(banded).judge("pass", "review", part="SN-1").as_dict()
    changed = ["007", "1E5", "3-4", "=1+1", "MAR-1", "true", "'x"]
    lines = written("csv", [record | {"part": part} for part in ["SN-1", None, *changed]])
    rows = list(csv.DictReader(lines))
    assert [row["part"] for row in rows] == ["SN-1", "", *(f"'{part}" for part in changed)]
    assert (rows[0]["top.verdict"], rows[0]["side.verdict"]) == ("pass", "review")
    _, whole, top, side = (line.split() for line in written("table", [record]))
    assert (whole[0], whole[-1]) == ("REVIEW", "SN-1")
    assert (top[0], top[3], side[0], side[3]) == ("pass", "top:", "review", "side:")
