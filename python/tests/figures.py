"""Measures the figures of docs/python.md. Its arguments are any of `launch` and `tuning`."""

import sys
import timeit

import kernels
import torch
import triton

import wavejit.triton


@triton.jit
def empty():
    pass


def microseconds(call):
    return min(timeit.repeat(call, number=200, repeat=200)) / 200 * 1e6


def launch():
    wavejit.triton.use("mi300a", timing="off")
    compiled = empty[(1,)]()
    whole = microseconds(lambda: empty[(1,)]())
    compiled._run = lambda *args: None
    tritons = microseconds(lambda: empty[(1,)]())
    print(f"an empty launch takes {whole:.2f} us, which is {whole - tritons:.2f} us beyond Triton's own Python")


def tuning():
    size = 1024
    shapes = [(32, 32, 64, 2), (64, 32, 64, 4), (64, 64, 32, 4), (64, 64, 64, 4)]
    shapes += [(64, 64, 128, 8), (128, 64, 64, 4), (128, 128, 32, 4), (128, 128, 64, 8)]
    configs = [triton.Config({"BM": m, "BN": n, "BK": k}, num_warps=warps) for m, n, k, warps in shapes]
    tuned = triton.autotune(configs, key=[])(kernels.matmul)
    a, b, c = torch.randn(3, size, size).half()
    times = {}
    for timing in ("sampled", "detailed"):
        wavejit.triton.use("mi300x", timing=timing)
        tuned[lambda meta: (size // meta["BM"], size // meta["BN"])](a, b, c, size, size, size)
        times[timing] = [1000 * tuned.configs_timings[config][0] for config in configs]
        print(timing, *(f"{time:.2f}" for time in times[timing]), f"us, in {tuned.bench_time:.0f} s", flush=True)
    chosen = times["detailed"][times["sampled"].index(min(times["sampled"]))]
    print(f"the choice is {chosen / min(times['detailed']) - 1:.1%} slower than the best")


if __name__ == "__main__":
    for name in sys.argv[1:]:
        {"launch": launch, "tuning": tuning}[name]()
