"""GPUs, their code, and launches on NumPy arrays."""

import dataclasses
import json
import numbers
import operator
import os
import struct
import threading
import weakref
from collections.abc import Callable, Sequence
from ctypes import byref, c_char_p
from pathlib import Path
from typing import Any, Literal

from wavejit import _library
from wavejit._errors import FaultError, InvalidError, error_of
from wavejit._library import ARGUMENT_SIZE, HEADER, RECORD, STOP_ON_SIGINT
from wavejit._records import Dispatch, collecting

Timing = Literal["off", "sampled", "detailed"]
Settings = str | Sequence[str] | dict[str, Any]

_SOURCE_SUFFIXES = (".cl", ".hip", ".s")
_MAIN_THREAD = threading.main_thread().ident


def _listed(texts: str | Sequence[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def _released_with(owner: object, handle: int) -> Callable[[], Any]:
    finalizer = weakref.finalize(owner, _library.release, handle)
    # At exit, a daemon thread's kernel may never end.
    finalizer.atexit = False  # type: ignore[misc]
    return finalizer


class GPU:
    """An emulated GPU. Threads may share it.

    `gpu` is a name from `wavejit gpus`, or a TOML file. `set` overrides its parameters, as in
    `{"l2.size": "8MiB"}`. Other options are named after the flags of `wavejit run`, such as `threads`.
    """

    def __init__(
        self,
        gpu: str | os.PathLike[str] | None = None,
        *,
        timing: Timing = "sampled",
        check: bool = False,
        set: Settings = (),
        roi: str | Sequence[str] = (),
        **options: Any,
    ) -> None:
        overrides = [f"{key}={value}" for key, value in set.items()] if isinstance(set, dict) else _listed(set)
        options.update(gpu=gpu, timing=timing, check=check, set=overrides, roi=_listed(roi))
        reply = _library.call("open", json.dumps(options, default=os.fspath).encode())
        self._handle: int = reply["handle"]
        self._release = _released_with(self, self._handle)
        #: The product, clock_mhz, compute_units, lds and other figures of the description.
        self.figures: dict[str, Any] = reply["gpu"]
        self.name: str = self.figures["name"]
        self.target: str = self.figures["target"]
        self.timing: Timing = self.figures["timing"]

    def __repr__(self) -> str:
        return f"<GPU {self.name} ({self.target}), timing {self.timing}>"

    def __enter__(self) -> "GPU":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stops any running kernels, and releases the GPU's code."""
        self._release()

    @property
    def seconds(self) -> float:
        """The simulated time of all launches so far."""
        return float(_library.call("total", self._handle)["total"].get("seconds", 0))

    def evict_caches(self) -> None:
        """Has the next launch find every cache and TLB empty."""
        _library.call("evict", self._handle)

    def load(self, code: bytes | str | os.PathLike[str], options: Sequence[str] = ()) -> "Module":
        """Loads a code object, a bundle or a HIP executable, or compiles a .cl, .hip or .s file with clang."""
        if isinstance(code, str | os.PathLike):
            if Path(code).suffix.lower() in _SOURCE_SUFFIXES:
                return self._compile(path=str(Path(code).resolve(strict=True)), options=_listed(options))
            code = Path(code).read_bytes()
        if options:
            raise InvalidError("options apply only to .cl, .hip and .s source")
        data = bytes(memoryview(code))
        return Module(self, _library.call("load", self._handle, data, len(data))["handle"])

    def compile(self, text: str, language: Literal["cl", "hip", "s"] = "cl", options: Sequence[str] = ()) -> "Module":
        """Compiles OpenCL C, HIP or assembly with clang, and loads it."""
        return self._compile(text=text, language=language, options=_listed(options))

    def _compile(self, **source: Any) -> "Module":
        return Module(self, _library.call("compile", self._handle, json.dumps(source).encode())["handle"])


class Module:
    """Code on a GPU. It is unloaded once neither it nor any of its kernels is in use."""

    def __init__(self, gpu: GPU, handle: int) -> None:
        self.gpu = gpu
        self._handle = handle
        _released_with(self, handle)

    def kernel(self, name: str) -> "Kernel":
        """Finds a kernel by its symbol, or by its C++ name with or without parameters."""
        return Kernel(self, _library.call("find", self._handle, str.encode(name)))


@dataclasses.dataclass(frozen=True)
class Local:
    """The argument for a pointer to that many bytes of LDS."""

    size: int


class Kernel:
    """An entry point of a module, with the registers and the bytes of LDS and scratch that it needs."""

    def __init__(self, module: Module, reply: _library.Reply) -> None:
        self.module = module
        self._handle: int = reply["handle"]
        _released_with(self, self._handle)
        self._launch = _library.load().wavejit_launch
        figures = reply["kernel"]
        self.name: str = figures["name"]
        self.vgprs: int = figures["vgprs"]
        self.sgprs: int = figures["sgprs"]
        self.lds: int = figures["lds"]
        self.scratch: int = figures["scratch"]
        self.max_group: int = figures["max_group"]

    def __repr__(self) -> str:
        return f"<Kernel {self.name} on {self.module.gpu.name}>"

    def launch(self, *args: Any, grid: int | Sequence[int], group: int | Sequence[int], lds: int = 0) -> Dispatch:
        """Runs the kernel to its end. `grid` and `group` count work-items; `lds` is HIP's dynamic shared memory.

        A pointer takes a contiguous NumPy array, which is not copied, or None. A struct or a vector
        takes bytes or a NumPy record.
        """
        grid, group = _sizes("grid", grid), _sizes("group", group)
        dimensions = max(len(grid), len(group))
        arguments = _Arguments(self.name, args)
        shape = (*(*grid, 1, 1)[:3], *(*group, 1, 1)[:3])
        dispatch = self._run(RECORD, dimensions, shape, operator.index(lds), arguments.encoded)
        arguments.check_unchanged()
        assert dispatch is not None
        return dispatch

    def _run(self, flags: int, dimensions: int, shape: Sequence[int], lds: int, arguments: bytes) -> Dispatch | None:
        """Launches with encoded arguments. `shape` has three sizes of the grid and three of the group."""
        if collecting:
            flags |= RECORD
        if threading.get_ident() == _MAIN_THREAD:
            flags |= STOP_ON_SIGINT
        try:
            header = HEADER.pack(self._handle, flags, dimensions, *shape, lds, len(arguments) // ARGUMENT_SIZE)
        except struct.error as cause:
            raise InvalidError(f"bad grid and group {shape} or LDS {lds} for kernel {self.name}: {cause}") from None
        text = c_char_p()
        try:
            status = self._launch(header + arguments, byref(text))
        finally:  # after Ctrl-C too
            if text:
                reply = _library.read(text)
                dispatch = self._record(reply)
        if not text:
            return None
        if status:
            error = error_of(reply)
            if isinstance(error, FaultError):
                error.dispatch = dispatch
            raise error
        return dispatch

    def _record(self, reply: _library.Reply) -> Dispatch | None:
        if "record" not in reply:
            return None
        dispatch = Dispatch(self.module.gpu.name, reply["record"])
        for result in tuple(collecting):
            result.dispatches.append(dispatch)
        return dispatch


def _sizes(name: str, sizes: Any) -> list[int]:
    listed: list[Any] = [sizes] if isinstance(sizes, numbers.Number) else list(sizes)
    if not 1 <= len(listed) <= 3 or not all(isinstance(size, numbers.Integral) for size in listed):
        raise InvalidError(f"the {name} must be 1 to 3 integers, not {sizes!r}")
    return listed


class _Arguments:
    """The arguments of a launch, encoded. It keeps alive the memory that they point to."""

    def __init__(self, kernel: str, values: Sequence[Any]) -> None:
        self._kernel = kernel
        self._alive: list[Any] = []
        self._read_only: list[tuple[int, Any, Any]] = []
        self.encoded = b""
        for at, value in enumerate(values):
            try:
                self.encoded += self._encode(at, value)
            except (ValueError, struct.error) as cause:
                raise InvalidError(f"argument {at} of kernel {kernel}: {cause}") from None

    def _encode(self, at: int, value: Any) -> bytes:
        import numpy  # here, so that pytest need not load it for our plugin

        if value is None:
            return _library.pointer(0)
        if isinstance(value, Local):
            return _library.local(value.size)
        if isinstance(value, numpy.ndarray):
            return self._encode_array(at, value)
        if isinstance(value, numbers.Integral | numpy.bool_):
            return _library.signed(int(value)) if int(value) < 0 else _library.unsigned(int(value))
        if isinstance(value, numbers.Real) and not isinstance(value, numpy.float16):
            return _library.real(value)
        if isinstance(value, bytes | bytearray | numpy.generic):
            data = numpy.frombuffer(value.tobytes() if isinstance(value, numpy.generic) else bytes(value), numpy.uint8)
            self._alive.append(data)
            return _library.by_value(data.ctypes.data, data.nbytes)
        raise ValueError(f"a {type(value).__name__} is neither a NumPy array, a number, bytes, Local nor None")

    def _encode_array(self, at: int, array: Any) -> bytes:
        if array.dtype.hasobject or not array.dtype.isnative:
            raise ValueError(f"a kernel cannot read an array of {array.dtype}")
        if not array.flags.forc:
            raise ValueError("the array is not contiguous: pass numpy.ascontiguousarray of it")
        if not array.flags.writeable:  # its pages may be protected, and a store would end the process
            copy = array.copy(order="K")
            self._read_only.append((at, array, copy))
            array = copy
        return _library.pointer(array.ctypes.data) + _library.borrow(array.ctypes.data, array.nbytes)

    def check_unchanged(self) -> None:
        for at, array, copy in self._read_only:
            if array.tobytes("A") != copy.tobytes("A"):
                raise InvalidError(f"kernel {self._kernel} wrote to argument {at}, a read-only array")
