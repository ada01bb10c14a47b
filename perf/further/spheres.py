"""The depth of the nearest sphere behind each pixel: short divergent branches."""

import numpy as np
from run import EPS, Job, Run


def setup(job: Job) -> Run:
    size, count = job.pick(small=(64, 10), full=(1280, 100))
    spheres = job.rng.integers(1, [size, size, size, size // 6], (count, 4)).astype(np.float32)
    spheres[:, 2] += size  # every one is in front of the eye
    y, x = np.mgrid[:size:17, :size]
    want = np.full(x.shape, 1e4)
    for sx, sy, sz, radius in spheres:
        room = radius**2 - (sx - x) ** 2 - (sy - y) ** 2
        want = np.where(room > 0, np.minimum(want, sz - np.sqrt(abs(room))), want)
    depths = job.output((size, size), np.float32)
    job.expect(depths, want, tol=8 * EPS * size, at=np.s_[::17])
    args = depths, job.input(spheres), count
    return lambda: job.launch("cast", (size, size), (16, 16), *args)
