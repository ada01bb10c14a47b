"""Runs Triton's kernels on an emulated GPU, with PyTorch's CPU tensors as its memory."""

import os
from typing import Any

from wavejit._errors import InvalidError
from wavejit._gpu import GPU, Settings, Timing

__all__ = ["use"]

# The driver relies on interfaces that Triton changes between minor versions.
_OLDEST, _NEWEST = (3, 6), (3, 9)


def use(
    gpu: str | os.PathLike[str] | None = None,
    *,
    timing: Timing = "sampled",
    check: bool = False,
    set: Settings = (),
    **options: Any,
) -> GPU:
    """Opens a GPU as `wavejit.GPU` does, and makes it Triton's device for the rest of the process.

    A later call closes that GPU, and has autotuned kernels tuned again.
    """
    import triton

    if not _OLDEST <= tuple(int(part) for part in triton.__version__.split(".")[:2]) <= _NEWEST:
        supported = "{}.{} to {}.{}".format(*_OLDEST, *_NEWEST)
        raise InvalidError(f"wavejit works with Triton {supported}, and this is Triton {triton.__version__}")
    if triton.knobs.runtime.interpret:
        raise InvalidError("TRITON_INTERPRET is set, so Triton would run kernels in its own interpreter")

    from wavejit.triton import _driver

    opened = GPU(gpu, timing=timing, check=check, set=set, **options)
    _driver.activate(opened)
    return opened
