"""Lennard-Jones forces from lists of neighbours: gathers of records, and a cut-off."""

import numpy as np
from run import EPS, Job, Run


def setup(job: Job) -> Run:
    n, count = job.pick(small=(512, 8), full=(1 << 16, 96))
    atoms = job.rng.integers(0, 8, (n, 4)).astype(np.float32)  # on a grid, so that the cut-off is exact
    neighbours = (np.arange(n, dtype=np.int32) + job.rng.integers(1, 500, (count, n), np.int32)) % np.int32(n)
    d = atoms[::29] - atoms[neighbours[:, ::29]]
    square = (d[..., :3] ** 2).sum(2, keepdims=True) + 1
    terms = d * (square < 40) * square**-4 * (2 * square**-3 - 1)
    out = job.output((n, 4), np.float32)
    job.expect(out, terms.sum(0), tol=count * EPS * (abs(terms).sum(0) + 1), at=np.s_[::29])
    args = out, job.input(atoms), job.input(neighbours), count
    return lambda: job.launch("forces", n, 256, *args)
