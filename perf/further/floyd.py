"""All shortest paths, with a launch for each vertex: stores under a condition on data."""

import numpy as np
from run import Job, Run


def setup(job: Job) -> Run:
    n = job.pick(small=32, full=512)
    want = job.rng.integers(1, 1000, (n, n), np.int32)
    lengths = job.inout(want)
    for via in range(n):
        np.minimum(want, want[:, via, None] + want[via], out=want)
    job.expect(lengths, want)

    def run() -> None:
        for via in range(n):
            job.launch("relax", (n, n), (16, 16), lengths, n, via)

    return run
