"""A matrix of 4-bit weights times a vector, with 32 work-items to a row."""

import numpy as np
from run import EPS, Job, Run


def setup(job: Job) -> Run:
    rows, words = job.pick(small=(16, 64), full=(16384, 512))
    weights = job.rng.integers(0, 1 << 32, (rows, words), np.uint32)
    scales, x = job.uniform(0, 1, (rows, words // 4)), job.uniform(-1, 1, 8 * words)
    nibbles = (weights[::41, :, None] >> 4 * np.arange(8) & 15).reshape(-1, 8 * words)
    matrix = (nibbles - 8.0) * scales[::41].repeat(32, 1)
    y = job.output(rows, np.float32)
    job.expect(y, matrix @ x, tol=64 * EPS * (abs(matrix) @ abs(x)), at=np.s_[::41])
    args = y, job.input(weights), job.input(scales), job.input(x), words
    return lambda: job.launch("gemv", 32 * rows, 256, *args)
