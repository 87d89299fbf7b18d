"""Arguments whose bytes are not UTF-8."""

import os

import pytest
from click.testing import CliRunner

from runtime.cli.main import main
from runtime.line.shots import LineError
from runtime.line.sources import open_source

GARBLED = os.fsdecode(b"caf\xe9")


@pytest.mark.parametrize(
    "words",
    ["find --record r --part", "find --record r --since", "watch --mqtt", "watch --opcua-user"],
)
def test_a_text_option_is_refused_by_name(words):
    done = CliRunner().invoke(main, [*words.split(), GARBLED])
    assert done.exit_code == 2
    assert f"'{words.split()[-1]}': it is not text in UTF-8" in done.stderr


def test_a_hot_folder_may_have_any_name_but_no_driver_is_given_one(tmp_path):
    (folder := tmp_path / GARBLED).mkdir()
    open_source(str(folder)).close()
    (video := folder / "a.avi").touch()
    for address in (video, f"http://127.0.0.1:1/{GARBLED}", f"genicam://{GARBLED}"):
        with pytest.raises(LineError, match="not text in UTF-8"):
            open_source(str(address))
