"""The versions of the stored formats, and the only code that knows the old ones.

To change a format, write a function that turns its last version into the next, and add it to that
format's steps below. Readers then see today's form alone.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..errors import GpndError, ModelError

Document = dict[str, Any]


class Format:
    """The first step turns version 1 into 2, the second 2 into 3, and so on."""

    def __init__(self, *steps: Callable[[Document], Document]) -> None:
        self._steps, self.version = steps, len(steps) + 1

    def check(self, document: object, path: Path, error: type[GpndError] = ModelError) -> None:
        """Raise unless this is a document of a version that can be opened."""
        version = document.get("format") if isinstance(document, dict) else None
        if type(version) is not int or version < 1:
            raise error(f"{path} is damaged: it states no format version")
        if version > self.version:
            raise error(
                f"{path} has format {version}, newer than this version's {self.version}: "
                "upgrade gpnd"
            )

    def upgraded(
        self, document: Document, path: Path, error: type[GpndError] = ModelError
    ) -> Document:
        """The stored document in today's form. The file stays as it is."""
        self.check(document, path, error)
        try:
            for step in self._steps[document["format"] - 1 :]:
                document = step(document)
        except (LookupError, TypeError, ValueError, AttributeError) as cause:
            raise error(f"{path} is damaged: {cause!r}") from None
        return document | {"format": self.version}


def _calibration_1_to_2(document: Document) -> Document:
    """Format 2 records which frames set each γ. Where format 1 used any, they are unknown.

    Export's frames are in the model's seen.txt, and a γ set by hand has none.
    """

    def upgraded(threshold: Document) -> Document:
        known = threshold["method"] in ("held-out", "manual")
        set_by: Document | None = {"good": [], "defective": []} if known else None
        return threshold | {"reference": threshold.get("reference", {}) | {"set_by": set_by}}

    lists = {key: list(map(upgraded, document.get(key, []))) for key in ("history", "withdrawn")}
    return document | lists | {"current": upgraded(document["current"])}


def _checkpoint_1_to_2(document: Document) -> Document:
    """Format 2 states every setting. In format 1, a missing one was switched off."""
    off = dict.fromkeys(
        ("pruning", "screen", "position", "relative", "layout", "blur", "contrast"), 0
    )
    off |= {"streamline": False, "dense": False}
    no_second = {"second_backbone": "", "second_backbone_file": None}
    return document | {"settings": json.dumps(off | no_second | json.loads(document["settings"]))}


CHECKPOINT_FORMAT = Format(_checkpoint_1_to_2)
MODEL_FORMAT = Format()
CALIBRATION_FORMAT = Format(_calibration_1_to_2)
