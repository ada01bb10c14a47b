"""A bias and an activation on half-precision values."""

import numpy as np
from run import Job, Run


def setup(job: Job) -> Run:
    rows, width = job.pick(small=(5, 700), full=(2000, 3000))
    values, bias = job.uniform(-3, 3, (rows, width)).astype(np.float16), job.uniform(-1, 1, width)
    x = values + bias
    out = job.output(values.shape, np.float16)
    job.expect(out, 0.5 * x * (1 + np.tanh(0.7978846 * (x + 0.044715 * x * x * x))), tol=2.0**-8)
    args = out, job.input(values), job.input(bias), width, values.size
    return lambda: job.launch("gelu", values.size, 256, *args)
