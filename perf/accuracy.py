#!/usr/bin/python3
"""Measure the timing models, and print Markdown tables. See docs/accuracy.md.

Detailed runs are slow, so their records are kept in --out and reused. Delete them after a change
to the detailed model, a GPU description or the compiler.
"""

from __future__ import annotations

import argparse
import csv
import hashlib
import json
import random
import re
import subprocess
import sys
import tomllib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any

import programs

Record = dict[str, Any]
GB = 1e9


def run(command: Iterable[object]) -> str:
    """Returns standard output. A failure ends the script."""
    words = [str(word) for word in command]
    ran = subprocess.run(words, capture_output=True, text=True, errors="replace", check=False)
    if ran.returncode != 0:
        sys.exit(f"{' '.join(words)} failed with status {ran.returncode}:\n{ran.stdout}{ran.stderr}")
    return ran.stdout


def print_table(title: str, rows: list[list[str]]) -> None:
    rule = ["---"] + ["---:"] * (len(rows[0]) - 1)
    print(f"{title}\n", *(f"| {' | '.join(row)} |" for row in [rows[0], rule, *rows[1:]]), "", sep="\n", flush=True)


@dataclass
class Suite:
    """A folder with a run.py, which runs each workload twice and checks its results."""

    args: argparse.Namespace
    gpu: str

    def command(self, wavejit: list[object], name: str, repeat: int) -> list[object]:
        suite = [sys.executable, "-B", self.args.suite / "run.py", "--platform", "wavejit", "--scale", self.args.scale]
        return [*wavejit, "--", *suite, "--repeat", repeat, name]

    def record(self, name: str, timing: str, *flags: str, repeat: int = 1) -> Record:
        path = self.args.out / self.gpu / " ".join([timing, *flags]) / f"{name}.json"
        if timing != "detailed" or not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            unfinished = path.with_suffix(".part")
            wavejit = [self.args.wavejit, "exec", "--gpu", self.gpu, "--timing", timing, *flags, "--json", unfinished]
            run(self.command(wavejit, name, repeat))
            unfinished.replace(path)
            print(path, file=sys.stderr)
        record: Record = json.loads(path.read_text())
        return record


LIBRARY_WORK = ["s-NN-1024-1024-1024", "d-TN-1024-768-1024", "f16-NT-1536-1024-2048", "bf16-NN-2048-2048-512", "i8-TN-1280-1280-1280",
                "llama-p32-n0", "llama-p0-n2"]


class Libraries(Suite):
    """rocBLAS and llama.cpp, in the tree of Debian sid. A name gives the arguments of gemm.cpp, or llama-bench's -p and -n."""

    def command(self, wavejit: list[object], name: str, repeat: int) -> list[object]:
        start = [Path(__file__).parent.parent / ".ci" / "in-sid", *wavejit, "--"]
        if tokens := re.fullmatch(r"llama-p(\d+)-n(\d+)", name):
            return [*start, "llama-bench", "-m", self.args.model, "-r", repeat, "--no-warmup", "-p", tokens[1], "-n", tokens[2]]
        return [*start, self.args.gemm, *name.split("-"), 1 + repeat]


def total(record: Record, field: str) -> float:
    return float(sum(dispatch.get(field, 0) for dispatch in record["dispatches"]))


def references(suite: Suite) -> None:
    """The speed of the detailed model."""
    speeds = {}
    for name in suite.args.names:
        record = suite.record(name, "detailed")
        speeds[name] = total(record, "instructions") / total(record, "host_seconds") / 1e6
    speeds["geometric mean"] = geometric_mean(speeds.values())
    print_table(suite.gpu, [["Workload", "Million instructions a second"], *([n, f"{s:.1f}"] for n, s in speeds.items())])


def sampling(suite: Suite) -> None:
    """Sampled against detailed cycles."""
    rows, errors, widths, held = [["Workload", "Error", "Interval", "Holds", "In detail"]], [], [], 0
    for name in suite.args.names:
        exact, sampled = total(suite.record(name, "detailed"), "cycles"), suite.record(name, "sampled")
        cycles, low, high = (total(sampled, field) for field in ("cycles", "cycles_low", "cycles_high"))
        errors.append(abs(cycles / exact - 1))
        widths.append((high - low) / 2 / cycles)
        held += (holds := low <= exact <= high)
        share = total(sampled, "detailed_instructions") / total(sampled, "instructions")
        rows.append([name, f"{cycles / exact - 1:+.1%}", f"±{widths[-1]:.1%}", "yes" if holds else "no", f"{share:.2%}"])
    rows.append(["mean", f"{fmean(errors):.1%}", f"±{fmean(widths):.1%}", f"{held} of {len(errors)}", ""])
    print_table(suite.gpu, [*rows, ["worst", f"{max(errors):.1%}", f"±{max(widths):.1%}", "", ""]])


def generated(args: argparse.Namespace) -> None:
    """Sampled against detailed cycles, on programs made from seeds. The GPUs take turns."""
    first = random.randrange(10**6, 10**9) if args.seed is None else args.seed
    rows = [["Seed", "GPU", "Kernels", "Error", "Interval", "Holds", "In detail"]]
    results: list[tuple[float, float, bool, float]] = []
    for seed in range(first, first + args.count):
        gpu = args.gpu[seed % len(args.gpu)]
        path, families = programs.write(seed, args.out / "generated", args.instructions)
        digest = hashlib.sha256(path.read_bytes() + path.with_suffix(".cl").read_bytes()).hexdigest()[:12]
        kept, latest = path.with_suffix(f".{gpu}.{digest}.json"), path.with_suffix(".json")
        wavejit = [args.wavejit, "run", path, "--gpu", gpu, "--json", latest]
        if not kept.exists():
            run([*wavejit, "--timing", "detailed"])
            latest.replace(kept)
        run([*wavejit, *args.flags.split()])
        exact, sampled = total(json.loads(kept.read_text()), "cycles"), json.loads(latest.read_text())
        cycles, low, high = (total(sampled, field) for field in ("cycles", "cycles_low", "cycles_high"))
        error, width, holds = cycles / exact - 1, (high - low) / 2 / cycles, low <= exact <= high
        share = total(sampled, "detailed_instructions") / total(sampled, "instructions")
        results.append((abs(error), width, holds, share))
        rows.append([str(seed), gpu, ", ".join(families), f"{error:+.1%}", f"±{width:.1%}", "yes" if holds else "no", f"{share:.0%}"])
        print(*rows[-1], file=sys.stderr)
    print_table(f"Seeds {first} to {first + args.count - 1}", rows)

    summary = [["Programs", "Count", "Mean error", "Worst", "Mean interval", "Holds"]]
    for name, part in {"all": results, "under half in detail": [result for result in results if result[3] < 0.5]}.items():
        if part:
            errors, widths, held, _ = zip(*part, strict=True)
            figures = [f"{fmean(errors):.1%}", f"{max(errors):.1%}", f"±{fmean(widths):.1%}", f"{fmean(held):.0%}"]
            summary.append([name, str(len(part)), *figures])
    print_table("In all", summary)


def overhead(suite: Suite) -> None:
    """Host time inside dispatches, sampled over fast-forward: the best of each, from three turns."""
    rows, ratios = [["Workload", "Million instructions", "Off, s", "Sampled, s", "Ratio"]], []
    for name in suite.args.names:
        turns = [[suite.record(name, timing, repeat=suite.args.repeat)["total"] for timing in ("off", "sampled")] for _ in range(3)]
        off, sampled = (min(side, key=lambda cost: cost["host_seconds"]) for side in zip(*turns, strict=True))
        ratios.append(sampled["host_seconds"] / off["host_seconds"])
        seconds = [f"{cost['host_seconds']:.3f}" for cost in (off, sampled)]
        rows.append([name, f"{off['instructions'] / 1e6:.0f}", *seconds, f"{ratios[-1]:.2f}"])
    print_table(suite.gpu, [*rows, ["geometric mean", "", "", "", f"{geometric_mean(ratios):.2f}"]])


def halved(value: int | float | str) -> str:
    """Halves a number, or a size such as 4MiB."""
    if isinstance(value, str):
        return f"{int(value[:-3]) / 2:g}{value[-3:]}"
    return str(value // 2)


def scaling(suite: Suite) -> None:
    """The factor by which halving a resource moves sampled and detailed cycles."""
    gpu = tomllib.loads(run([suite.args.wavejit, "gpus", suite.gpu]))
    values = {"l2.size": gpu["l2"]["size"], "compute_units": gpu["compute_units"], "dram.bandwidth_gb_s": gpu["dram"]["bandwidth_gb_s"]}
    rows = [["Workload", "Change", "Detailed", "Sampled", "Difference"]]
    for name in suite.args.names:
        base = {timing: total(suite.record(name, timing), "cycles") for timing in ("detailed", "sampled")}
        for key, value in values.items():
            change = f"{key}={halved(value)}"
            exact, sampled = (total(suite.record(name, timing, "--set", change), "cycles") / base[timing] for timing in base)
            rows.append([name, f"`{change}`", f"{exact:.3f}", f"{sampled:.3f}", f"{sampled / exact - 1:+.1%}"])
    print_table(suite.gpu, rows)


def regions(suite: Suite) -> None:
    """The longest dispatch of the second half of a run, as a region after fast-forward."""
    rows = [["Workload", "Dispatch", "Error"]]
    for name in suite.args.names:
        dispatches = suite.record(name, "detailed")["dispatches"]
        exact = max(dispatches[len(dispatches) // 2 :], key=lambda dispatch: dispatch["cycles"])
        region = suite.record(name, "off", "--roi", f"dispatch={exact['index']}")
        rows.append([name, str(exact["index"]), f"{total(region, 'cycles') / exact['cycles'] - 1:+.1%}"])
    print_table(suite.gpu, rows)


@dataclass(frozen=True)
class Launch:
    """How a program of MGPUSim's gives one row."""

    program: str
    flags: tuple[str | int, ...]
    memory: float  # bytes, of the host and the GPU together


def launch_for(kernel: str, size: str) -> Launch:
    n, *rest = (int(number) for number in re.findall(r"\d+", size))
    if kernel == "fir":
        return Launch(kernel, ("--length", n, "--taps", rest[0]), 16 * n)
    if kernel == "nbody":
        return Launch(kernel, ("--bodies", n), 112 * n)
    if kernel == "spmv_csr_scalar":
        return Launch("spmv", ("--rows", n, "--nnz", rest[1] // n), 16 * rest[1])
    if kernel == "kmeans":
        return Launch(kernel, ("--points", n, "--features", rest[0]), 12 * n * rest[0])
    if kernel == "simpleconvolution":
        return Launch(kernel, ("--size", n, "--mask", rest[1]), 16 * n * n)
    program = "fft" if kernel == "fft1D_512" else kernel.partition("_")[0]
    memory = {
        "vectoradd": 20 * n, "bitonicsort": 12 * n, "memcopy": 4 * n * 2**20, "atax": 8 * n * n,
        "matrixtranspose": 12 * n * n, "stencil2d": 12 * n * n, "matrixmultiplication": 20 * n * n,
        "fastwalshtransform": 12 * n, "fft": 16 * n,
    }
    if program not in memory:
        sys.exit(f"the flags of {kernel} are not known")
    return Launch(program, ("--size", n), memory[program])


# No parameter is fitted to these programs.
HELD_OUT = ("bitonicsort", "fft", "fir", "spmv", "stencil2d")


def hardware(args: argparse.Namespace) -> None:
    """The times that programs print under wavejit, against those that they printed on a GPU."""
    with args.times.open(encoding="utf-8-sig", newline="") as file:
        rows = [row for row in csv.DictReader(file) if re.search(args.rows, f"{row['kernel_name']},{row['problem_size']}")]
    printed: dict[Launch, dict[str, str]] = {}
    tables: dict[str, list[list[str]]] = {"simulated": [], "hardware": []}
    errors: dict[str, list[float]] = {"fitted": [], "held out": []}
    for row in rows:
        kernel, size = row["kernel_name"], row["problem_size"]
        launch = launch_for(kernel, size)
        if launch.memory > args.memory * GB:
            print(f"{kernel} {size} is left out: it needs {launch.memory / GB:.0f} GB", file=sys.stderr)
            continue
        if launch not in printed:
            wavejit = [args.wavejit, "exec", "--gpu", args.gpu[0], *args.flags.split()]
            lines = run([*wavejit, "--", args.programs / launch.program, *launch.flags, "--iterations", 1]).splitlines()
            printed[launch] = {line["kernel_name"]: line["avg_ms"] for line in csv.DictReader(lines)}
        measured = row["min_ms" if launch.program == "memcopy" else "avg_ms"]  # its averages hold outliers
        tables["simulated"].append([kernel, size, printed[launch][kernel]])
        tables["hardware"].append([kernel, size, measured])
        errors["held out" if launch.program in HELD_OUT else "fitted"].append(abs(float(printed[launch][kernel]) / float(measured) - 1))
        print(f"{kernel} {size}: {printed[launch][kernel]} ms against {measured}", file=sys.stderr)
    args.out.mkdir(parents=True, exist_ok=True)
    for side, table in tables.items():
        with (args.out / f"{side}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([["kernel_name", "problem_size", "avg_ms"], *table])
    print(run([args.wavejit, "correlate", *(args.out / f"{side}.csv" for side in tables), "--svg", args.out / "hardware.svg"]))
    parts = [[name, str(len(part)), f"{fmean(part):.1%}", f"{max(part):.1%}"] for name, part in errors.items() if part]
    print_table("In all", [["Programs", "Rows", "Mean error", "Worst"], *parts])


STUDIES: dict[str, Callable[[Suite], None]] = {study.__name__: study for study in (references, sampling, overhead, scaling, regions)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("study", choices=[*STUDIES, "generated", "hardware"])
    add("names", nargs="*", metavar="NAME", help="workloads of the suite (default all)")
    add("--wavejit", type=Path, default=Path("build/bin/wavejit"), metavar="FILE")
    add("--out", type=Path, default=Path("build/accuracy"), metavar="DIR", help="where records are kept")
    add("--gpu", type=str.split, default=["mi300a"], metavar="'NAME...'")
    add("--suite", type=Path, default=Path(__file__).parent / "suite", metavar="DIR", help="the workloads (default perf/suite)")
    add("--libraries", action="store_true", help="take rocBLAS's GEMMs and llama.cpp in place of the suite")
    add("--gemm", type=Path, default=Path("build/bench/gemm-rocblas"), metavar="FILE", help="libraries: the built gemm.cpp")
    add("--model", type=Path, metavar="GGUF", help="libraries: the model for llama.cpp")
    add("--scale", choices=("small", "full"), default="full")
    add("--repeat", type=int, default=1, metavar="N", help="overhead: runs after the warm-up (default 1)")
    add("--seed", type=int, metavar="N", help="generated: the first seed (default a fresh one)")
    add("--count", type=int, default=200, metavar="N", help="generated: how many programs (default 200)")
    add("--instructions", type=float, default=1e6, metavar="N", help="generated: about those of a dispatch (default 1e6)")
    add("--programs", type=Path, metavar="DIR", help="hardware: the built programs")
    add("--times", type=Path, metavar="CSV", help="hardware: what they printed on a GPU")
    add("--rows", default="", metavar="REGEX", help="hardware: only the rows whose KERNEL,SIZE matches")
    add("--memory", type=float, default=6, metavar="GB", help="hardware: leave out rows that need more (default 6)")
    add("--flags", default="", help="generated, hardware: more flags for the sampled runs, given as --flags='...'")
    args = parser.parse_intermixed_args()

    if args.study == "generated":
        generated(args)
        return
    if args.study == "hardware":
        if not (args.programs and args.programs.is_dir() and args.times and args.times.is_file()):
            parser.error("hardware needs a folder for --programs and a file for --times")
        args.programs = args.programs.resolve()
        hardware(args)
        return
    if args.libraries:
        args.names = args.names or LIBRARY_WORK
        if not args.model and any(name.startswith("llama") for name in args.names):
            parser.error("llama.cpp needs a --model")
        for gpu in args.gpu:
            STUDIES[args.study](Libraries(args, gpu))
        return
    if not (args.suite / "run.py").is_file():
        parser.error(f"{args.study} needs a --suite with a run.py")
    args.names, args.out = args.names or sorted(path.stem for path in args.suite.glob("*.cl")), args.out / args.scale
    for gpu in args.gpu:
        STUDIES[args.study](Suite(args, gpu))


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
