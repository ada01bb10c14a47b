"""Time AMD's libraries, llama.cpp and Triton on wavejit and their native peers, and print a Markdown table.

`make bench-libraries` builds what this needs. See docs/performance.md.
"""

from __future__ import annotations

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

HERE = Path(__file__).resolve().parent
IN_SID = str(HERE.parents[1] / ".ci/in-sid")

GEMMS = {"mi210": ("s", "d", "f16", "bf16", "i8"), "rx7900xtx": ("s", "f16")}
TRITON_GPUS = {"gfx942": "mi300x", "gfx950": "mi355x", "gfx1201": "rx9070xt"}

# These would keep OpenBLAS from choosing the host's best kernels.
UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")

NUMPY_MATMUL = """
import sys, timeit, numpy as np
size, calls = map(int, sys.argv[1:])
a, b = np.random.default_rng(1).random((2, size, size), np.float32)
print(min(timeit.repeat(lambda: a @ b, number=1, repeat=calls)))
"""


@dataclass
class Row:
    """One piece of work, and its best times in seconds."""

    work: str
    ours: float
    peer: float
    first_call: float | None = None


class Bench:
    """Runs commands with the threads and the flags that were asked for."""

    def __init__(self, args: argparse.Namespace, folder: Path) -> None:
        self.args, self.folder = args, folder
        self.calls = str(1 + args.repeat)  # the first warms up
        self.environment = {name: value for name, value in os.environ.items() if name not in UNSET}
        self.environment["OPENBLAS_NUM_THREADS"] = str(args.threads)

    def output(self, *command: object) -> str:
        words = [str(word) for word in command]
        ran = subprocess.run(words, env=self.environment, capture_output=True, text=True, errors="replace", check=False)
        if ran.returncode != 0:
            sys.exit(f"{shlex.join(words)} failed with status {ran.returncode}:\n{ran.stdout}{ran.stderr}")
        return ran.stdout

    def wavejit(self, command: str, gpu: str) -> list[object]:
        options = ["--gpu", gpu, "--timing", "off", "--threads", self.args.threads, *shlex.split(self.args.flags)]
        return [self.args.build / "bin/wavejit", command, *options]

    def rocblas(self) -> Iterator[Row]:
        problem = [self.args.layout, *[self.args.size] * 3, self.calls]
        for gpu, types in GEMMS.items():
            for element in types:
                peer = self.output(IN_SID, self.args.build / "bench/gemm-openblas", element, *problem)
                ours = self.output(IN_SID, *self.wavejit("exec", gpu), "--", self.args.build / "bench/gemm-rocblas", element, *problem)
                first, *warm = map(float, ours.split())
                yield Row(f"{element} on {gpu}", min(warm), min(map(float, peer.split())), first)

    def llama(self) -> Iterator[Row]:
        bench = ["llama-bench", "-m", self.args.model, "-t", self.args.threads, "-r", self.args.repeat, "-o", "json"]
        for work, tokens in (("a prompt of 128 tokens", ["-p", 128, "-n", 0]), ("generating 16 tokens", ["-p", 0, "-n", 16])):
            peer = self.output(IN_SID, *bench, *tokens, "--device", "none")
            ours = self.output(IN_SID, *self.wavejit("exec", "mi210"), "--", *bench, *tokens, "-ngl", 99)
            yield Row(f"{work} on mi210", *(min(json.loads(text)[0]["samples_ns"]) / 1e9 for text in (ours, peer)))

    def triton(self) -> Iterator[Row]:
        record = self.folder / "record.json"
        for target, gpu in TRITON_GPUS.items():
            for element in ("fp16", "bf16", "fp8"):
                self.output(sys.executable, HERE / "matmul.py", target, element, self.args.size, self.folder, "--repeat", self.calls)
                peer = self.output(sys.executable, "-c", NUMPY_MATMUL, self.args.size, self.calls)
                self.output(*self.wavejit("run", gpu), "--json", record, self.folder / "launch.toml")
                first, *warm = (dispatch["host_seconds"] for dispatch in json.loads(record.read_text())["dispatches"])
                yield Row(f"{element} on {target}", min(warm), float(peer), first)


# The title of each suite, its peer, and how to run it.
SUITES: dict[str, tuple[str, str, Callable[[Bench], Iterator[Row]]]] = {
    "rocblas": ("rocBLAS", "OpenBLAS", Bench.rocblas),
    "llama": ("llama.cpp", "its CPU back end", Bench.llama),
    "triton": ("Triton", "NumPy in fp32", Bench.triton),
}


def print_suite(bench: Bench, name: str) -> None:
    title, peer, run = SUITES[name]
    ratios = []
    for row in run(bench):
        ratios.append(row.ours / row.peer)
        extra = "" if row.first_call is None else f"{(row.first_call - row.ours) / row.peer:.1f}"
        print(f"| {title}, {row.work} | {peer} | {1e3 * row.ours:.0f} | {1e3 * row.peer:.0f} | {ratios[-1]:.2f} | {extra} |", flush=True)
    print(f"| **{title}, geometric mean** | | | | **{geometric_mean(ratios):.2f}** | |", flush=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, required=True, metavar="DIR", help="where make put wavejit and the GEMM drivers")
    add("--model", type=Path, required=True, metavar="FILE", help="for llama.cpp")
    add("--flags", default="", help="more flags for wavejit, given as --flags='...'")
    add("--threads", type=int, default=2, metavar="N", help="everything is held to N cores (default 2)")
    add("--size", type=int, default=2048, metavar="N", help="of the square matrices (default 2048)")
    add("--layout", choices=("NN", "NT", "TN", "TT"), default="NN", help="which of rocBLAS's factors are transposed")
    add("--repeat", type=int, default=5, metavar="N", help="timed runs, of which the best counts (default 5)")
    add("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)} (default all)")
    args = parser.parse_args()
    if unknown := [name for name in args.suites if name not in SUITES]:
        parser.error(f"no suite {unknown[0]}: choose from {', '.join(SUITES)}")
    if not 1 <= args.threads <= (cores := len(os.sched_getaffinity(0))):
        parser.error(f"--threads must be from 1 to {cores}, the number of cores here")
    if args.repeat < 1 or args.size < 1:
        parser.error("--repeat and --size must be at least 1")
    return args


def main() -> None:
    args = parse_arguments()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: args.threads])
    print(f"Size {args.size}, best of {args.repeat}, on {args.threads} of the host's cores.\n")
    print("| Work | Peer | wavejit, ms | Peer, ms | wavejit / peer | The first call's extra time, in the peer's calls |")
    print("| --- | --- | ---: | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder:
        for name in dict.fromkeys(args.suites or SUITES):
            print_suite(Bench(args, Path(folder)), name)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
