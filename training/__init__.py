"""Good images or rows in, a checkpoint out. `training.train.train` is the way in."""

from . import spinning

spinning.shorten()  # before any module here imports PyTorch
