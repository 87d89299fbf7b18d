"""Measurements. docs/benchmarks.md has the commands and the figures."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # some import onnxruntime before `runtime`, or without it
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
