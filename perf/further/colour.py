"""Packed RGB to luma and chroma: three bytes in and four out."""

import numpy as np
from run import Job, Run


def setup(job: Job) -> Run:
    n = job.pick(small=5000, full=12_000_000)
    rgb = job.rng.integers(0, 256, (n, 3), np.uint8)
    r, g, b = rgb[::13].T.astype(np.int32)
    luma = (77 * r + 150 * g + 29 * b) >> 8
    out = job.output((n, 4), np.uint8)
    job.expect(out, np.stack([luma, b - luma + 128, r - luma + 128, 0 * r + 255], 1).clip(0, 255), at=np.s_[::13])
    args = out, job.input(rgb), n
    return lambda: job.launch("convert", n, 256, *args)
