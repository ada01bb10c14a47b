"""The cosine transform of 8x8 blocks, through LDS, in groups of 64."""

import numpy as np
from run import EPS, Job, Run


def setup(job: Job) -> Run:
    size = job.pick(small=48, full=2400)
    image = job.uniform(-1, 1, (size, size))
    basis = np.cos(np.outer(np.arange(8), np.arange(8) + 0.5) * np.pi / 8).astype(np.float32)
    columns = (basis @ image.reshape(-1, 8, size)).reshape(-1, 8)
    out = job.output(image.shape, np.float32)
    job.expect(out, (columns @ basis.T).reshape(size, size), tol=512 * EPS)
    args = out, job.input(image), job.input(basis)
    return lambda: job.launch("dct", (size, size), (8, 8), *args)
