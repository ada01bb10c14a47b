"""An image turned by an angle, with bilinear interpolation: gathers that lie close together."""

import numpy as np
from run import EPS, Job, Run


def setup(job: Job) -> Run:
    size, c, s = job.pick(small=64, full=2560), 0.875, 0.5  # which keep the coordinates exact
    image = job.uniform(0, 1, (size, size))
    dy, dx = np.mgrid[:size:9, :size] - size / 2
    u, left = np.modf((size / 2 + c * dx - s * dy).clip(0, size - 2))
    v, top = np.modf((size / 2 + s * dx + c * dy).clip(0, size - 2))
    x, y = left.astype(int), top.astype(int)
    upper, lower = (image[row, x] * (1 - u) + image[row, x + 1] * u for row in (y, y + 1))
    out = job.output(image.shape, np.float32)
    job.expect(out, upper * (1 - v) + lower * v, tol=8 * EPS, at=np.s_[::9])
    args = out, job.input(image), size, c, s
    return lambda: job.launch("turn", (size, size), (16, 16), *args)
