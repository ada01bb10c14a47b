"""Counts distinct keys in a table with linear probing: compare-and-swap at random places."""

import numpy as np
from run import Job, Run


def setup(job: Job) -> Run:
    bits = job.pick(small=12, full=20)
    keys = job.rng.choice(job.rng.integers(0, 1 << 30, 1 << (bits - 1), np.int32), 1 << bits)
    distinct = job.inout(np.zeros(1, np.int32))
    job.expect(distinct, np.array([len(np.unique(keys))]))
    args = job.output(1 << bits, np.int32), distinct, job.input(keys), bits, len(keys)
    return lambda: job.launch("insert", len(keys), 256, *args)
