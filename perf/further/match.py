"""Finds a pattern in text: a loop that most lanes leave at once."""

import numpy as np
from run import Job, Run


def setup(job: Job) -> Run:
    n, length = job.pick(small=5000, full=16_000_000), 6
    text = job.rng.integers(0, 4, n + length, np.uint8)
    pattern = text[100 : 100 + length]
    found = job.output(n, np.uint8)
    job.expect(found, np.all([text[k : k + n] == pattern[k] for k in range(length)], 0))
    args = found, job.input(text), job.input(pattern), length, n
    return lambda: job.launch("match", n, 256, *args)
