"""One step of PageRank, with a work-item to a vertex: loops of uneven length."""

import numpy as np
from run import EPS, Job, Run


def setup(job: Job) -> Run:
    n = job.pick(small=1000, full=500_000)
    starts = np.append(0, job.rng.geometric(1 / 12, n).cumsum()).astype(np.int32)
    sources, shares = job.rng.integers(0, n, starts[-1], np.int32), job.uniform(0, 1, n)
    ranks, want = job.output(n, np.float32), 0.15 + 0.85 * np.add.reduceat(shares[sources], starts[:-1])
    job.expect(ranks, want, tol=64 * EPS * want)
    args = ranks, job.input(shares), job.input(starts), job.input(sources), n
    return lambda: job.launch("pull", n, 256, *args)
