"""Sums of rows picked from a table, four floats to a work-item."""

import numpy as np
from run import EPS, Job, Run


def setup(job: Job) -> Run:
    rows, bags, each = job.pick(small=(100, 64, 5), full=(20_000, 1 << 16, 20))
    table, picks = job.uniform(0, 1, (rows, 64)), job.rng.integers(0, rows, (bags, each), np.int32)
    out = job.output((bags, 64), np.float32)
    job.expect(out, table[picks[::19]].sum(1), tol=each * each * EPS, at=np.s_[::19])
    args = out, job.input(table), job.input(picks), each
    return lambda: job.launch("pool", 16 * bags, 256, *args)
