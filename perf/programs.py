"""Makes a program from a seed: a few kernels, and a launch file that runs them with changing arguments and data."""

from __future__ import annotations

import json
import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

# Every kernel has these parameters. Indices wrap at the buffers' size, so any launch of any kernel is valid.
PRELUDE = """
#define KERNEL(NAME) kernel void NAME(global float *out, global const float *in, global uint *keys, \\
                                      volatile global uint *flags, uint n)
#define AT(i) ((i) & (SIZE - 1))
#define ITEM ((uint)get_global_id(0))
#define LANE ((uint)get_local_id(0))
#define GROUP ((uint)get_group_id(0))
#define GROUPS ((uint)get_num_groups(0))
#define SYNC barrier(CLK_LOCAL_MEM_FENCE)
uint mix32(uint i) { i *= 2654435761u; i ^= i >> 15; i *= 2246822519u; return i ^ i >> 13; }
float churn(float x, uint rounds) { for (uint i = 0; i < rounds; i++) x = (x * x + 0.25f) * 0.5f - x * 0.125f; return x; }
KERNEL(deal) {
  uint h = mix32(ITEM + n), spread[] = {ITEM, h, ITEM + h % 4096, h % 512, h >> (h & 31), GROUP % 16 == 3 ? 0 : ITEM};
  keys[ITEM] = AT(spread[n % 6]);
  if (ITEM < FLAGS) flags[ITEM] = 0;
}
KERNEL(reset) { flags[ITEM] = 0; }
"""
FLAGS = 16384
KEYS = 1 << 17


@dataclass
class Kernel:
    body: str
    instructions: float  # about what a wave runs, for choosing the grid
    group: int = 256
    keyed: bool = False  # it reads the keys
    most_groups: int = FLAGS  # beyond which it would wait for too long


def stream(r: random.Random) -> Kernel:
    width, reads, stride, rounds = r.choice([1, 2, 4]), r.randint(1, 4), r.choice([1, 1, 1, 2, 8, 33]), r.choice([0, 0, 4, 24])
    vector = f"float{width}" if width > 1 else "float"
    index = f"(ITEM * {stride} + n * 64) * {width}"
    loads = " + ".join(f"((global const {vector} *)in)[AT({index} + {k} * SIZE / 4) / {width}]" for k in range(reads))
    body = f"{vector} v = {loads}; ((global {vector} *)out)[AT(ITEM * {width}) / {width}] = v * churn(LANE, {rounds});"
    return Kernel(body, 20 + (8 + stride) * reads + 4 * rounds, r.choice([64, 128, 256, 512]))


def grid_stride(r: random.Random) -> Kernel:
    steps, rounds = r.choice([8, 32, 128, 512]), r.choice([0, 2, 8])
    body = f"""float s = 0;
  for (uint i = 0; i < {steps} + n % 4; i++) s += churn(in[AT(ITEM + i * get_global_size(0))], {rounds});
  out[AT(ITEM)] = s;"""
    return Kernel(body, steps * (12 + 4 * rounds), r.choice([128, 256, 1024]))


def stencil(r: random.Random) -> Kernel:
    pitch, reach = r.choice([512, 1000, 2048, 4096]), r.randint(1, 3)
    taps = " + ".join(f"in[AT(ITEM + {dy} * {pitch} + {dx})]" for k in range(-reach, reach + 1) for dx, dy in [(k, 0), (0, k)])
    return Kernel(f"out[AT(ITEM)] = {taps};", 15 + 30 * reach)


def gather(r: random.Random) -> Kernel:
    steps = r.choice([1, 2, 6])
    body = f"""float s = 0;
  for (uint i = 0; i < {steps}; i++) s += in[keys[(ITEM + i * 7919) % KEYS]];
  out[{r.choice(["AT(ITEM)", "keys[ITEM % KEYS]"])}] = s;"""
    return Kernel(body, 60 + 70 * steps, keyed=True)


def work(r: random.Random, rounds: str) -> str:
    """A loop that computes, streams or chases."""
    step = r.choice(["x = churn(x, 3)", "x += in[AT(ITEM + i * 65600)]", "x += in[AT(mix32(GROUP + i + (uint)(x > 9e9f)) + LANE)]"])
    return f"float x = LANE; for (uint i = 0, end = {rounds}; i < end; i++) {step};\n  out[AT(ITEM)] = x;"


def skew(r: random.Random) -> Kernel:
    most = r.choice([16, 48, 128])
    rounds = r.choice([
        f"GROUP * {most} / GROUPS", f"(GROUPS - GROUP) * {most} / GROUPS", f"mix32(GROUP + n) % {most}",
        f"{most} * 4 / (1 + mix32(GROUP) % 32)", f"GROUP % {r.choice([2, 3, 4, 8])} == 0 ? {most} : 2", f"mix32(ITEM / 64) % {most}",
    ])
    return Kernel(work(r, rounds), 30 + 7 * most, r.choice([64, 256]))


def straggler(r: random.Random) -> Kernel:
    which = r.choice([f"GROUP == GROUPS * {r.randint(0, 9)} / 10", "mix32(GROUP + n) % 300 == 0", "ITEM / 64 == GROUPS"])
    return Kernel(work(r, f"{which} ? {r.choice([60, 300, 1500])} : {r.randint(1, 4)}"), 70)


def phases(r: random.Random) -> Kernel:
    steps = r.choice([8, 32])
    compute = f"x = churn(x, {6 * steps});"
    fetch = f"for (uint i = 0; i < {steps}; i++) x += in[AT(ITEM * {r.choice([1, 4])} + i * 262400)];"
    which = r.choice(["GROUP < GROUPS / 2", "GROUP / 64 % 2", "n % 2", None])
    both = f"if ({which}) {{ {compute} }} else {{ {fetch} }}" if which else f"{fetch} SYNC; {compute}"
    return Kernel(f"float x = LANE; {both} out[AT(ITEM)] = x;", 30 * steps)


def tiles(r: random.Random) -> Kernel:
    sharers, steps = r.choice([2, 6, 8, 32]), r.choice([4, 16])
    tile = r.choice([f"GROUP / {sharers}", f"GROUP % (GROUPS / {sharers} + 1)", f"(GROUP % 8 * (GROUPS / 8) + GROUP / 8) / {sharers}"])
    body = f"""float4 s = 0;
  for (uint i = 0; i < {steps}; i++) s += ((global const float4 *)in)[AT((({tile}) * {steps} + i) * 1024) / 4 + LANE];
  out[AT(ITEM)] = s.x + s.y + s.z + s.w;"""
    return Kernel(body, 40 + 16 * steps)


def gemm(r: random.Random) -> Kernel:
    depth, columns, each = r.choice([64, 128, 512]), r.choice([8, 16, 30]), r.choice([1, 2])
    body = f"""local float a[{each}][16][{r.choice([16, 17])}], b[{each}][16][16];
  uint x = LANE % 16, y = LANE / 16, row = GROUP / {columns} * {16 * each} + y, column = GROUP % {columns} * {16 * each} + x;
  float c[{each * each}] = {{0}};
  for (uint k = 0; k < {depth} + n % 2 * 16; k += 16) {{
    for (int i = 0; i < {each}; i++) {{
      a[i][x][y] = in[AT((row + 16 * i) * {depth} + k + x)];
      b[i][y][x] = in[AT(SIZE / 2 + (k + y) * {16 * each * columns} + column + 16 * i)];
    }}
    SYNC;
    for (int j = 0; j < 16; j++) for (int i = 0; i < {each * each}; i++) c[i] += a[i / {each}][j][y] * b[i % {each}][j][x];
    SYNC;
  }}
  for (int i = 0; i < {each * each}; i++) out[AT((row + i / {each} * 16) * {16 * each * columns} + column + i % {each} * 16)] = c[i];"""
    return Kernel(body, depth * (2 + 2.5 * each * each))


def attention(r: random.Random) -> Kernel:
    """Each workgroup takes a block of queries through the keys of its head, or only the earlier ones."""
    blocks = r.choice([4, 8, 16])
    end = r.choice([f"{blocks}", f"GROUP % {blocks} + 1"])
    body = f"""local float4 k[128], v[128];
  float4 q = ((global const float4 *)in)[AT(ITEM * 4) / 4], o = 0;
  float top = -1e9f, sum = 0;
  for (uint block = 0; block < {end}; block++) {{
    uint at = AT(SIZE / 2 + ((GROUP / {blocks} * {blocks} + block) * 128 + LANE) * 8) / 4;
    k[LANE] = ((global const float4 *)in)[at], v[LANE] = ((global const float4 *)in)[at + 1];
    SYNC;
    for (int j = 0; j < 128; j += 16) {{
      float s = dot(q, k[j + LANE % 16]), next = fmax(top, s), p = native_exp(s - next), old = native_exp(top - next);
      sum = sum * old + p, o = o * old + p * v[j + LANE % 16], top = next;
    }}
    SYNC;
  }}
  ((global float4 *)out)[AT(ITEM * 4) / 4] = o / sum;"""
    return Kernel(body, 190 * blocks, 128)


def atomics(r: random.Random) -> Kernel:
    add = "atomic_inc((global uint *)out + {})"
    body = r.choice([
        add.format("keys[ITEM % KEYS]") + ";",
        f"if (LANE % {r.choice([16, 64, 256])} == 0) " + add.format(f"GROUP % {r.choice([1, 4, 64])} * 64") + ";",
        "bins[LANE] = 0; SYNC; for (uint i = 0; i < 4; i++) atomic_inc(bins + keys[(ITEM * 4 + i) % KEYS] % 256);"
        " SYNC; atomic_add((global uint *)out + LANE, bins[LANE]);",
    ])
    before = f"local uint bins[256]; if (churn(LANE, {r.choice([0, 12])}) == in[AT(ITEM)] - 7) out[1] = 0;"
    return Kernel(f"{before}\n  {body}", 110, keyed=True)


def lock(r: random.Random) -> Kernel:
    body = f"""float x = churn(in[AT(ITEM)], {r.choice([8, 80])});
  for (bool done = LANE != 0; !done;) {{
    volatile global uint *mine = flags + GROUP % {r.choice([16, 64])} * 32;
    if (atomic_cmpxchg(mine, 0, 1) == 0) {{ mine[1] += x > 0; atomic_xchg(mine, 0); done = true; }}
  }}
  out[AT(ITEM)] = x;"""
    return Kernel(body, 400, most_groups=256)


def look_back(r: random.Random) -> Kernel:
    body = f"""local uint before;
  float x = churn(in[AT(ITEM)], {r.choice([8, 40])});
  if (LANE == 0) {{
    uint seen = 1;
    if (GROUP >= 32) while ((seen = atomic_or(flags + GROUP - 32, 0)) == 0) {{}}
    atomic_xchg(flags + GROUP, before = seen + 1);
  }}
  SYNC;
  out[AT(ITEM)] = x + before;"""
    return Kernel(body, 400, most_groups=400)


FAMILIES: list[Callable[[random.Random], Kernel]] = [
    stream, grid_stride, stencil, gather, skew, straggler, phases, tiles, gemm, attention, atomics, lock, look_back,
]


def write(seed: int, folder: Path, instructions: float) -> tuple[Path, list[str]]:
    """Writes a program whose dispatches have about so many instructions. Returns its launch file and its families."""
    r = random.Random(seed)
    size = 1 << r.choice([18, 20, 22, 23])
    source = [f"#define SIZE {size}u\n#define KEYS {KEYS}u\n#define FLAGS {FLAGS}u{PRELUDE}"]
    launches: list[str] = []
    buffers = ["a", "b"]

    def launch(name: str, groups: int, group: int, n: int) -> None:
        args = json.dumps([*buffers, "keys", "flags", n])
        launches.append(f'[[launch]]\nkernel = "{name}"\ngrid = [{groups * group}]\ngroup = [{group}]\nargs = {args}\n')

    families = r.sample(FAMILIES, r.choice([1, 1, 2]))
    for family in families:
        kernel = family(r)
        source.append(f"__attribute__((reqd_work_group_size({kernel.group}, 1, 1)))\nKERNEL({family.__name__}) {{\n  {kernel.body}\n}}\n")
        waves = instructions * 2 ** r.uniform(-1.3, 1) / kernel.instructions
        groups, n = max(1, min(int(waves * 64 / kernel.group), kernel.most_groups)), r.randrange(6)
        for turn in range(r.choice([1, 2, 3, 4]) if len(families) == 1 else r.choice([1, 2])):
            change = r.choice(["nothing", "arguments", "data", "buffers", "grid"]) if turn else "data"
            if change == "arguments":
                n += 1
            elif change == "buffers":
                buffers.reverse()
            elif change == "grid":
                groups = max(1, groups * r.randint(6, 9) // 10)
            elif change == "data" and kernel.keyed:
                launch("deal", KEYS // 256, 256, r.randrange(600))
            if kernel.most_groups < FLAGS:
                launch("reset", FLAGS // 256, 256, 0)
            launch(family.__name__, groups, kernel.group, n)

    sizes = {"a": ("f32", size), "b": ("f32", size), "keys": ("u32", KEYS), "flags": ("u32", FLAGS)}
    tables = [f'[buffers.{name}]\ntype = "{kind}"\ncount = {count}\n' for name, (kind, count) in sizes.items()]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{seed}.cl").write_text("\n".join(source))
    path = folder / f"{seed}.toml"
    path.write_text("\n".join([f'code = "{seed}.cl"\n', *tables, *launches]))
    return path, [family.__name__ for family in families]
