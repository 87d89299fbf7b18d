"""The demo's parts through examples/station.toml: two views, one verdict, a real process."""

import json
import shutil

import pytest

from examples import parts
from tests.runtime.line.plc.opcua_rig import VERDICTS, client_of
from tests.runtime.line.rig import Plc
from tests.support import ROOT, free_port, running, until


@pytest.fixture
def station(models, model_copy, tmp_path):
    """`models` has calibrated tmp_path/model. Only the ports differ from the file's."""
    for view in ("top", "bottom"):
        (tmp_path / view).mkdir()
    file, port = shutil.copy(ROOT / "examples/station.toml", tmp_path), free_port()
    options = "--station", file, "--modbus", port, "--opcua", 0, "--format", "jsonl"
    with running("gpnd-runtime", "watch", *options) as process:
        url = next(line for line in process.stderr if "opc.tcp:" in line).split()[-1]
        with Plc("127.0.0.1", port=port, timeout=30) as modbus, client_of(url) as opcua, opcua:
            until(lambda: not modbus.status()["fault"])
            yield process, modbus, opcua


def test_each_part_gets_one_verdict_by_modbus_and_by_opcua(station, good, bad, tmp_path):
    process, modbus, opcua = station
    photos = {"pass": good, "reject": bad}
    faces = [("pass", "pass"), ("reject", "pass"), ("pass", "reject")]
    runs = [(plc, views) for plc in (modbus, opcua) for views in faces]
    for sequence, (plc, views) in enumerate(runs, 1):
        plc.fire(sequence)
        for view, face in zip(("top", "bottom"), views, strict=True):
            parts.save(photos[face], tmp_path / view / f"{sequence}.png")
        verdict = "reject" if "reject" in views else "pass"
        assert modbus.answer() == (verdict, sequence)
        result = opcua.result()
        assert (VERDICTS[result["Verdict"]], result["Sequence"]) == (verdict, sequence)
        by_opcua = opcua.read("Views.top.Verdict", "Views.bottom.Verdict")
        by_modbus = modbus.read_input_registers(64, count=10).registers[::5]
        assert by_opcua == by_modbus == [VERDICTS.index(face) for face in views]
        line = json.loads(process.stdout.readline())
        assert (line["number"], line["verdict"], line["id"]) == (sequence, verdict, result["Id"])
