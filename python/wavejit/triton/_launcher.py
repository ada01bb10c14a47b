"""Launches compiled Triton kernels."""

import struct
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar

from triton.backends.amd.driver import make_tensordesc_arg
from triton.runtime import _allocation
from triton.runtime.cache import get_cache_manager

from wavejit import _library
from wavejit._errors import FaultError, InvalidError
from wavejit._gpu import GPU, Kernel
from wavejit.triton import _tensors

Encoder = Callable[[Any], bytes]

_NO_SCRATCH = 2 * _library.pointer(0)


class Function:
    """A compiled kernel, which follows Triton from one GPU to the next."""

    #: Triton's device.
    gpu: ClassVar[GPU]

    def __init__(self, name: str, code: bytes) -> None:
        self._name, self._code = name, code
        self.load()

    def load(self) -> None:
        self.kernel: Kernel = Function.gpu.load(self._code).kernel(self._name)
        self.home = Function.gpu


def _encode_fp16(value: float) -> bytes:
    return _library.unsigned(int.from_bytes(struct.pack("<e", value), "little"))


def _encode_bf16(value: float) -> bytes:
    return _library.unsigned(int.from_bytes(struct.pack("<f", value)[2:], "little"))  # Triton truncates


def _encode_descriptor(descriptor: Any) -> bytes:
    base, *numbers = make_tensordesc_arg(descriptor, None, None)
    return _tensors.encode(base) + b"".join(map(_library.signed, numbers))


def _encoder_of(kind: Any) -> Encoder:
    """Returns the encoder for a type in a signature. The library narrows numbers to their sizes."""
    if isinstance(kind, tuple):
        encoders = [_encoder_of(member) for member in kind]
        return lambda values: b"".join(encode(value) for encode, value in zip(encoders, values, strict=True))
    if kind == "constexpr":
        return lambda _: b""
    if kind.startswith("*"):
        return _tensors.encode
    if kind.startswith("tensordesc"):
        return _encode_descriptor
    if kind.startswith("i"):
        return _library.signed
    if kind.startswith("u"):
        return _library.unsigned
    return {"fp16": _encode_fp16, "bf16": _encode_bf16}.get(kind, _library.real)


def _makes_pointers(source: Any, metadata: Any) -> bool:
    """Reports whether a kernel may take addresses from numbers or memory, and not only from its pointers."""
    path = get_cache_manager(metadata.hash).get_file(f"{source.name[:150]}.ttgir")
    if path is None:
        return True
    text = Path(path).read_text(encoding="utf-8")
    return "tt.int_to_ptr" in text or "!tt.ptr<!tt.ptr" in text


class Launcher:
    """Triton makes one for each compiled kernel."""

    def __init__(self, source: Any, metadata: Any) -> None:
        self._name: str = metadata.name
        self._parameters = list(source.signature)
        self._encoders = [(at, _encoder_of(kind)) for at, kind in enumerate(source.signature.values()) if kind != "constexpr"]
        self._makes_pointers = _makes_pointers(source, metadata)
        self._threads: int = metadata.num_warps * metadata.warp_size
        self._lds: int = metadata.shared
        self._flags = _library.COOPERATIVE if metadata.launch_cooperative_grid else 0
        self._metadata = metadata
        self._needs_scratch = bool(getattr(metadata, "global_scratch_size", 0) or metadata.profile_scratch_size)

    def __call__(
        self,
        x: int,
        y: int,
        z: int,
        stream: int,
        function: Function,
        packed_metadata: Any,
        launch_metadata: Any,
        on_enter: Callable[[Any], None] | None,
        on_exit: Callable[[Any], None] | None,
        *args: Any,
    ) -> None:
        if len(args) != len(self._parameters):
            raise InvalidError(f"kernel {self._name} takes {len(self._parameters)} arguments, not {len(args)}")
        encoded = b""
        try:
            for at, encode in self._encoders:
                encoded += encode(args[at])
        except (TypeError, ValueError, OverflowError, struct.error) as cause:
            raise InvalidError(f"argument {self._parameters[at]} of kernel {self._name}: {cause}") from None
        if self._needs_scratch:
            scratch = self._allocate_scratch(x * y * z, stream)
            encoded += b"".join(map(_tensors.encode, scratch))
        else:
            encoded += _NO_SCRATCH
        if self._makes_pointers:
            storages = _tensors.reachable(args)
            encoded += b"".join(map(_tensors.borrow, storages))
        if function.home is not Function.gpu:
            function.load()

        if on_enter is not None:
            on_enter(launch_metadata)
        if x and y and z:
            threads = self._threads
            try:
                function.kernel._run(self._flags, 3, (x * threads, y, z, threads, 1, 1), self._lds, encoded)
            except FaultError as fault:
                self._explain(fault, args)
                raise
        if on_exit is not None:
            on_exit(launch_metadata)

    def _allocate_scratch(self, programs: int, stream: int) -> list[Any]:
        scratch = []
        for use, allocator in (("global", _allocation._allocator), ("profile", _allocation._profile_allocator)):
            size, alignment = (getattr(self._metadata, f"{use}_scratch_{figure}", 0) for figure in ("size", "align"))
            scratch.append(allocator.get()(programs * size, alignment, stream) if size else None)
        return scratch

    def _explain(self, fault: FaultError, args: Sequence[Any]) -> None:
        if fault.address is not None:
            where = _tensors.describe(fault.address, dict(zip(self._parameters, args, strict=True)))
            fault.args = (f"{fault}\nThe address is {where}.",)
