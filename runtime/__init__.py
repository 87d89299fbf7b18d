"""Frames in, verdicts out: GPND on onnxruntime and NumPy, with no PyTorch."""

# ruff: noqa: E402
from . import telemetry

telemetry.switch_off()  # before any module here imports onnxruntime

from .errors import DeviceError, FrameError, GpndError, ModelError
from .explain.heatmap import Region
from .result import Fault, Result, Terms
from .scorer import Scorer

__all__ = [
    "DeviceError",
    "Fault",
    "FrameError",
    "GpndError",
    "ModelError",
    "Region",
    "Result",
    "Scorer",
    "Terms",
]
