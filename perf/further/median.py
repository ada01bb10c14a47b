"""A 3x3 median of bytes, by exchanges."""

import numpy as np
from run import Job, Run


def setup(job: Job) -> Run:
    size = job.pick(small=70, full=3000)
    image = job.rng.integers(0, 256, (size + 2, size + 2), np.uint8)
    windows = np.lib.stride_tricks.sliding_window_view(image, (3, 3))[::23]
    out = job.output((size, size), np.uint8)
    job.expect(out, np.median(windows, (2, 3)), at=np.s_[::23])
    args = out, job.input(image), size
    return lambda: job.launch("median", (size, size), (32, 8), *args)
