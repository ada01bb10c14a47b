"""A radix-2 Stockham transform, with a launch for each stage."""

import numpy as np
from run import EPS, Job, Run


def setup(job: Job) -> Run:
    stages = job.pick(small=10, full=20)
    n = 1 << stages
    signal = job.uniform(-1, 1, 2 * n).view(np.complex64)
    buffers = job.inout(signal), job.output(n, np.complex64)
    job.expect(buffers[0], np.fft.fft(signal), tol=16 * stages * EPS * n**0.5)

    def run() -> None:
        for stage in range(stages):
            job.launch("stage", n // 2, 256, buffers[1 - stage % 2], buffers[stage % 2], 1 << stage)

    return run
