"""Softmax of each row, with a group to a row."""

import numpy as np
from run import EPS, Job, Run


def setup(job: Job) -> Run:
    rows, width = job.pick(small=(8, 700), full=(3000, 2000))
    logits = job.uniform(-4, 4, (rows, width))
    want = np.exp(logits)
    want /= want.sum(1, keepdims=True)
    out = job.output(logits.shape, np.float32)
    job.expect(out, want, tol=64 * EPS * want)
    args = out, job.input(logits), width
    return lambda: job.launch("softmax", 256 * rows, 256, *args)
