"""The errors of export."""

from runtime.errors import GpndError


class ExportError(GpndError):
    """No model was written."""
