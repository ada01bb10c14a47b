"""The driver: arguments, faults, printing, time and the plugin."""

import inspect
import math
import re
from pathlib import Path

import kernels
import pytest
import torch
import triton
import triton.language as tl
from triton.testing import do_bench, do_bench_cudagraph
from triton.tools.tensor_descriptor import TensorDescriptor

import wavejit
import wavejit.triton


@pytest.fixture(autouse=True)
def gpu():
    return wavejit.triton.use("mi300x")


def add(n=1024, kernel=kernels.add):
    x, y, out = torch.randn(n), torch.randn(n), torch.empty(n)

    def launch():
        kernel[(triton.cdiv(n, 1024),)](x, y, out, n, BLOCK=1024)
        assert torch.equal(out, x + y)

    return launch


def line_of(kernel, text):
    lines, first = inspect.getsourcelines(kernel.fn)
    return first + next(at for at, line in enumerate(lines) if text in line)


@triton.jit
def scalars(out, flag, small: tl.int8, wide, huge, half: tl.float16, brain: tl.bfloat16, double: tl.float64, pair, absent):
    values = (flag, small, wide, huge, half, brain, double, pair[0], tl.load(pair[1][0]), pair[1][1])
    for at in tl.static_range(len(values)):
        tl.store(out + at, tl.cast(values[at], tl.float64))


def test_every_kind_of_argument():
    out = torch.zeros(10, dtype=torch.float64)
    scalars[(1,)](out, True, -5, -(2**40), 2**63, 1.5, -2.5, 0.1, (1, (torch.tensor([7.0, 8.0])[1:], 0.25)), None)
    assert out.tolist() == [1, -5, -(2**40), 2**63, 1.5, -2.5, 0.1, 1, 8, 0.25]


@triton.jit
def copy_block(source, out):
    tl.store(out + tl.arange(0, 8)[:, None] * 16 + tl.arange(0, 16)[None, :], source.load([4, 0]))


def test_a_tensor_descriptor_and_a_reinterpretation():
    source, out = torch.arange(160, dtype=torch.int32).reshape(10, 16), torch.empty(8, 16)
    copy_block[(1,)](TensorDescriptor.from_tensor(source, [8, 16]), triton.reinterpret(out, tl.int32))
    assert torch.equal(out.view(torch.int32), torch.cat([source[4:], torch.zeros(2, 16, dtype=torch.int32)]))


def test_an_empty_grid_launches_nothing():
    with wavejit.collect() as launches:
        add(0)()
    assert not launches


def test_wrong_arguments_are_named():
    x = torch.zeros(1024)
    compiled = kernels.add[(1,)](x, x, x, 1024, BLOCK=1024)
    for args, cause in [
        ((x, x.to("meta"), x, 1024, 1024), "argument y .* meta"),
        ((x, x, "text", 1024, 1024), "argument out .* str"),
        ((x, x, x, 1.5, 1024), "argument n"),
        ((x, x, x), "takes 5 arguments"),
    ]:
        with pytest.raises(wavejit.InvalidError, match=cause):
            compiled[1, 1, 1](*args)
    with pytest.raises(wavejit.InvalidError, match="grid"):
        compiled[-1, 1, 1](x, x, x, 1024, 1024)
    add()()


def test_a_failed_use_leaves_the_gpu(monkeypatch):
    with pytest.raises(wavejit.InvalidError, match="h100"):
        wavejit.triton.use("h100")
    with pytest.raises(wavejit.InvalidError, match="does not compile for r9nano"):
        wavejit.triton.use("r9nano")
    with monkeypatch.context() as patch:
        patch.setattr(triton, "__version__", "2.3.1")
        with pytest.raises(wavejit.InvalidError, match=r"Triton 2\.3\.1"):
            wavejit.triton.use("mi300x")
    add()()


def test_kernels_follow_a_change_of_gpu():
    launch = add()
    with wavejit.collect() as launches:
        for name in ["mi300x", "rx9070xt", "mi300a"]:
            wavejit.triton.use(name)
            launch()
    assert [dispatch.gpu for dispatch in launches] == ["mi300x", "rx9070xt", "mi300a"]


@triton.jit
def bad_mask(out, n):
    at = tl.arange(0, 256)
    tl.store(out + at, 1.0, at <= n)


@pytest.mark.parametrize("check", [False, True])
def test_a_stray_store_names_its_line(check):
    wavejit.triton.use("mi300x", check=check)
    with pytest.raises(wavejit.CheckError if check else wavejit.FaultError) as caught:
        bad_mask[(1,)](torch.zeros(101), 101)
    assert (Path(caught.value.file).name, caught.value.line) == ("test_triton.py", line_of(bad_mask, "tl.store"))
    assert "tl.store(out + at, 1.0, at <= n)" in str(caught.value)
    assert "offset 404 of" in str(caught.value)
    add()()


@triton.jit
def rotate(x):
    value = tl.load(x + (tl.program_id(0) + 1) % 4)
    tl.store(x + tl.program_id(0), value)


def test_a_race_names_both_lines_and_may_be_suppressed():
    wavejit.triton.use("mi300x", check=True)
    with pytest.raises(wavejit.CheckError, match=r"(?s)race: .*tl\.store\(x.*other access.*value = tl\.load"):
        rotate[(4,)](torch.arange(4.0), num_warps=1)
    wavejit.triton.use("mi300x", check=True, suppress=["race: rotate"])
    rotate[(4,)](torch.arange(4.0), num_warps=1)


@triton.jit
def increment(counts, copies, KEEP: tl.constexpr):
    old = tl.load(counts + tl.arange(0, 16))
    tl.store(counts + tl.arange(0, 16), old + 1)
    tl.store(copies + tl.arange(0, 1024), tl.sum(old) if KEEP else 0)


def test_a_load_races_only_in_waves_that_use_it():
    wavejit.triton.use("mi300x", check=True)
    increment[(1,)](torch.zeros(16), torch.zeros(1024), KEEP=False)
    with pytest.raises(wavejit.CheckError, match="another wave's load"):
        increment[(1,)](torch.zeros(16), torch.zeros(1024), KEEP=True)


def test_a_view_reaches_all_of_its_storage():
    whole = torch.zeros(200)
    bad_mask[(1,)](whole[4:105], 101)
    assert whole.nonzero().flatten().tolist() == list(range(4, 106))


@triton.jit(debug=True)
def talk(x):
    value = tl.load(x + tl.arange(0, 64))
    tl.device_print("value", value)
    tl.device_assert(value < 100, "too large")


def test_printing_and_assertions(capsys):
    talk[(1,)](torch.arange(64, dtype=torch.int32), num_warps=1)
    assert sorted(map(int, re.findall(r"value: (\d+)\n", capsys.readouterr().out))) == list(range(64))
    with pytest.raises(wavejit.FaultError, match="too large") as caught:
        talk[(1,)](2 * torch.arange(64, dtype=torch.int32), num_warps=1)
    assert caught.value.line == line_of(talk, "device_assert")
    add()()


def test_a_cooperative_launch_must_fit():
    x = torch.zeros(1024)
    kernels.add[(2,)](x, x, x, 1024, BLOCK=1024, launch_cooperative_grid=True)
    with pytest.raises(wavejit.InvalidError, match="cooperative"):
        kernels.add[(100_000,)](x, x, x, 1024, BLOCK=1024, launch_cooperative_grid=True)


def test_do_bench_times_the_second_of_two_launches():
    launch = add(1 << 18)
    with wavejit.collect() as launches:
        cold, warm = do_bench(launch), do_bench_cudagraph(launch)
    assert len(launches) == 4
    assert (cold, warm) == (1000 * launches[1].seconds, 1000 * launches[3].seconds)
    assert launches[1].memory.dram_read_bytes >= 0.9 * (8 << 18) > launches[3].memory.dram_read_bytes
    assert do_bench(launch, quantiles=[0.5, 0.2, 0.8]) == pytest.approx([cold] * 3, rel=0.05)


def test_do_bench_makes_up_no_time():
    with pytest.warns(UserWarning, match="no kernel"):
        assert math.isnan(do_bench(lambda: None))
    wavejit.triton.use("mi300x", timing="off")
    with pytest.raises(wavejit.InvalidError, match="timing"):
        do_bench(add())


def test_events_give_simulated_time():
    start, end = (triton.runtime.driver.active.get_device_interface().Event(enable_timing=True) for _ in range(2))
    start.record()
    with wavejit.collect() as launches:
        add()()
    end.record()
    assert start.elapsed_time(end) == pytest.approx(1000 * launches.seconds)


@triton.autotune([triton.Config({"REPEATS": n}) for n in (900, 2, 300)], key=[], cache_results=True)
@triton.jit
def dawdle(out, REPEATS: tl.constexpr):
    for _ in range(REPEATS):
        tl.atomic_add(out, 1)


def test_autotuning_picks_the_quickest_on_each_gpu():
    for timing, repeats, launches_made in [("sampled", 2, 7), ("off", 900, 4), ("detailed", 2, 7)]:
        wavejit.triton.use("mi300x", timing=timing)
        with wavejit.collect() as launches:
            dawdle[(1,)](torch.zeros(1, dtype=torch.int32))
        assert (dawdle.best_config.kwargs["REPEATS"], len(launches)) == (repeats, launches_made)


def test_the_plugin_runs_a_file_that_does_not_know_of_it(pytester):
    pytester.makeconftest("import triton\nTARGET = triton.runtime.driver.active.get_current_target()")
    pytester.makepyfile("""
        import torch, triton, triton.language as tl
        from conftest import TARGET

        @triton.jit
        def seven(out):
            tl.store(out, 7)

        def test_seven():
            out = torch.zeros(1, device=triton.runtime.driver.active.get_active_torch_device())
            seven[(1,)](out)
            assert (out.item(), TARGET.arch) == (7, "gfx950")
    """)
    pytester.runpytest_subprocess("--wavejit=mi355x").assert_outcomes(passed=1)
    assert "need --wavejit=GPU" in pytester.runpytest_subprocess("--wavejit-check").stderr.str()
