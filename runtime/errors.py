"""The errors that the library raises. Each message is fit to show to a user."""


class GpndError(Exception):
    """Base of every error that names its own cause."""


class FrameError(GpndError, ValueError):
    """An image or a row cannot be scored."""


class ModelError(GpndError):
    """A model folder is missing, damaged or not meant for this version."""


class DeviceError(GpndError):
    """The chosen device cannot run the model."""
