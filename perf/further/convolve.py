"""A 7x7 filter over an image with clamped edges."""

import numpy as np
from run import EPS, Job, Run


def setup(job: Job) -> Run:
    size = job.pick(small=70, full=1500)
    image, taps = job.uniform(0, 1, (size, size)), job.uniform(0, 1, (7, 7))
    padded = np.pad(image, 3, "edge")
    want = np.zeros_like(image)
    for (j, i), tap in np.ndenumerate(taps):
        want += tap * padded[j : j + size, i : i + size]
    out = job.output(image.shape, np.float32)
    job.expect(out, want, tol=100 * EPS * want)
    args = out, job.input(image), job.input(taps), size
    return lambda: job.launch("convolve", (size, size), (16, 16), *args)
