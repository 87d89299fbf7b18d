"""gpnd-runtime watch --station."""

import json
import os

import pytest
from click.testing import CliRunner

from examples import parts
from runtime.cli import watch as module
from runtime.cli.line_options import line_settings
from tests.runtime.line.rig import Plc
from tests.support import free_port, listening, running, until

TOP = '[[view]]\nname = "top"\ncamera = "0"\nmodel = "models/top"\n'
SIDE = TOP.replace("top", "side")
BARE = TOP.replace('model = "models/top"\n', "")
TRIGGERED = 'pick = "trigger"\nmodbus = 5020\n'


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Gives the options and the settings that `watch` would run with, or its error."""
    found = []

    def note(options, views):
        found.append((options, line_settings(options, options["rejects"], views)))

    def read(text, *arguments, encoding="utf-8"):
        (file := tmp_path / "cell.toml").write_text(text, encoding)
        done = CliRunner().invoke(module.watch, ["--station", str(file), *arguments])
        assert done.exit_code == (0 if found else 2)
        return found.pop() if found else done.stderr

    monkeypatch.setattr(module, "_watch", note)
    (tmp_path / "in/side").mkdir(parents=True)
    return read


def test_keys_are_options_and_paths_start_at_the_file(read, tmp_path):
    top = TRIGGERED + 'deadline = 2\nrejects-mb = 5\nrejects = "bad"\ntrigger_delay = 0.1\n'
    side = SIDE.replace('"0"', '"in"') + "trigger_delay = 0.3\n"
    text = (top + TOP + "width = 640\n" + side).replace("\n", "\r\n")
    options, settings = read(text, "--deadline", "3", encoding="utf-8-sig")
    assert (options["rejects"], options["rejects_mb"]) == (tmp_path / "bad", 5)
    assert (settings.deadline_s, settings.modbus) == (3, ("127.0.0.1", 5020))
    assert [(c.camera, c.trigger_delay_s, c.camera_settings.width) for c in settings.cameras] == [
        ("0", 0.1, 640),
        (str(tmp_path / "in"), 0.3, None),
    ]
    assert options["products"] == {"cell": {v: tmp_path / "models" / v for v in ("top", "side")}}


def test_views_share_a_camera_and_products_name_their_models(read, tmp_path):
    views = BARE + BARE.replace("top", "side").replace('"0"', "0") + "exposure = 5\n"
    options, settings = read(views + '[product.cap]\nside = "b"\ntop = "a"\n')
    assert [(c.views, c.camera_settings.exposure) for c in settings.cameras] == [
        (("top", "side"), 5)
    ]
    assert options["products"] == {"cap": {"top": tmp_path / "a", "side": tmp_path / "b"}}


def test_a_file_needs_no_views(read, tmp_path, monkeypatch):
    monkeypatch.setenv("GPND_CAMERA", "7")
    options, settings = read('camera = 1\n[product]\ncap = "a"\n')
    assert (settings.cameras[0].camera, options["products"]) == ("1", {"cap": tmp_path / "a"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dedline = 1\n" + TOP, "unknown key 'dedline'; did you mean 'deadline'?"),
        (TOP + "camra = 1", "view top: unknown key 'camra'"),
        (TOP + "deadline = 1", "deadline applies to the whole station"),
        (TOP + "roi = [1, 2, 3, 4]", "a model keeps the region"),
        ("deadline = -1\n" + TOP, "cell.toml: deadline: "),
        ("deadline = true\n" + TOP, "deadline: expected one text or number"),
        ("deadline = nan\n" + TOP, "deadline: expected one text or number"),
        ("rejects_mb = 1\nrejects-mb = 2\n" + TOP, "given twice"),
        (TOP.replace("models/top", r"models\top"), "model: put a path with backslashes"),
        (TOP.replace("models/top", r"C:\models"), "backslashes in 'single'"),
        (TOP.replace("[[view]]", "[view]"), "two pairs of brackets"),
        (TOP + TOP.replace('"top"', '"Top"'), "view 2: name: an earlier view"),
        (TOP.replace('"top"', '"../x"'), "view 1: name: expected"),
        (TOP.replace('camera = "0"', ""), "view top has no camera"),
        (BARE, "view top: the key model is missing"),
        (TOP + '[product.cap]\ntop = "a"', "leave out the key model"),
        (BARE + '[product.cap]\ntpo = "a"', "product cap: 'tpo' is not a view"),
        (BARE + "[product.cap]", "product cap: it names no model for the view top"),
        (TOP + "stall = 1\n" + SIDE + "stall = 2", "share a camera, but differ in stall"),
        (TOP + SIDE.replace('"0"', '"1"'), 'several cameras need pick = "trigger"'),
        (TRIGGERED + TOP.replace("0", "in") + SIDE.replace("0", "in/side"), "is inside that of"),
        (
            TRIGGERED + 'rejects = "in/bad"\n' + TOP + SIDE.replace("0", "in"),
            "would be judged again",
        ),
    ],
)
def test_a_mistake_is_named(read, text, message):
    assert message in read(text)


def test_an_option_is_not_passed_over_for_a_views_key(read):
    assert "view top: camera is also given" in read(TOP, "--camera", "1")
    assert "name a model in each" in read(TOP, "--product", "cap=other")
    assert "not UTF-8" in read(TOP, encoding="utf-16")


def test_parts_run_through_two_hot_folders_by_modbus(banded, tmp_path):
    (model, frames), port = banded, free_port()
    text = f'pick = "trigger"\nmodbus = {port}\ndeadline = 30\nformat = "jsonl"\ncount = 2\n'
    text += 'sequence_in_name = "{sequence}.png"\n'
    for view in ("top", "side"):
        (tmp_path / view).mkdir()
        text += f"[[view]]\nname = '{view}'\ncamera = '{view}'\n"
        text += f"model = '{os.path.relpath(model, tmp_path)}'\n"
    (tmp_path / "station.toml").write_text(text)
    with running("gpnd-runtime", "watch", "--station", tmp_path / "station.toml") as process:
        until(lambda: listening(port))
        with Plc("127.0.0.1", port=port) as plc:
            for sequence, side in ((1, "pass"), (2, "reject")):
                plc.write_registers(203, [0x534E, 0x3020 + 256 * sequence])  # "SN1 "
                plc.fire(sequence)
                parts.save(frames["pass"], tmp_path / f"top/{sequence}.png")
                parts.save(frames[side], tmp_path / f"side/{sequence}.png")
                record = json.loads(process.stdout.readline())
                assert (record["verdict"], record["part"]) == (side, f"SN{sequence}")
        assert process.wait(30) == 0
