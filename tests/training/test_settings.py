"""Settings that cannot be followed are refused by name."""

from pathlib import Path

import pytest

from training.errors import TrainingError
from training.settings import Settings


@pytest.mark.parametrize(
    ("choices", "cause"),
    [({"stepz": 3}, "stepz"), ({"kind": "image", "size": 40}, "40"), ({"header": False}, "header")],
)
def test_wrong_settings_are_named(choices, cause):
    with pytest.raises(TrainingError, match=cause):
        Settings.resolve(**choices)


def test_a_path_in_the_file_is_found_beside_it_or_in_the_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (file := Path("cap/settings.toml")).parent.mkdir()
    file.write_text('ignore_mask = "mask.png"\nbackbone_file = "cap/weights.pth"')
    for name in ("mask.png", "weights.pth"):
        file.with_name(name).touch()
    settings = Settings.resolve(file)
    assert settings.frame.ignore_mask == Path("cap/mask.png")
    assert settings.features.backbone_file == Path("cap/weights.pth")
    assert Settings.resolve(file, ignore_mask="own.png").frame.ignore_mask == Path("own.png")


def test_weights_for_a_second_backbone_need_one():
    with pytest.raises(TrainingError, match="needs the preset accurate"):
        Settings.resolve(second_backbone_file="weights.pth")
