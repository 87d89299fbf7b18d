"""The default of every setting, for each kind and preset."""

from collections.abc import Iterable
from typing import Any

# What holds unless the kind says otherwise. Most of these switch a feature off.
_BASE: dict[str, Any] = {
    "kind": "patch",
    "preset": "fast",
    "seed": 0,
    "size": 32,
    "roi": None,
    "ignore_mask": None,
    "white_level": None,
    "ignore_columns": (),
    "header": True,
    "held_out": 0.2,
    "screen": 0,
    "views": 400,
    "shift": 0,
    "rotation": 0,
    "light": 0,
    "backbone": "tf_efficientnet_b0.ns_jft_in1k",
    "backbone_file": None,
    "pretrained": False,
    "streamline": False,
    "pruning": 0,
    "second_backbone": "",
    "second_backbone_file": None,
    "lengths": 0,
    "whitening": 0.5,
    "objective": "p-aae",
    "dense": True,
    "information": {},
    "epochs": None,
    "learning_rate": 0.003,
    "anneal": True,
    "focus": 0,
    "project": True,
    "worst": 1,
    "look": 0,
    "neighbours": 0,
    "position": 0,
    "relative": 0,
    "parts": {},
    "blur": 0,
    "contrast": 0,
    "clusters": 0,
}
_BY_KIND: dict[str, dict[str, Any]] = {
    "patch": {
        "size": 320,
        "shift": None,
        "rotation": None,
        "light": 0.2,
        "lengths": 0.25,
        "streamline": True,
        "pruning": 0.35,
        "screen": 0.1,
        "look": 0.3,
        "neighbours": 0.3,
        "position": 0.5,
        "relative": 0.5,
        "parts": {"places": 0.5, "frame": 1},
        "views": 700,
        "worst": 8,
        "width": 224,
        "latent_size": 16,
        "noise": 0.4,
        "reconstruction_weight": 1000,
        "steps": 2000,
        "batch": 256,
        "focus": 3,
        "weights": {"latent": 0.1, "volume": 0.1},
    },
    "image": {
        "blur": 1,
        "contrast": 0.6,
        "width": 256,
        "latent_size": 8,
        "noise": 0.3,
        "reconstruction_weight": 600,
        "steps": 1200,
        "batch": 64,
        "project": False,
        "weights": {"latent": 20},
    },
    "vector": {
        "width": 64,
        "latent_size": 5,
        "noise": 0.35,
        "reconstruction_weight": 20,
        "steps": 600,
        "batch": 128,
        "project": False,
        "weights": {"latent": 2, "volume": 0.25, "perpendicular": 0.25},
        "clusters": 8,
    },
}
_ACCURATE: dict[str, dict[str, Any]] = {
    "patch": {
        "second_backbone": "tf_efficientnet_b3.ns_jft_in1k",
        "size": 384,
        "pruning": 0,
        "views": 450,
        "position": 0.35,
        "worst": 16,
        "width": 384,
        "latent_size": 48,
        "steps": 1500,
    },
    "image": {"steps": 4000},
}
_PRETRAINED = {
    "pretrained": True,
    "backbone": "convnext_tiny.fb_in22k",
    "size": 224,
    "blur": 0,
    "contrast": 0,
    "width": 64,
    "latent_size": 4,
    "noise": 3,
    "steps": 200,
    "weights": {"latent": 5},
}
# Their loss is a cross-entropy, and their width counts channels.
_CONVOLUTIONAL = {"dense": False, "width": 32, "batch": 32, "reconstruction_weight": 200}
_OF_PIXELS = {"dense", "blur", "contrast"}
_OF_PAPERS = ("aae", "cvae-mmi")
# The image kind has two forms: pixels, and pretrained.
_ONLY_FOR = {
    "patch": {
        "streamline",
        "pruning",
        "second_backbone",
        "second_backbone_file",
        "screen",
        "views",
        "whitening",
        "worst",
        "look",
        "neighbours",
        "position",
        "relative",
        "parts",
        "lengths",
    },
    "patch pretrained": {"backbone", "backbone_file"},
    "pixels": _OF_PIXELS,
    "pixels pretrained": {"pretrained"},
    "patch pixels pretrained": {
        "size",
        "roi",
        "ignore_mask",
        "white_level",
        "shift",
        "rotation",
        "light",
    },
    "vector": {"ignore_columns", "header", "clusters"},
}


def defaults_for(given: dict[str, Any]) -> dict[str, Any]:
    """An unknown kind gets the default one's, and is named when the settings are checked."""
    kind = str(given.get("kind", "patch"))
    defaults = _BASE | _BY_KIND.get(kind, _BY_KIND["patch"])
    if given.get("preset") == "accurate":
        defaults |= _ACCURATE.get(kind, {})
    if kind == "image" and given.get("pretrained", _suits_backbone(given)):
        defaults |= _PRETRAINED
    elif kind == "image" and not given.get("dense", _suits_dense(given)):
        defaults |= _CONVOLUTIONAL
    if kind == "image" and (given.get("shift") or given.get("rotation")):
        defaults["light"] = 0.07
    return defaults


def _suits_backbone(given: dict[str, Any]) -> bool:
    """The accurate preset takes one, unless another setting is meant for pixels."""
    small, of_papers = given.get("size") in (16, 32), given.get("objective") in _OF_PAPERS
    return given.get("preset") == "accurate" and not (small or of_papers or _OF_PIXELS & {*given})


def _suits_dense(given: dict[str, Any]) -> bool:
    """The papers' objectives keep their networks, and dense ones grow with the image's area."""
    return given.get("objective") not in _OF_PAPERS and given.get("size") not in (128, 256)


def misplaced(kind: str, pretrained: bool, keys: Iterable[str]) -> str | None:
    """Names a key that means nothing to this kind."""
    form = kind if kind != "image" else "pretrained" if pretrained else "pixels"
    foreign = {key for forms, own in _ONLY_FOR.items() if form not in forms.split() for key in own}
    key = min(foreign.intersection(keys), default=None)
    detail = {"pixels": " on pixels", "pretrained": " with a backbone"}.get(form, "")
    return key and f"{key} does not apply to the {kind} kind{detail}"
