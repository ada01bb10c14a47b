"""The nearest of 32 centres to each point, in 16 dimensions."""

import numpy as np
from run import Job, Run


def setup(job: Job) -> Run:
    n, count, dimensions = job.pick(small=1000, full=300_000), 32, 16
    # Small integers keep every distance exact.
    points = job.rng.integers(0, 50, (dimensions, n)).astype(np.float32)
    centres = job.rng.integers(0, 50, (count, dimensions)).astype(np.float32)
    nearest = job.output(n, np.int32)
    job.expect(nearest, ((centres**2).sum(1) - 2 * points.T @ centres.T).argmin(1))
    args = nearest, job.input(points), job.input(centres), n, count, dimensions
    return lambda: job.launch("assign", n, 256, *args)
