"""Jacobi sweeps in double precision, with each work-item marching along z."""

import numpy as np
from run import Job, Run


def setup(job: Job) -> Run:
    n, sweeps = job.pick(small=(20, 2), full=(110, 12))
    want = job.rng.random((n, n, n))
    grids = job.inout(want), job.inout(want)
    for _ in range(sweeps):
        near = [np.roll(want, by, axis)[1:-1, 1:-1, 1:-1] for axis in range(3) for by in (-1, 1)]
        want[1:-1, 1:-1, 1:-1] = sum(near) / 6
    job.expect(grids[0], want, tol=1e-13)

    def run() -> None:
        for sweep in range(sweeps):
            job.launch("sweep", (n - 2, n - 2), (32, 8), grids[1 - sweep % 2], grids[sweep % 2], n)

    return run
