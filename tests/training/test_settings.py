"""Settings that cannot be followed are refused by name."""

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


def test_weights_for_a_second_backbone_need_one():
    with pytest.raises(TrainingError, match="needs the preset accurate"):
        Settings.resolve(second_backbone_file="weights.pth")
