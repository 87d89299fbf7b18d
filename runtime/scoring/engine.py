"""ONNX graphs on onnxruntime, on the provider that was asked for and no other."""

import contextlib
import ctypes
import functools
import io
import os
import sys
import threading
import weakref
from importlib.metadata import distributions
from typing import Literal

import numpy as np
import onnxruntime as ort

from ..arrays import Floats
from ..errors import DeviceError
from ..prefetch import shares, usable_cores

Device = Literal["auto", "cpu", "cuda"]
CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
RTOL, ATOL = 2e-3, 0.05  # by which two providers' log densities may differ

# TF32 keeps ten bits of mantissa, enough to move a verdict near γ.
_OPTIONS = {CPU: {}, CUDA: {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"}}
_FATAL_ONLY = 4  # failures reach the user once, as exceptions


@functools.cache
def prepare_cuda() -> str | None:
    """Load NVIDIA's libraries, or say why not. The GPU wheel lists CUDA even without a driver."""
    if CUDA not in ort.get_available_providers():
        if any(distributions(name="onnxruntime-gpu")):  # on Arm, [cuda] brings both
            repair = "pip install --force-reinstall --no-deps onnxruntime-gpu"
            return f"the package onnxruntime has overwritten onnxruntime-gpu: run {repair}"
        return "this onnxruntime build has no CUDA provider"
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return "no NVIDIA driver is installed"
    with contextlib.redirect_stdout(io.StringIO()):  # it prints its warnings among our results
        ort.preload_dlls()
    return None


def _default_threads() -> int:
    """0 lets onnxruntime pin a thread to each core of the machine, whatever `taskset` allows."""
    return 0 if usable_cores() == os.cpu_count() else usable_cores()


def _open_session(content: bytes, provider: str, threads: int | None) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads or _default_threads()
    options.log_severity_level = _FATAL_ONLY
    options.enable_mem_pattern = False  # the arena reuses warmer memory, which saves a tenth
    # Threads that spin after a run starve the next graph, and burn cores between frames.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    try:
        session = ort.InferenceSession(
            content, options, [(provider, _OPTIONS[provider])], enable_fallback=False
        )
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise DeviceError(f"{provider} cannot load the model: {error}") from error
    if session.get_providers()[0] != provider:
        raise DeviceError('CUDA cannot load: install its libraries with pip install ".[cuda]"')
    return session


class Graph:
    """One graph. Several threads may call it at once, and so may a forked process."""

    def __init__(self, content: bytes, provider: str, threads: int | None) -> None:
        if provider == CUDA and (obstacle := prepare_cuda()):
            raise DeviceError(f"CUDA cannot load: {obstacle}")
        self._open = functools.partial(_open_session, content, provider)
        self._threads, self._sessions = threads, dict[int | None, ort.InferenceSession]()
        self._opening = threading.Lock()
        self.shares_memory = provider == CPU  # with NumPy
        _graphs.add(self)
        self._inputs = [entry.name for entry in self._session.get_inputs()]
        self._output = self._session.get_outputs()[-1].name
        self._device = "cuda" if provider == CUDA else "cpu"

    @property
    def _session(self) -> ort.InferenceSession:
        """One for each number of threads that a caller's share of the cores comes to."""
        threads = self._threads
        if shares.get() > 1 and self.shares_memory:
            threads = max(1, (threads or usable_cores()) // shares.get())
        with self._opening:
            if threads not in self._sessions:
                self._sessions[threads] = self._open(threads)
            return self._sessions[threads]

    def abandon_sessions(self) -> None:
        """A fork has none of a session's threads, and closing it would wait for them for ever.

        So the parent's sessions are never freed there. The graph opens another when it is used.
        """
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._sessions))
        self._sessions, self._opening = {}, threading.Lock()

    def run(self, *inputs: Floats) -> list[Floats]:
        try:
            return list(self._session.run(None, dict(zip(self._inputs, inputs, strict=True))))
        except Exception as error:
            raise _failure(error) from error

    def run_in_place(self, x: Floats, twin: ort.OrtValue | None) -> tuple[Floats, ort.OrtValue]:
        """The output and its twin on the device. `twin` holds x's values there, if given."""
        binding, name = self._session.io_binding(), self._inputs[0]
        try:
            if twin is None:
                binding.bind_cpu_input(name, np.ascontiguousarray(x))
            else:
                binding.bind_input(name, self._device, 0, np.float32, x.shape, twin.data_ptr())
            binding.bind_output(self._output, self._device)
            self._session.run_with_iobinding(binding)
            return binding.copy_outputs_to_cpu()[0], binding.get_outputs()[0]
        except Exception as error:
            raise _failure(error) from error

    def __call__(self, *inputs: Floats) -> Floats:
        """The last output."""
        return self.run(*inputs)[-1]


_graphs = weakref.WeakSet[Graph]()


def _abandon_sessions() -> None:
    for graph in _graphs:
        graph.abandon_sessions()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_abandon_sessions)


class Relay:
    """One thread's graphs in turn. What one gives the next, unchanged, stays on the device."""

    def __init__(self) -> None:
        self._output: Floats = np.empty(0, np.float32)
        self._twin: ort.OrtValue | None = None

    def __call__(self, graph: Graph, x: Floats) -> Floats:
        if graph.shares_memory:
            return graph(x)
        whole = x.size == self._output.size and x.flags.c_contiguous
        twin = self._twin if whole and np.may_share_memory(x, self._output) else None
        self._output, self._twin = graph.run_in_place(x, twin)
        return self._output


def _failure(error: Exception) -> DeviceError:
    return DeviceError(f"onnxruntime failed: {error}")
