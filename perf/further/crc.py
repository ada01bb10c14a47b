"""CRC-32 of many packets, from a table in constant memory."""

import zlib

import numpy as np
from run import Job, Run


def setup(job: Job) -> Run:
    n, words = job.pick(small=(256, 10), full=(1 << 16, 90))
    packets = job.rng.integers(0, 1 << 32, (n, words), np.uint32)
    table = np.array([zlib.crc32(bytes([byte]), 0xFFFFFFFF) ^ 0xFFFFFFFF for byte in range(256)], np.uint32)
    sums = job.output(n, np.uint32)
    job.expect(sums, np.array([zlib.crc32(packet.tobytes()) for packet in packets]))
    args = sums, job.input(packets), job.input(table), words
    return lambda: job.launch("crc", n, 256, *args)
