"""Exclusive prefix sums of blocks, by a sweep up and down a tree in LDS."""

import numpy as np
from run import Job, Run


def setup(job: Job) -> Run:
    blocks = job.pick(small=10, full=8000)
    values = job.rng.integers(0, 100, (blocks, 512), np.int32)
    out = job.output(values.shape, np.int32)
    job.expect(out, values.cumsum(1) - values)
    args = out, job.input(values)
    return lambda: job.launch("scan", 256 * blocks, 256, *args)
