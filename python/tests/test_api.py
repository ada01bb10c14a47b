"""The plain API, and through it the library's C interface."""

import json
import mmap
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import wavejit

SAXPY = Path(__file__).parents[2] / "examples/kernels/saxpy.hsaco"

SOURCE = """\
typedef struct { int i; float f; } pair;
kernel void kinds(global double *out, char c, uint u, long l, double d, pair p, local int *shared, global int *none) {
    shared[0] = p.i;
    out[0] = c, out[1] = u, out[2] = l, out[3] = d, out[4] = shared[0], out[5] = p.f, out[6] = none == 0;
}
kernel void count(global int *out) {
    out[get_global_id(0)] = 1;
}
kernel void await(global volatile int *flags) {
    atomic_xchg(&flags[0], 1);
    while (!atomic_or(&flags[1], 0)) {}
}
kernel void greet(int n) { printf("hello %d\\n", n); }
typedef struct __attribute__((aligned(4))) { char value; } aligned_char;
kernel void narrow(global int *out, constant aligned_char *in) { *out = in->value; }
"""


@pytest.fixture(scope="module")
def gpu():
    with wavejit.GPU("mi300x") as opened:
        yield opened


@pytest.fixture(scope="module")
def module(gpu):
    return gpu.compile(SOURCE)


def saxpy(gpu, n=1000, **changes):
    x, y = np.arange(n, dtype=np.float32), np.ones(n, np.float32)
    args = {"y": y, "x": x, "a": 2, "n": n} | changes
    dispatch = gpu.load(SAXPY).kernel("saxpy").launch(*args.values(), grid=-(-n // 256) * 256, group=256)
    np.testing.assert_array_equal(y, 2 * x + 1)
    return dispatch


def test_a_launch_returns_its_record(gpu):
    before = gpu.seconds
    dispatch = saxpy(gpu)
    assert (dispatch.kernel, dispatch.grid, dispatch.waves) == ("saxpy", [1024, 1, 1], 16)
    assert dispatch.seconds == pytest.approx(dispatch.cycles / gpu.figures["clock_mhz"] / 1e6)
    assert gpu.seconds - before == pytest.approx(dispatch.seconds)
    assert sum(vars(dispatch.stalls).values()) == dispatch.cycles


def test_options_reach_the_gpu():
    with wavejit.GPU("mi210", timing="off", set={"compute_units": 8}, threads=1) as gpu:
        assert (gpu.target, gpu.figures["compute_units"]) == ("gfx90a", 8)
        assert saxpy(gpu).seconds is None


def test_arrays_are_timed_as_device_memory():
    with wavejit.GPU("mi210", timing="detailed") as gpu:
        memory = saxpy(gpu, 1 << 16).memory
    assert memory.dram_read_bytes == pytest.approx(8 << 16, rel=0.02)


@pytest.mark.parametrize("timing", ["sampled", "detailed"])
def test_time_does_not_depend_on_where_the_heap_puts_arrays(timing):
    n, records = 1 << 15, []
    pages = np.frombuffer(mmap.mmap(-1, 16 * n), np.float32)
    for first, second in [(0, 2 * n), (16, n + 32), (n + 1012, 4)]:
        with wavejit.GPU("mi300x", timing=timing) as gpu:
            records.append(gpu.load(SAXPY).kernel("saxpy").launch(pages[first:][:n], pages[second:][:n], 1, n, grid=n, group=256))
    assert len({record.memory.l2.bytes for record in records}) == 1
    assert [record.cycles for record in records] == pytest.approx([records[0].cycles] * 3, rel=0.01)


def test_evicting_empties_the_caches():
    x, y = np.zeros((2, 1 << 16), np.float32)
    with wavejit.GPU("mi210", timing="detailed") as gpu:
        kernel = gpu.load(SAXPY).kernel("saxpy")
        cold, warm = (kernel.launch(y, x, 1, x.size, grid=x.size, group=256) for _ in range(2))
        gpu.evict_caches()
        evicted = kernel.launch(y, x, 1, x.size, grid=x.size, group=256)
    assert warm.memory.dram_read_bytes < x.nbytes / 10
    assert evicted.memory.dram_read_bytes == pytest.approx(2 * x.nbytes, rel=0.02)
    assert warm.cycles < min(cold.cycles, evicted.cycles)


def test_every_kind_of_argument(module):
    out, pair = np.zeros(7), np.array((5, 0.5), [("i", "i4"), ("f", "f4")])[()]
    module.kernel("kinds").launch(out, -3, 2**32 - 1, np.int64(-(2**40)), 1, pair, wavejit.Local(4), None, grid=1, group=1)
    assert out.tolist() == [-3, 2**32 - 1, -(2**40), 1, 5, 0.5, 1]


def test_a_widened_scalar_load_is_no_fault(module):
    out = np.zeros(1, np.int32)
    module.kernel("narrow").launch(out, np.array([-7], np.int8), grid=1, group=1)
    assert out[0] == -7


def test_hip_source_with_dynamic_lds(gpu, tmp_path):
    (tmp_path / "flip.hip").write_text("""
        #include <hip/hip_runtime.h>
        __global__ void flip(int *data) {
            extern __shared__ int held[];
            held[threadIdx.x] = data[threadIdx.x];
            __syncthreads();
            data[threadIdx.x] = held[LAST - threadIdx.x];
        }""")
    data = np.arange(128, dtype=np.int32)
    gpu.load(tmp_path / "flip.hip", ["-DLAST=127"]).kernel("flip").launch(data, grid=128, group=128, lds=512)
    assert data.tolist() == list(reversed(range(128)))


def test_printf_goes_to_pythons_stream(module, capsys):
    module.kernel("greet").launch(42, grid=1, group=1)
    assert capsys.readouterr().out == "hello 42\n"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"x": [1.0]}, "argument 1 .* list"),
        ({"x": 3}, "argument 1 .* pointer"),
        ({"x": np.zeros(4000, np.float32)[::2]}, "not contiguous"),
        ({"x": np.zeros(1000, ">f4")}, ">f4"),
        ({"x": np.array([None])}, "object"),
        ({"a": np.zeros(1)}, "argument 2 .* by value"),
        ({"a": b"12345"}, "4 bytes"),
        ({"n": 2**40}, "does not fit"),
        ({"n": 2**70}, "argument 3"),
        ({"n": 1.5}, "not an integer"),
        ({"more": 1}, "takes 4 arguments, not 5"),
    ],
)
def test_a_wrong_argument_is_named(gpu, changes, cause):
    args = {"y": np.zeros(1000, np.float32), "x": np.zeros(1000, np.float32), "a": 2, "n": 1000} | changes
    with pytest.raises(wavejit.InvalidError, match=cause):
        gpu.load(SAXPY).kernel("saxpy").launch(*args.values(), grid=1024, group=256)
    saxpy(gpu)


@pytest.mark.parametrize("shape", [(0, 1), (-1, 1), (2**32, 1), (2**70, 1), (2048, 2048), (1.5, 1), ((), 1), ((1,) * 4, 1)])
def test_a_wrong_shape_is_refused(module, shape):
    with pytest.raises(wavejit.InvalidError, match=r"grid|workgroup"):
        module.kernel("count").launch(np.zeros(1, np.int32), grid=shape[0], group=shape[1])


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"gpu": "h100"}, "h100"), ({"timing": "fast"}, "fast"), ({"set": "l9.size=1"}, "l9"), ({"colour": 1}, "colour")],
)
def test_wrong_options_are_named(options, cause):
    with pytest.raises(wavejit.InvalidError, match=cause):
        wavejit.GPU(**options)


def test_wrong_code_is_refused(gpu, module):
    for code in (b"", b"not code", SAXPY.read_bytes()[:100]):
        with pytest.raises(wavejit.InvalidError):
            gpu.load(code)
    with pytest.raises(wavejit.InvalidError, match="undeclared identifier 'oops'"):
        gpu.compile("kernel void k() { oops; }")
    with pytest.raises(wavejit.NotFoundError, match="absent"):
        module.kernel("absent")


def test_a_store_past_an_array_faults_and_changes_nothing(module):
    whole = np.zeros(128, np.int32)
    with pytest.raises(wavejit.FaultError) as caught:
        module.kernel("count").launch(whole[:63], grid=64, group=64)
    assert (caught.value.line, caught.value.address) == (7, whole[63:].ctypes.data)
    assert not whole[63:].any()


def test_memory_is_lent_for_one_launch_only(gpu):
    kernel = gpu.compile("kernel void poke(ulong at, global int *lent) { *(global int *)at += 1; }").kernel("poke")
    word = np.zeros(1, np.int32)
    kernel.launch(word.ctypes.data, word, grid=1, group=1)
    with pytest.raises(wavejit.FaultError):
        kernel.launch(word.ctypes.data, None, grid=1, group=1)
    assert word[0] == 1


def test_a_store_to_protected_pages_is_an_exception(module):
    protected = np.frombuffer(mmap.mmap(-1, 4096, prot=mmap.PROT_READ), np.int32)
    with pytest.raises(wavejit.InvalidError, match="read-only"):
        module.kernel("count").launch(protected, grid=1, group=1)


def test_checking_raises_its_findings():
    with wavejit.GPU(check=True) as gpu, pytest.raises(wavejit.CheckError, match="out of bounds") as caught:
        gpu.compile(SOURCE).kernel("count").launch(np.zeros(60, np.int32), grid=64, group=64)
    assert caught.value.line == 7
    assert [found.count for found in caught.value.dispatch.findings] == [4]


def once_running(flags, action):
    def wait_and_act():
        while not flags[0]:
            time.sleep(0.001)
        action()

    threading.Thread(target=wait_and_act, daemon=True).start()


def test_other_threads_run_during_a_launch(module):
    flags = np.zeros(2, np.int32)
    once_running(flags, lambda: flags.fill(1))
    assert module.kernel("await").launch(flags, grid=1, group=1).error is None


@pytest.mark.parametrize("timing", ["off", "sampled", "detailed"])
def test_ctrl_c_stops_a_kernel(timing):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell has its background jobs ignore it
    flags = np.zeros(2, np.int32)
    once_running(flags, lambda: os.kill(os.getpid(), signal.SIGINT))
    with wavejit.GPU(timing=timing) as gpu:
        with wavejit.collect() as launches, pytest.raises(KeyboardInterrupt):
            gpu.compile(SOURCE).kernel("await").launch(flags, grid=256, group=64)
        assert launches[0].error.startswith("interrupted")
        saxpy(gpu)


def test_closing_stops_a_kernel():
    gpu, flags = wavejit.GPU(), np.zeros(2, np.int32)
    kernel = gpu.compile(SOURCE).kernel("await")
    once_running(flags, gpu.close)
    for _ in range(2):
        with pytest.raises(wavejit.ClosedError):
            kernel.launch(flags, grid=1, group=1)


def test_a_forked_child_gets_an_exception(run_python):
    printed = run_python("""
        import os, wavejit
        gpu = wavejit.GPU()
        if os.fork():
            raise SystemExit(os.waitstatus_to_exitcode(os.wait()[1]))
        try:
            gpu.seconds
        except wavejit.Error as error:
            print(error)
        del gpu
    """)
    assert "forked" in printed


def test_a_result_converts_saves_and_reports(gpu, tmp_path):
    saxpy(gpu)
    with wavejit.collect() as outer:
        first = saxpy(gpu)
        with wavejit.collect() as inner:
            second = saxpy(gpu, 5000)
    saxpy(gpu)
    assert (list(outer), list(inner)) == ([first, second], [second])
    assert outer.to_dataframe()["stalls.memory"].tolist() == [first.stalls.memory, second.stalls.memory]
    assert "saxpy" in outer._repr_html_()

    outer.save(tmp_path / "saved.json")
    assert json.loads((tmp_path / "saved.json").read_text())["total"]["cycles"] == first.cycles + second.cycles
    subprocess.run([sys.executable, "-m", "wavejit", "report", "saved.json", "-o", "saved.csv"], cwd=tmp_path, check=True)
    assert (tmp_path / "saved.csv").read_text().count("saxpy") == 2
