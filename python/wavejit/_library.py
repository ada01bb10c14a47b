"""The C interface of libwavejit, as wavejit_api.h declares it."""

import ctypes
import functools
import json
import struct
import sys
from pathlib import Path
from typing import Any

from wavejit._errors import error_of

_NATIVE = Path(__file__).parent / "_native"
COMMAND = _NATIVE / "bin" / "wavejit"
LIBRARY = _NATIVE / "lib" / "wavejit" / "libwavejit.so"

RECORD, COOPERATIVE, STOP_ON_SIGINT = 1, 2, 4
HEADER = struct.Struct("=QQq3q3qqQ")

ARGUMENT_SIZE = 24
_SIGNED, _UNSIGNED, _REAL, _BYTES, _POINTER, _LOCAL, _BORROW = range(7)
_words = struct.Struct("=QQQ").pack

# Each of these returns a wavejit_argument.
signed = functools.partial(struct.Struct("=Qq8x").pack, _SIGNED)
unsigned = functools.partial(struct.Struct("=QQ8x").pack, _UNSIGNED)
real = functools.partial(struct.Struct("=Qd8x").pack, _REAL)
pointer = functools.partial(struct.Struct("=QQ8x").pack, _POINTER)
local = functools.partial(_words, _LOCAL, 0)
by_value = functools.partial(_words, _BYTES)
borrow = functools.partial(_words, _BORROW)

Reply = dict[str, Any]


@functools.cache
def load() -> ctypes.CDLL:
    """Returns the library, whose calls let other Python threads run."""
    library = ctypes.CDLL(str(LIBRARY))
    library.wavejit_free.restype = None
    return library


def read(text: ctypes.c_char_p) -> Reply:
    """Frees a reply, and passes on what it has for the standard streams."""
    reply: Reply = json.loads(text.value or b"{}")
    load().wavejit_free(text)
    for name, stream in (("stdout", sys.stdout), ("stderr", sys.stderr)):
        if name in reply:
            print(reply[name], end="", file=stream, flush=True)
    return reply


def call(function: str, *args: int | bytes) -> Reply:
    """Calls wavejit_FUNCTION, and raises its failure."""
    text = ctypes.c_char_p()
    converted = [ctypes.c_uint64(arg) if isinstance(arg, int) else arg for arg in args]
    status = getattr(load(), "wavejit_" + function)(*converted, ctypes.byref(text))
    reply = read(text)
    if status:
        raise error_of(reply)
    return reply


def release(handle: int) -> None:
    """Releases a handle, unless it went with its GPU or belongs to the parent of a fork."""
    load().wavejit_release(ctypes.c_uint64(handle), None)
