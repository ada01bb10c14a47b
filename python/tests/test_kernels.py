"""Triton's kernels give what PyTorch does, on each of --gpus."""

import kernels
import numpy as np
import pytest
import torch
from torch.testing import assert_close
from triton import __version__, cdiv


@pytest.fixture(autouse=True)
def seeded(each_gpu):
    torch.manual_seed(1)


def test_add():
    x, y, out = torch.randn(5001), torch.randn(5001), torch.empty(5001)
    kernels.add[(cdiv(5001, 1024),)](x, y, out, 5001, BLOCK=1024)
    assert torch.equal(out, x + y)


def test_softmax():
    x, out = 4 * torch.randn(37, 781), torch.empty(37, 781)
    kernels.softmax[(37,)](x, out, 781, BLOCK=1024)
    assert_close(out, x.softmax(1))


@pytest.mark.parametrize("kind", ["float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_matmul(each_gpu, kind):
    if each_gpu.target == "gfx942":  # its matrix units have formats of their own
        kind = {"float8_e4m3fn": "float8_e4m3fnuz", "float8_e5m2": "float8_e5m2fnuz"}.get(kind, kind)
    M, N, K = 100, 144, 208
    a, b, c = torch.randn(M, K).to(getattr(torch, kind)), torch.randn(K, N).to(getattr(torch, kind)), torch.empty(M, N)
    kernels.matmul[cdiv(M, 64), cdiv(N, 64)](a, b, c, M, N, K, BM=64, BN=64, BK=64)
    assert_close(c, a.float() @ b.float(), atol=1e-3, rtol=1e-4)


def test_grouped_matmul():
    shapes = [(40, 70, 33), (96, 32, 64), (5, 3, 100)]
    groups = [(torch.randn(M, K).half(), torch.randn(K, N).half(), torch.empty(M, N)) for M, N, K in shapes]
    table = torch.tensor([[*(t.data_ptr() for t in group), *shape] for group, shape in zip(groups, shapes, strict=True)])
    kernels.grouped_matmul[len(groups), 2](table, BLOCK=32)
    for a, b, c in groups:
        assert_close(c, a.float() @ b.float(), atol=1e-3, rtol=1e-4)


def scaled_operand(rows, K, kind):
    """Returns data, its scales, and the values that they stand for by the OCP's microscaling formats."""
    if kind == "e2m1":
        codes = torch.randint(16, (rows, K))
        values = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])[codes % 8] * (1 - codes // 8 * 2)
        data = (codes[:, ::2] + 16 * codes[:, 1::2]).to(torch.uint8)
    else:
        data = torch.randn(rows, K).to(torch.float8_e4m3fn)
        values, data = data.float(), data.view(torch.uint8)
    exponents = torch.randint(-2, 3, (rows, K // 32))
    return data, (exponents + 127).to(torch.uint8), values * (2.0**exponents).repeat_interleave(32, 1)


@pytest.mark.parametrize("kind", ["e2m1", "e4m3"])
def test_block_scaled_matmul(each_gpu, kind):
    if __version__.startswith("3.6.") and each_gpu.target == "gfx942":
        pytest.skip("Triton 3.6 cannot compile this product for gfx942")
    (a, a_scales, left), (b, b_scales, right) = scaled_operand(32, 256, kind), scaled_operand(32, 256, kind)
    c = torch.empty(32, 32)
    kernels.scaled_matmul[(1,)](a, a_scales, b, b_scales, c, 256, FORMAT=kind, PACKED=256 // a.shape[1], SIZE=32)
    assert_close(c, left @ right.T, atol=1e-3, rtol=1e-4)


def philox(seed, counters):
    """Returns the first word of Philox 4x32-10, by Salmon and others."""
    low = np.uint64(2**32 - 1)
    words, key = [counters.astype(np.uint64), *np.zeros((3, len(counters)), np.uint64)], [seed, 0]
    for _ in range(10):
        first, second = words[0] * np.uint64(0xD2511F53), words[2] * np.uint64(0xCD9E8D57)
        words = [second >> 32 ^ words[1] ^ key[0], second & low, first >> 32 ^ words[3] ^ key[1], first & low]
        key = [(key[0] + 0x9E3779B9) % 2**32, (key[1] + 0xBB67AE85) % 2**32]
    return words[0].astype(np.uint32)


def test_dropout():
    n, p = 3000, 0.25
    x, out = torch.randn(n), torch.empty(n)
    kernels.dropout[(cdiv(n, 512),)](x, out, n, p, 123, BLOCK=512)
    uniform = np.abs(philox(123, np.arange(n)).view(np.int32) / 2**31)
    assert_close(out, torch.from_numpy(uniform > p) * x / (1 - p))


def test_layer_norm_both_ways():
    rows, columns = 24, 300
    x, weight, bias = (torch.randn(shape, requires_grad=True) for shape in [(rows, columns), columns, columns])
    wanted, d_out = torch.layer_norm(x, (columns,), weight, bias, 1e-5), torch.randn(rows, columns)
    wanted.backward(d_out)

    out, d_x, d_weight, d_bias = torch.empty_like(x), torch.empty_like(x), torch.zeros(columns), torch.zeros(columns)
    kernels.layer_norm[(rows,)](x, weight, bias, out, columns, 1e-5, BLOCK=512)
    lock = torch.zeros(1, dtype=torch.int32)
    kernels.layer_norm_backward[(rows,)](x, weight, d_out, d_x, d_weight, d_bias, lock, columns, 1e-5, BLOCK=512)
    assert_close([out, d_x, d_weight, d_bias], [wanted, x.grad, weight.grad, bias.grad], atol=1e-4, rtol=1e-4)


def test_attention():
    heads, length, width = 2, 192, 64
    q, k, v = (torch.randn(heads, length, width).half() for _ in range(3))
    out = torch.empty(heads, length, width)
    kernels.attention[length // 64, heads](q, k, v, out, length, width**-0.5, WIDTH=width, BLOCK=64)
    wanted = torch.nn.functional.scaled_dot_product_attention(q.float(), k.float(), v.float(), is_causal=True)
    assert_close(out, wanted, atol=2e-3, rtol=0)
