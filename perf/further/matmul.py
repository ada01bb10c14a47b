"""A matrix product with one work-item for each element, and no tiles."""

import numpy as np
from run import EPS, Job, Run


def setup(job: Job) -> Run:
    n = job.pick(small=50, full=600)
    a, b = job.uniform(0, 1, (n, n)), job.uniform(0, 1, (n, n))
    c, want = job.output((n, n), np.float32), a @ b
    job.expect(c, want, tol=n * EPS * want)
    args = c, job.input(a), job.input(b), n
    return lambda: job.launch("matmul", (n, n), (32, 8), *args)
