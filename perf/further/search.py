"""Binary searches of a sorted table: chains of dependent gathers."""

import numpy as np
from run import Job, Run


def setup(job: Job) -> Run:
    size, n = job.pick(small=(1000, 2000), full=(100_000, 1_500_000))
    table, keys = np.sort(job.rng.integers(0, 1 << 30, size, np.int32)), job.rng.integers(0, 1 << 30, n, np.int32)
    places = job.output(n, np.int32)
    job.expect(places, np.searchsorted(table, keys[::7]), at=np.s_[::7])
    args = places, job.input(table), job.input(keys), size, n
    return lambda: job.launch("search", n, 256, *args)
