"""Runs AMD GPU kernels on the CPU, and says how long a real GPU would take.

`GPU` runs code objects and source on NumPy arrays. `wavejit.triton.use` runs Triton's kernels.
"""

from wavejit._errors import CheckError, ClosedError, Error, FaultError, InvalidError, NotFoundError, OutOfMemoryError
from wavejit._gpu import GPU, Kernel, Local, Module
from wavejit._records import Dispatch, Result, collect

__all__ = [
    "GPU",
    "CheckError",
    "ClosedError",
    "Dispatch",
    "Error",
    "FaultError",
    "InvalidError",
    "Kernel",
    "Local",
    "Module",
    "NotFoundError",
    "OutOfMemoryError",
    "Result",
    "collect",
]
