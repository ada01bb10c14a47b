"""Compile a Triton matmul for an AMD GPU, and write a launch file that runs and checks it."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

import numpy as np
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def matmul(a, b, c, n, k, TILE_M: tl.constexpr, TILE_N: tl.constexpr, TILE_K: tl.constexpr):  # type: ignore[no-untyped-def]
    """C = A B, all in row-major order, for sizes that are multiples of the tiles'."""
    rows = tl.program_id(1) * TILE_M + tl.arange(0, TILE_M)
    columns = tl.program_id(0) * TILE_N + tl.arange(0, TILE_N)
    steps = tl.arange(0, TILE_K)
    left = a + rows[:, None] * k + steps[None, :]
    right = b + steps[:, None] * n + columns[None, :]
    total = tl.zeros((TILE_M, TILE_N), dtype=tl.float32)
    for _ in range(0, k, TILE_K):
        total = tl.dot(tl.load(left), tl.load(right), total)
        left += TILE_K
        right += TILE_K * n
    tl.store(c + rows[:, None] * n + columns[None, :], total)


TARGETS = {"gfx942": 64, "gfx950": 64, "gfx1201": 32}  # and their wave sizes

# The encodings of 0, 1, 2 and 3, and the sign bit. Sums of products of those are exact in any order.
ENCODINGS = {
    "fp16": (np.uint16, [0, 0x3C00, 0x4000, 0x4200], 0x8000),
    "bf16": (np.uint16, [0, 0x3F80, 0x4000, 0x4040], 0x8000),
    "fp8e4nv": (np.uint8, [0, 0x38, 0x40, 0x44], 0x80),
    "fp8e4b8": (np.uint8, [0, 0x40, 0x48, 0x4C], 0x80),
}


def compile_kernel(target: str, element: str, tile: list[int], waves: int) -> triton.compiler.CompiledKernel:
    tiles = dict(zip(("TILE_M", "TILE_N", "TILE_K"), tile, strict=False))
    signature = {"a": f"*{element}", "b": f"*{element}", "c": "*fp32", "n": "i32", "k": "i32"}
    # What Triton's launcher would find of these arguments: aligned, and buffers of under 2 GiB.
    aligned = [["tt.divisibility", 16]]
    attributes = {(i,): aligned + [["tt.pointer_range", 32]] * (i < 3) for i in range(len(signature))}
    source = triton.compiler.ASTSource(matmul, signature | dict.fromkeys(tiles, "constexpr"), tiles, attributes)
    return triton.compile(source, target=GPUTarget("hip", target, TARGETS[target]), options={"num_warps": waves})


def write_matrices(folder: Path, element: str, size: int) -> None:
    dtype, magnitudes, sign = ENCODINGS[element]
    a, b = np.random.default_rng(1).integers(-3, 4, (2, size, size))
    for name, values in (("a", a), ("b", b)):
        np.save(folder / f"{name}.npy", (np.array(magnitudes)[abs(values)] | sign * (values < 0)).astype(dtype))
    np.save(folder / "c.npy", a.astype(np.float32) @ b.astype(np.float32))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("target", choices=TARGETS)
    add("type", choices=("fp16", "bf16", "fp8"))
    add("size", type=int, help="of the square matrices")
    add("folder", type=Path, help="gets launch.toml and what it names")
    add("--tile", type=int, nargs=3, default=[128, 128, 64], metavar=("M", "N", "K"))
    add("--waves", type=int, default=4)
    add("--repeat", type=int, default=1)
    args = parser.parse_args()
    if args.size < 1 or any(args.size % side for side in args.tile):
        parser.error(f"the size must be a multiple of each of {args.tile}")

    element = args.type
    if element == "fp8":  # each target's own E4M3
        element = "fp8e4b8" if args.target == "gfx942" else "fp8e4nv"
    kernel = compile_kernel(args.target, element, args.tile, args.waves)
    args.folder.mkdir(parents=True, exist_ok=True)
    (args.folder / "matmul.hsaco").write_bytes(kernel.asm["hsaco"])
    write_matrices(args.folder, element, args.size)
    group = args.waves * TARGETS[args.target]
    scratch = [0, 0]  # the null pointers that Triton passes after a kernel's own arguments
    (args.folder / "launch.toml").write_text(f"""code = "matmul.hsaco"
buffers.a.file = "a.npy"
buffers.b.file = "b.npy"
buffers.c = {{ type = "f32", count = {args.size**2}, expect = "c.npy" }}

[[launch]]
kernel = "matmul"
grid = [{args.size // args.tile[1] * group}, {args.size // args.tile[0]}]
group = [{group}, 1]
local = {kernel.metadata.shared}
args = {json.dumps(["a", "b", "c", args.size, args.size, *scratch])}
repeat = {args.repeat}
""")


if __name__ == "__main__":
    main()
