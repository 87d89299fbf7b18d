"""The choice of a device, on mocks of PyTorch's answers. No GPU is used."""

import logging
import warnings

import numpy as np
import pytest
import torch

from runtime.errors import DeviceError
from training import device
from training import train as training
from training.settings import Settings

CPU, CUDA = torch.device("cpu"), torch.device("cuda")
NO_KERNEL = RuntimeError("CUDA error: no kernel image is available for execution on the device\n…")
NO_MEMORY = torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.fixture
def card(monkeypatch, caplog):
    caplog.set_level(logging.INFO, "gpnd")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "GTX 1080")
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_80"])


def test_a_card_that_computes_is_chosen(card, monkeypatch):
    monkeypatch.setattr(device, "_CUDA", stand_in := torch.device("cpu", 0))
    assert device.choose_device("auto") is stand_in
    assert device.choose_device("cpu") == CPU


@pytest.mark.parametrize(
    ("error", "cause"), [(NO_KERNEL, "this card, only sm_75"), (NO_MEMORY, "ran out of memory")]
)
def test_a_card_that_cannot_compute_is_named(card, monkeypatch, caplog, error, cause):
    monkeypatch.setattr(torch, "ones", raising(error))
    assert device.choose_device("auto") == CPU and cause in caplog.text
    with pytest.raises(DeviceError, match=cause):
        device.choose_device("cuda")


def test_an_old_driver_is_named_and_no_driver_is_no_news(monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert device.choose_device("auto") == CPU and not caplog.text
    with pytest.raises(DeviceError, match="finds no CUDA device"):
        device.choose_device("cuda")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: warnings.warn("too old", stacklevel=1))
    assert device.choose_device("auto") == CPU and "too old" in caplog.text


def test_training_goes_on_on_the_cpu_unless_cuda_was_asked_for(card, monkeypatch, caplog, tmp_path):
    def start_on_cpu_only(dataset, settings, where, *others):
        return start(dataset, settings, where, *others) if where == CPU else raising(NO_MEMORY)()

    start, rows = training._start, np.random.default_rng(0).normal(size=(100, 4))
    monkeypatch.setattr(training, "_start", start_on_cpu_only)
    monkeypatch.setattr(training, "choose_device", lambda _: CUDA)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)  # or the optimiser would use it
    arguments = rows, tmp_path / "run.pt", Settings.resolve(kind="vector", steps=2)
    with pytest.raises(DeviceError, match=r"ran out of memory.*--device cpu"):
        training.train(*arguments, device="cuda")
    training.train(*arguments)
    said = [line for line in caplog.messages if line.startswith("training on")]
    assert said[-2:] == ["training on the GPU, GTX 1080", "training on the CPU"]
    assert (tmp_path / "run.pt").exists()


def test_other_errors_are_not_blamed_on_the_gpu(card):
    with pytest.raises(RuntimeError, match="shapes"):
        device.run_on(CUDA, "cuda", raising(RuntimeError("the shapes differ")))
    with pytest.raises(DeviceError, match="not enough memory"):
        device.run_on(CPU, "auto", lambda _: torch.empty(2**60, dtype=torch.uint8))
