"""Runs a small transformer in tinygrad, and holds it to the same model in NumPy."""

import sys

import numpy as np
from tinygrad import Device, Tensor

LAYERS, TOKENS, WIDTH, HEADS, WORDS = 2, 24, 64, 4, 100

random = np.random.default_rng(int(sys.argv[1]))
tokens = random.integers(WORDS, size=TOKENS, dtype=np.int32)


def weights(rows, columns):
    return random.standard_normal((rows, columns), np.float32) / rows**0.5


embedding = weights(WORDS, WIDTH)
layers = [[*(weights(WIDTH, WIDTH) for _ in range(4)), weights(WIDTH, 4 * WIDTH), weights(4 * WIDTH, WIDTH)] for _ in range(LAYERS)]


def in_tinygrad():
    x = Tensor(embedding)[Tensor(tokens)]
    for layer in layers:
        *qkv, mix, up, down = map(Tensor, layer)
        q, k, v = ((x.layernorm() @ w).reshape(TOKENS, HEADS, -1).transpose(0, 1) for w in qkv)
        x = x + q.scaled_dot_product_attention(k, v, is_causal=True).transpose(0, 1).reshape(TOKENS, WIDTH) @ mix
        x = (x + (x.layernorm() @ up).silu() @ down).realize()
    return (x @ Tensor(embedding).T).numpy()


def normalized(x):
    return (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)


def in_numpy():
    x = embedding[tokens].astype(np.float64)
    for *qkv, mix, up, down in layers:
        q, k, v = ((normalized(x) @ w).reshape(TOKENS, HEADS, -1).swapaxes(0, 1) for w in qkv)
        scores = np.tril(np.exp(q @ k.swapaxes(1, 2) / (WIDTH / HEADS) ** 0.5))
        x = x + (scores / scores.sum(2, keepdims=True) @ v).swapaxes(0, 1).reshape(TOKENS, WIDTH) @ mix
        hidden = normalized(x) @ up
        x = x + hidden / (1 + np.exp(-hidden)) @ down
    return x @ embedding.T


np.testing.assert_allclose(in_tinygrad(), in_numpy(), atol=1e-4)
print("the logits agree on", Device.DEFAULT)
