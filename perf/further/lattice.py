"""A lattice Boltzmann step on a torus: nine streams in and nine out."""

import numpy as np
from run import EPS, Job, Run


def setup(job: Job) -> Run:
    size, repeats = job.pick(small=(64, 1), full=(768, 8))
    before = job.uniform(0.5, 1, (9, size, size))
    dy, dx = (np.indices((3, 3)).reshape(2, 9, 1, 1) - 1).astype(np.float32)
    f = np.stack([np.roll(before[k], (k // 3 - 1, k % 3 - 1), (0, 1)) for k in range(9)])
    density = f.sum(0)
    ux, uy = (dx * f).sum(0) / density, (dy * f).sum(0) / density
    along, weight = dx * ux + dy * uy, (4 - 3 * abs(dx)) * (4 - 3 * abs(dy)) / 36
    rest = weight * density * (1 + 3 * along + 4.5 * along**2 - 1.5 * (ux**2 + uy**2))
    out = job.output(before.shape, np.float32)
    job.expect(out, (f + rest) / 2, tol=64 * EPS)
    args = out, job.input(before), size

    def run() -> None:
        for _ in range(repeats):
            job.launch("step9", (size, size), (64, 4), *args)

    return run
