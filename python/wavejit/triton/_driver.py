"""What Triton asks of a device."""

import contextlib
import dataclasses
import gc
from collections.abc import Callable
from typing import Any, ClassVar

import triton
from triton.backends import backends
from triton.backends.amd.driver import ty_to_cpp
from triton.backends.compiler import GPUTarget
from triton.backends.driver import DriverBase
from triton.runtime.autotuner import Autotuner

from wavejit._errors import InvalidError
from wavejit._gpu import GPU
from wavejit.triton import _bench
from wavejit.triton._launcher import Function, Launcher

# Triton's compiler fails on these, with an exception that names no cause.
_TOO_OLD = ("gfx803", "gfx900", "gfx906") if triton.__version__.startswith("3.6.") else ("gfx803", "gfx900")


def activate(gpu: GPU) -> None:
    """Makes gpu the device of Triton, in place of any that was."""
    if gpu.target in _TOO_OLD:
        gpu.close()
        raise InvalidError(f"Triton {triton.__version__} does not compile for {gpu.name}, a {gpu.target}")
    if hasattr(Function, "gpu"):
        Function.gpu.close()
        _forget_tuning()
    else:
        backends["amd"] = dataclasses.replace(backends["amd"], driver=Driver)
        _bench.replace_tritons()
    Function.gpu = gpu
    name = f"cpu:{len(Driver.devices)}" if Driver.devices else "cpu"
    Driver.device = Driver.devices.setdefault((gpu.target, gpu.figures["lds"]), name)
    triton.runtime.driver.set_active(Driver())


def _forget_tuning() -> None:
    for thing in gc.get_objects():
        if issubclass(type(thing), Autotuner):
            thing.cache.clear()


def _wave_size() -> int:
    return 32 if Function.gpu.target.startswith("gfx1") else 64


class Driver(DriverBase):  # type: ignore[misc]
    """Stands in for Triton's driver of HIP."""

    # Triton keeps compiled kernels and the size of LDS by device. The first has the name that
    # torch.cpu.current_device() gives, as a GPU has the number that torch.cuda gives.
    devices: ClassVar[dict[tuple[str, int], str]] = {}
    device: ClassVar[str] = "cpu"

    launcher_cls = Launcher

    def __init__(self) -> None:
        super().__init__()
        self.utils = _Utils()

    @staticmethod
    def is_active() -> bool:
        return True

    def map_python_to_cpp_type(self, ty: str) -> str:
        return str(ty_to_cpp(ty))

    def get_current_target(self) -> GPUTarget:
        return GPUTarget("hip", Function.gpu.target, _wave_size())

    def get_current_device(self) -> str:
        return self.device

    def set_current_device(self, device: object) -> None:
        if device not in (0, self.device):
            raise InvalidError(f"there is no device {device}: call wavejit.triton.use to change the GPU")

    def get_current_stream(self, device: object = None) -> int:
        return 0

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cpu")

    def get_device_interface(self) -> Any:
        return _DeviceInterface

    def get_benchmarker(self) -> Callable[..., Any]:
        return _bench.bench_for_tuning

    def get_empty_cache_for_benchmark(self) -> None:
        return None

    def clear_cache(self, cache: None) -> None:
        Function.gpu.evict_caches()


class _Utils:
    def get_device_properties(self, device: object = None) -> dict[str, Any]:
        """Answers as HIP does, for which a multiprocessor of RDNA is two compute units."""
        figures, wave = Function.gpu.figures, _wave_size()
        pooled = 2 if wave == 32 else 1
        bus_bits = 8192  # descriptions have only the bandwidth, which Triton works out again
        return {
            "arch": figures["target"],
            "warpSize": wave,
            "multiprocessor_count": figures["compute_units"] // pooled,
            "max_threads_per_sm": pooled * figures["simds"] * figures["wave_slots"] * wave,
            "max_shared_mem": figures["lds"],
            "max_num_regs": 65536,
            "sm_clock_rate": 1000 * figures["clock_mhz"],
            "mem_bus_width": bus_bits,
            "mem_clock_rate": round(figures["memory_gb_s"] * 1e6 * 8 / (2 * bus_bits)),
            "cooperativeLaunch": 1,
        }

    def load_binary(self, name: str, code: bytes, shared: int, device: object) -> tuple[Any, ...]:
        """Returns the module, the function, its registers, its spilled dwords and its most threads."""
        function = Function(name, code)
        kernel = function.kernel
        return function, function, kernel.vgprs, kernel.scratch // 4, kernel.max_group

    def unload_module(self, module: Function) -> None:
        """Leaves it to the module's finalizer."""


class _DeviceInterface:
    """As much of torch.cuda as has a meaning when every launch has finished on its return."""

    class Event:
        def __init__(self, enable_timing: bool = False) -> None:
            self._seconds: float | None = None

        def record(self, stream: object = None) -> None:
            self._seconds = Function.gpu.seconds

        def synchronize(self) -> None:
            pass

        def elapsed_time(self, end: "_DeviceInterface.Event") -> float:
            """Returns simulated milliseconds."""
            _bench.require_timing()
            if self._seconds is None or end._seconds is None:
                raise InvalidError("both events must have been recorded")
            return 1000 * (end._seconds - self._seconds)

    @staticmethod
    def synchronize(device: object = None) -> None:
        pass

    @staticmethod
    def current_device() -> str:
        return Driver.device

    @staticmethod
    def device(device: object) -> contextlib.nullcontext[None]:
        return contextlib.nullcontext()
