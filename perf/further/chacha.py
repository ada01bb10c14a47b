"""The ChaCha20 block function: adds, rotates, and 64 bytes out for each work-item."""

import numpy as np
from run import Job, Run


def setup(job: Job) -> Run:
    blocks = job.pick(small=512, full=1 << 19)
    state = job.rng.integers(0, 1 << 32, 16, np.uint32)
    sample = np.arange(0, blocks, 37)
    start = np.repeat(state[:, None], len(sample), 1)
    start[12] = sample
    x = start.copy()
    for slant in (0, 1) * 10:
        for column in range(4):
            a, b, c, d = (4 * row + (column + slant * row) % 4 for row in range(4))
            for total, term, mixed, by in ((a, b, d, 16), (c, d, b, 12), (a, b, d, 8), (c, d, b, 7)):
                x[total] += x[term]
                x[mixed] ^= x[total]
                x[mixed] = x[mixed] << by | x[mixed] >> (32 - by)
    out = job.output((blocks, 16), np.uint32)
    job.expect(out, (x + start).T, at=sample)
    args = out, job.input(state)
    return lambda: job.launch("chacha", blocks, 256, *args)
