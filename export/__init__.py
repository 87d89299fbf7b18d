"""A checkpoint in, a model folder out. `export.export.export` is the way in."""

import training  # noqa: F401  (it sets OpenMP up, before any module here imports PyTorch)
