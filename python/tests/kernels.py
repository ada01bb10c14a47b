"""Triton kernels for the subjects of Triton's tutorials."""

import triton
import triton.language as tl


@triton.jit
def add(x, y, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at, at < n) + tl.load(y + at, at < n), at < n)


@triton.jit
def softmax(x, out, columns, BLOCK: tl.constexpr):
    inside = tl.arange(0, BLOCK) < columns
    at = tl.program_id(0) * columns + tl.arange(0, BLOCK)
    row = tl.load(x + at, inside, -float("inf"))
    weights = tl.exp(row - tl.max(row))
    tl.store(out + at, weights / tl.sum(weights), inside)


@triton.jit
def product_tile(a, b, c, M, N, K, row, column, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    m, n = row * BM + tl.arange(0, BM)[:, None], column * BN + tl.arange(0, BN)[None, :]
    total = tl.zeros((BM, BN), tl.float32)
    for step in range(tl.cdiv(K, BK)):
        k = step * BK + tl.arange(0, BK)
        left = tl.load(a + m * K + k[None, :], (m < M) & (k[None, :] < K), 0.0)
        right = tl.load(b + k[:, None] * N + n, (k[:, None] < K) & (n < N), 0.0)
        total = tl.dot(left, right, total)
    tl.store(c + m * N + n, total, (m < M) & (n < N))


@triton.jit
def matmul(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    product_tile(a, b, c, M, N, K, tl.program_id(0), tl.program_id(1), BM, BN, BK)


@triton.jit
def grouped_matmul(table, BLOCK: tl.constexpr):
    """Each row of the table has the addresses of a, b and c, then M, N and K."""
    entry = table + 6 * tl.program_id(0)
    a, b = tl.load(entry).to(tl.pointer_type(tl.float16)), tl.load(entry + 1).to(tl.pointer_type(tl.float16))
    c = tl.load(entry + 2).to(tl.pointer_type(tl.float32))
    M, N, K = tl.load(entry + 3).to(tl.int32), tl.load(entry + 4).to(tl.int32), tl.load(entry + 5).to(tl.int32)
    across = tl.cdiv(N, BLOCK)
    for tile in range(tl.program_id(1), tl.cdiv(M, BLOCK) * across, tl.num_programs(1)):
        product_tile(a, b, c, M, N, K, tile // across, tile % across, BLOCK, BLOCK, BLOCK)


@triton.jit
def scaled_matmul(a, a_scales, b, b_scales, c, K, FORMAT: tl.constexpr, PACKED: tl.constexpr, SIZE: tl.constexpr):
    """Multiplies a by the transpose of b. A byte holds PACKED values, and 32 values share a scale."""
    STEP: tl.constexpr = 128
    rows = tl.arange(0, SIZE)[:, None]
    total = tl.zeros((SIZE, SIZE), tl.float32)
    for step in range(K // STEP):
        data = rows * (K // PACKED) + step * (STEP // PACKED) + tl.arange(0, STEP // PACKED)[None, :]
        scales = rows * (K // 32) + step * (STEP // 32) + tl.arange(0, STEP // 32)[None, :]
        total = tl.dot_scaled(
            tl.load(a + data), tl.load(a_scales + scales), FORMAT, tl.load(b + data).T, tl.load(b_scales + scales), FORMAT, total
        )
    tl.store(c + rows * SIZE + tl.arange(0, SIZE)[None, :], total)


@triton.jit
def dropout(x, out, n, p, seed, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    kept = tl.rand(seed, at) > p
    tl.store(out + at, tl.where(kept, tl.load(x + at, at < n) / (1 - p), 0.0), at < n)


@triton.jit
def normalized_row(x, columns, epsilon, BLOCK: tl.constexpr):
    inside = tl.arange(0, BLOCK) < columns
    row = tl.load(x + tl.program_id(0) * columns + tl.arange(0, BLOCK), inside, 0.0)
    centred = tl.where(inside, row - tl.sum(row) / columns, 0.0)
    scale = tl.rsqrt(tl.sum(centred * centred) / columns + epsilon)
    return centred * scale, scale, inside


@triton.jit
def layer_norm(x, weight, bias, out, columns, epsilon, BLOCK: tl.constexpr):
    normal, _, inside = normalized_row(x, columns, epsilon, BLOCK)
    at = tl.arange(0, BLOCK)
    tl.store(out + tl.program_id(0) * columns + at, normal * tl.load(weight + at, inside) + tl.load(bias + at, inside), inside)


@triton.jit
def layer_norm_backward(x, weight, d_out, d_x, d_weight, d_bias, lock, columns, epsilon, BLOCK: tl.constexpr):
    normal, scale, inside = normalized_row(x, columns, epsilon, BLOCK)
    at = tl.arange(0, BLOCK)
    gradient = tl.load(d_out + tl.program_id(0) * columns + at, inside, 0.0)
    weighted = gradient * tl.load(weight + at, inside, 0.0)
    along = (tl.sum(weighted) + normal * tl.sum(weighted * normal)) / columns
    tl.store(d_x + tl.program_id(0) * columns + at, (weighted - along) * scale, inside)
    tl.atomic_add(d_bias + at, gradient, inside)
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(d_weight + at, tl.load(d_weight + at, inside) + gradient * normal, inside)
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)


@triton.jit
def attention(q, k, v, out, length, scale, WIDTH: tl.constexpr, BLOCK: tl.constexpr):
    """Causal attention with a running softmax. The length is a multiple of BLOCK."""
    head = tl.program_id(1) * length * WIDTH + tl.arange(0, WIDTH)[None, :]
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    queries = tl.load(q + head + rows[:, None] * WIDTH)
    peak, mass = tl.full((BLOCK,), -float("inf"), tl.float32), tl.zeros((BLOCK,), tl.float32)
    total = tl.zeros((BLOCK, WIDTH), tl.float32)
    for step in range(tl.program_id(0) + 1):
        columns = step * BLOCK + tl.arange(0, BLOCK)
        scores = tl.dot(queries, tl.load(k + head + columns[:, None] * WIDTH).T) * scale
        scores = tl.where(columns[None, :] <= rows[:, None], scores, -float("inf"))
        higher = tl.maximum(peak, tl.max(scores, 1))
        weights, fade = tl.exp(scores - higher[:, None]), tl.exp(peak - higher)
        values = tl.load(v + head + columns[:, None] * WIDTH)
        total = tl.dot(weights.to(values.dtype), values, total * fade[:, None])
        peak, mass = higher, mass * fade + tl.sum(weights, 1)
    tl.store(out + head + rows[:, None] * WIDTH, total / mass[:, None])
