"""The lengths of Collatz sequences: a divergent loop on 64-bit integers."""

import numpy as np
from run import Job, Run


def setup(job: Job) -> Run:
    n = job.pick(small=512, full=1 << 19)
    x = np.arange(1, n + 1, 53)
    want = np.zeros_like(x)
    while (going := x != 1).any():
        want += going
        x = np.where(going, np.where(x & 1, 3 * x + 1, x // 2), 1)
    lengths = job.output(n, np.int32)
    job.expect(lengths, want, at=np.s_[::53])
    return lambda: job.launch("collatz", n, 256, lengths)
