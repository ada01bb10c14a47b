"""Options priced on a binomial tree in LDS: two barriers to a step, and ever fewer lanes."""

import numpy as np
from run import EPS, Job, Run


def setup(job: Job) -> Run:
    n = job.pick(small=3, full=1500)
    spots = job.uniform(0.8, 1.5, n)
    values = np.maximum(spots[:, None] * np.exp(0.01 * (2 * np.arange(256) - 255)) - 1, 0)
    for _ in range(255):
        values = 0.5 * values[:, :-1] + 0.499 * values[:, 1:]
    prices = job.output(n, np.float32)
    job.expect(prices, values[:, 0], tol=512 * EPS)
    args = prices, job.input(spots)
    return lambda: job.launch("price", 256 * n, 256, *args)
