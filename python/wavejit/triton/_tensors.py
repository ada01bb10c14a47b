"""Lends the storage of PyTorch's tensors to kernels."""

import ctypes
import gc
import numbers
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy

from wavejit import _library


def _tensor_in(value: Any) -> Any:
    """Returns the tensor behind a descriptor or a reinterpretation, or None."""
    while value is not None and not hasattr(value, "untyped_storage"):
        value = getattr(value, "base", None)
    return value


def borrow(storage: Any) -> bytes:
    return _library.borrow(storage.data_ptr(), storage.nbytes())


def encode(value: Any) -> bytes:
    """Encodes a pointer, with the loan of all the storage that it points into."""
    if value is None:
        return _library.pointer(0)
    tensor = _tensor_in(value)
    if tensor is not None:
        if not tensor.is_cpu:
            raise ValueError(f"the tensor is on the device {tensor.device}, and must be on the CPU")
        return _library.pointer(value.data_ptr()) + borrow(tensor.untyped_storage())
    if not isinstance(value, int) and not hasattr(value, "data_ptr"):
        raise TypeError(f"it is a pointer, and needs a tensor, not a {type(value).__name__}")
    address = value if isinstance(value, int) else value.data_ptr()
    return _library.pointer(address) + b"".join(map(borrow, reachable([address])))


def _flatten(values: Sequence[Any]) -> Iterator[Any]:
    for value in values:
        if isinstance(value, tuple):
            yield from _flatten(value)
        else:
            yield value


def _live_tensors() -> list[Any]:
    """Returns a tensor for each storage on the CPU, in order of address."""
    torch = sys.modules.get("torch")
    if torch is None:
        return []
    by_address: dict[int, Any] = {}
    for thing in gc.get_objects():
        if issubclass(type(thing), torch.Tensor) and thing.is_cpu:
            try:
                start = thing.untyped_storage().data_ptr()
            except RuntimeError:  # a sparse or a traced tensor has no memory of its own
                continue
            if start and (start not in by_address or _size(thing) > _size(by_address[start])):
                by_address[start] = thing
    return [by_address[start] for start in sorted(by_address)]


def _size(tensor: Any) -> int:
    return int(tensor.untyped_storage().nbytes())


def _words(tensor: Any) -> Any:
    """Returns the storage of a tensor as the addresses that it might hold."""
    count = 0 if tensor.is_floating_point() else _size(tensor) // 8
    if count == 0:
        return numpy.empty(0, numpy.uint64)
    return numpy.asarray((ctypes.c_uint64 * count).from_address(tensor.untyped_storage().data_ptr()))


def reachable(args: Sequence[Any]) -> list[Any]:
    """Returns the storages whose addresses are among the integers in args, in their tensors, and so on."""
    live = _live_tensors()
    starts = numpy.array([tensor.untyped_storage().data_ptr() for tensor in live], numpy.uint64)
    ends = starts + numpy.array([_size(tensor) for tensor in live], numpy.uint64)
    values = list(_flatten(args))
    pending = [numpy.array([int(value) % 2**64 for value in values if isinstance(value, numbers.Integral)], numpy.uint64)]
    pending += [_words(tensor) for tensor in map(_tensor_in, values) if tensor is not None and tensor.is_cpu]
    found: set[int] = set()
    while live and pending:
        words = pending.pop()
        words = words[(words >= starts[0]) & (words <= ends.max())]
        below = numpy.searchsorted(starts, words, side="right") - 1
        fresh = set(below[words <= ends[below]].tolist()) - found
        found |= fresh
        pending += [_words(live[at]) for at in fresh]
    return [live[at].untyped_storage() for at in found]


def describe(address: int, args: dict[Any, Any]) -> str:
    """Relates a stray address to the nearest of a launch's tensors."""
    near = []
    for name, value in args.items():
        for tensor in map(_tensor_in, _flatten([value])):
            if tensor is not None and tensor.is_cpu:
                size = _size(tensor)
                offset = address - tensor.untyped_storage().data_ptr()
                distance = max(-offset, offset - size)
                if distance <= max(size, 2**16):
                    near.append((distance, f"at offset {offset} of the storage of {name}, which has {size} bytes"))
    return min(near)[1] if near else "near none of the kernel's tensors"
