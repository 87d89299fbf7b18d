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


def _design_1_to_2(design: Document) -> Document:
    """Each kind has its own keys, and the frame-wide term has left the design."""
    scoring = {key: value for key, value in design.get("scoring", {}).items() if key != "layout"}
    kept = {key: value for key, value in design.items() if (key, value) != ("tiling", None)}
    return kept | {"scoring": scoring}


def _model_1_to_2(document: Document) -> Document:
    """The score is a list of parts. Format 1's frame-wide term read a cell's last eight values."""
    layout = document["design"].get("scoring", {}).get("layout")
    parts = [layout | {"name": "variety", "axes": list(range(-8, 0))}] if layout else []
    return document | {"design": _design_1_to_2(document["design"]), "parts": parts}


def _checkpoint_1_to_2(document: Document) -> Document:
    """Format 2 states every setting. In format 1, a missing one was switched off."""
    settings = json.loads(document["settings"])
    for key in ("pruning", "screen", "position", "relative", "blur", "contrast", "lengths"):
        settings.setdefault(key, 0)
    settings = {"streamline": False, "second_backbone": "", "second_backbone_file": None} | settings
    settings["dense"] = settings["kind"] != "image" or settings.get("dense", False)
    settings["parts"] = {"places": 0, "frame": 0, "variety": settings.pop("layout", 0)}
    has_views = settings["kind"] == "patch" or settings["shift"] or settings["rotation"]
    settings["light"] = 0.07 if has_views else 0
    return document | {
        "settings": json.dumps(settings),
        "design": json.dumps(_design_1_to_2(json.loads(document["design"]))),
        "variants": [],
        "reserved": [],
        "gaussians": {},
    }


def upgraded_settings(given: Document) -> Document:
    """What a user gave for `layout`, the frame-wide term's weight, now says only on or off."""
    if "layout" not in given:
        return given
    rest = {key: value for key, value in given.items() if key != "layout"}
    parts = rest.setdefault("parts", {})
    if given["layout"] == 0 and isinstance(parts, dict):
        rest["parts"] = {"frame": 0} | parts
    return rest


CHECKPOINT_FORMAT = Format(_checkpoint_1_to_2)
MODEL_FORMAT = Format(_model_1_to_2)
CALIBRATION_FORMAT = Format(_calibration_1_to_2)
