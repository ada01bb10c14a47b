"""Keys and values moved to given places, as in a pass of a radix sort: scatters."""

import numpy as np
from run import Job, Run


def setup(job: Job) -> Run:
    n = job.pick(small=5000, full=5_000_000)
    keys, values = job.rng.integers(0, 1 << 32, n, np.uint32), job.uniform(0, 1, n)
    order = np.argsort(keys.astype(np.uint8) & 15, kind="stable")
    places = np.empty(n, np.int32)
    places[order] = np.arange(n)
    keys_out, values_out = job.output(n, np.uint32), job.output(n, np.float32)
    job.expect(keys_out, keys[order])
    job.expect(values_out, values[order])
    args = keys_out, values_out, job.input(keys), job.input(values), job.input(places), n
    return lambda: job.launch("move", n, 256, *args)
