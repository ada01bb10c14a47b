"""Darts at a circle, from a 64-bit linear congruential generator."""

import numpy as np
from run import Job, Run


def setup(job: Job) -> Run:
    n, throws = job.pick(small=(512, 20), full=(1 << 17, 500))
    seeds = job.rng.integers(0, 1 << 63, n, np.uint64)
    state = seeds[::61]
    want = np.zeros(len(state), np.int32)
    for _ in range(throws):
        state = state * np.uint64(6364136223846793005) + np.uint64(1)
        want += (state >> 49) ** 2 + (state >> 34 & 0x7FFF) ** 2 < 1 << 30
    hits = job.output(n, np.int32)
    job.expect(hits, want, at=np.s_[::61])
    args = hits, job.input(seeds), throws
    return lambda: job.launch("darts", n, 256, *args)
