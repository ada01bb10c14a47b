"""Edit distances from one word to many, with a row of the table in private memory."""

import numpy as np
from run import Job, Run


def setup(job: Job) -> Run:
    n, length = job.pick(small=(256, 12), full=(1 << 16, 40))
    words, query = job.rng.integers(0, 4, (n, length), np.uint8), job.rng.integers(0, 4, length, np.uint8)
    row = np.repeat(np.arange(length + 1)[:, None], len(words[::31]), 1)
    for letters in words[::31].T:
        above = row.copy()
        row[0] += 1
        for j in range(length):
            row[j + 1] = np.minimum(np.minimum(above[j + 1], row[j]) + 1, above[j] + (letters != query[j]))
    distances = job.output(n, np.int32)
    job.expect(distances, row[-1], at=np.s_[::31])
    args = distances, job.input(words), job.input(query), length
    return lambda: job.launch("edits", n, 256, *args)
