#!/usr/bin/python3
"""Time a suite of OpenCL workloads on wavejit and on native CPU runtimes, and print a Markdown table.

The suite is a folder with a run.py, and NAME.cl for each workload. See docs/performance.md.
"""

from __future__ import annotations

import argparse
import json
import math
import os
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean

PEERS = ("pocl", "intel")


@dataclass
class Platform:
    """A way to run the suite, and what it gave."""

    title: str
    selector: str  # for run.py's --platform
    environment: dict[str, str] = field(default_factory=dict)
    wavejit: list[str] = field(default_factory=list)  # `wavejit exec` and its flags, or nothing
    seconds: dict[str, float] = field(default_factory=dict)  # of the workloads that passed
    jit_share: dict[str, float] = field(default_factory=dict)


def choose_platforms(args: argparse.Namespace) -> list[Platform]:
    command = [str(args.wavejit), "exec", "--gpu", "mi300a", "--timing", "off", "--threads", str(args.threads)]
    platforms = [
        Platform(f"wavejit {flags}".strip(), "wavejit", wavejit=command + shlex.split(flags))
        for flags in [args.flags, *filter(None, args.versus)]
    ]
    if "pocl" in args.peers:
        names = ("POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT")  # before version 4, and from it
        platforms.append(Platform("PoCL", "pocl", dict.fromkeys(names, str(args.threads))))
    if "intel" in args.peers:
        environment = {
            "OCL_ICD_VENDORS": str(args.intel / "etc/OpenCL/vendors"),
            "LD_PRELOAD": str(args.intel / "lib/libstdc++.so.6"),  # newer than the one that Python loads
        }
        platforms.append(Platform("Intel", "intel", environment))
    return platforms


def measure(args: argparse.Namespace, platform: Platform, name: str) -> None:
    """Runs one workload in a process of its own. A failure is reported, and leaves no time."""
    with tempfile.TemporaryDirectory() as folder:
        times, record = Path(folder, "times.json"), Path(folder, "record.json")
        command = [sys.executable, "-B", str(args.suite / "run.py"), "--platform", platform.selector]
        command += ["--scale", args.scale, "--repeat", str(args.repeat), "--json", str(times), name]
        if platform.wavejit:
            command = [*platform.wavejit, "--json", str(record), "--", *command]
        ran = subprocess.run(
            command, env=os.environ | platform.environment, check=False,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace",
        )
        if ran.returncode != 0:
            print(f"{name} on {platform.title} failed with status {ran.returncode}:\n{ran.stdout}", file=sys.stderr)
            return
        platform.seconds[name] = json.loads(times.read_text())["results"][0]["best"]
        if platform.wavejit:
            total = json.loads(record.read_text())["total"]
            platform.jit_share[name] = total["jit_instructions"] / total["instructions"]
    print(f"{name} on {platform.title}: {platform.seconds[name] * 1e3:.2f} ms", file=sys.stderr)


def column(title: str, values: dict[str, float], names: list[str]) -> list[str]:
    """The geometric mean comes last, unless a workload failed: leaving out a slow one would flatter."""
    cells = [f"{values[name]:.2f}" if name in values else "failed" for name in names]
    return [title, *cells, "-" if "failed" in cells else f"{geometric_mean(values.values()):.2f}"]


def table(platforms: list[Platform], names: list[str]) -> str:
    first = platforms[0]
    columns = [["Workload", *names, "geometric mean"]]
    for p in platforms:
        columns.append(column(f"{p.title}, ms", {name: 1e3 * s for name, s in p.seconds.items()}, names))
    for p in platforms[1:]:
        ratios = {name: s / p.seconds[name] for name, s in first.seconds.items() if name in p.seconds}
        columns.append(column(f"{first.title} / {p.title}", ratios, names))
    # Rounded down, so that 100% means all.
    shares = {name: f"{math.floor(1e4 * share) / 100:.2f}%" for name, share in first.jit_share.items()}
    columns.append(["JIT share", *(shares.get(name, "-") for name in names), ""])
    rows = [[cell.replace("|", "\\|") for cell in row] for row in zip(*columns, strict=True)]
    rows.insert(1, ["---"] + ["---:"] * (len(columns) - 1))
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--suite", type=Path, required=True, metavar="DIR")
    add("--wavejit", type=Path, required=True, metavar="FILE")
    add("--flags", default="", help="more flags for `wavejit exec`, given as --flags='...'")
    add("--versus", action="append", default=[], metavar="FLAGS", help="also run wavejit with these flags instead")
    add("--peers", type=str.split, default=PEERS, metavar="'NAME...'", help="any of pocl and intel (default both)")
    add("--intel", type=Path, metavar="PREFIX", help="where conda-forge's intel-opencl-rt is")
    add("--threads", type=int, default=2, metavar="N", help="every platform is held to N cores (default 2)")
    add("--scale", choices=("small", "full"), default="full")
    add("--repeat", type=int, default=5, metavar="N", help="timed runs, of which the best counts (default 5)")
    add("names", nargs="*", metavar="NAME", help="workloads (default all)")
    args = parser.parse_args()

    known = sorted(path.stem for path in args.suite.glob("*.cl"))
    args.names = list(dict.fromkeys(args.names)) or known
    if not known or not (args.suite / "run.py").is_file():
        parser.error(f"{args.suite} is not a suite: it needs run.py and some NAME.cl")
    if unknown := [name for name in args.names if name not in known]:
        parser.error(f"no workload {unknown[0]}: choose from {', '.join(known)}")
    if unknown := [name for name in args.peers if name not in PEERS]:
        parser.error(f"no peer {unknown[0]}: choose from {', '.join(PEERS)}")
    if "intel" in args.peers and not (args.intel and (args.intel / "etc/OpenCL/vendors").is_dir()):
        parser.error(f"Intel's runtime is not in {args.intel}: install intel-opencl-rt there, or leave that peer out")
    if not os.access(args.wavejit, os.X_OK):
        parser.error(f"cannot run {args.wavejit}")
    if not 1 <= args.threads <= (cores := len(os.sched_getaffinity(0))):
        parser.error(f"--threads must be from 1 to {cores}, the number of cores here")
    if args.repeat < 1:
        parser.error("--repeat must be at least 1")
    return args


def main() -> int:
    args = parse_arguments()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: args.threads])
    platforms = choose_platforms(args)
    for name in args.names:  # all platforms in turn, so that a drift in the machine's speed hits them alike
        for platform in platforms:
            measure(args, platform, name)
    print(f"Scale {args.scale}, best of {args.repeat}, on {args.threads} of the host's cores.\n")
    print(table(platforms, args.names))
    return 0 if all(len(p.seconds) == len(args.names) for p in platforms) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
