"""The errors of calibration."""

from runtime.errors import GpndError


class CalibrationError(GpndError):
    """Nothing was changed."""
