"""Sums by key, with one global atomic for each element. The keys come in runs."""

import numpy as np
from run import Job, Run


def setup(job: Job) -> Run:
    n = job.pick(small=5000, full=4_000_000)
    keys = (job.rng.random(n) < 1 / 40).cumsum().astype(np.int32)
    values = job.rng.integers(-100, 100, n, np.int32)
    want = np.bincount(keys, values).astype(np.int32)
    sums = job.inout(np.zeros_like(want))
    job.expect(sums, want)
    args = sums, job.input(keys), job.input(values), n
    return lambda: job.launch("add_up", n, 256, *args)
