"""The device that trains, and what happens when a GPU cannot."""

import logging
import re
import warnings
from collections.abc import Callable
from typing import TypeVar

import torch

from runtime.errors import DeviceError
from runtime.scoring.engine import Device

_CPU, _CUDA = torch.device("cpu"), torch.device("cuda")
_OF_THE_GPU = re.compile(r"(?i)\bcuda\b|cudnn|cublas")

Outcome = TypeVar("Outcome")
log = logging.getLogger("gpnd")


def choose_device(wanted: Device) -> torch.device:
    """`torch.cuda.is_available()` is true even of a card that PyTorch was not built for."""
    if wanted == "cpu":
        return _CPU
    with warnings.catch_warnings(record=True) as remarks:  # how PyTorch tells of an old driver
        warnings.simplefilter("always")
        is_present = torch.cuda.is_available()
        obstacle = _try_gpu() if is_present else "PyTorch finds no CUDA device"
    if not obstacle:
        return _CUDA
    if remarks and not is_present:
        obstacle = _first_line(remarks[0].message)
    if is_present or remarks or wanted == "cuda":
        _give_up_gpu(wanted, obstacle)
    return _CPU


def run_on(
    device: torch.device, wanted: Device, work: Callable[[torch.device], Outcome]
) -> Outcome:
    """If the GPU fails on the way, and the user did not insist on it, again on the CPU."""
    log.info("training on %s", _name(device))
    try:
        return work(device)
    except RuntimeError as error:
        if "DefaultCPUAllocator" in str(error):
            raise DeviceError("there is not enough memory: try a smaller --size") from None
        if device == _CPU or not (obstacle := _gpu_failure(error)):
            raise
    _give_up_gpu(wanted, obstacle)
    return run_on(_CPU, wanted, work)


def _try_gpu() -> str | None:
    """Why it cannot run a convolution and a product, which need all of NVIDIA's libraries."""
    try:
        ones = torch.ones(1, 1, 8, 8, device=_CUDA)
        (torch.conv2d(ones, ones[..., :3, :3], padding=1) @ ones).sum().item()
    except RuntimeError as error:
        return _gpu_failure(error) or _first_line(error)
    return None


def _gpu_failure(error: RuntimeError) -> str | None:
    cause = _first_line(error)
    if isinstance(error, torch.OutOfMemoryError) or "out of memory" in cause:
        return "it ran out of memory; close other programs that use it, or try a smaller --size"
    if "no kernel image" in cause:
        built_for = ", ".join(torch.cuda.get_arch_list())
        return f"PyTorch {torch.__version__} does not support this card, only {built_for}"
    return cause if _OF_THE_GPU.search(cause) else None


def _give_up_gpu(wanted: Device, obstacle: str) -> None:
    if wanted == "cuda":
        raise DeviceError(f"the GPU cannot train: {obstacle}. --device cpu trains without it")
    log.warning("the GPU cannot train: %s", obstacle)


def _name(device: torch.device) -> str:
    return "the CPU" if device == _CPU else f"the GPU, {torch.cuda.get_device_name(device)}"


def _first_line(report: object) -> str:
    return str(report).strip().partition("\n")[0].rstrip(".")
