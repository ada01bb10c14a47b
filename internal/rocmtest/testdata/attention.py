"""Has IREE compile and run attention.mlir, and holds it to NumPy. The arguments are IREE's folder and a seed."""

import subprocess
import sys
from pathlib import Path

import numpy as np

iree, source = Path(sys.argv[1], "iree"), Path(__file__).with_suffix(".mlir")
x, wq, wk, wv = inputs = np.random.default_rng(int(sys.argv[2])).standard_normal((4, 32, 32), np.float32) / 4
for at, array in enumerate(inputs):
    np.save(f"{at}.npy", array)

target = ["--iree-hal-target-device=hip", "--iree-rocm-target=gfx942"]
subprocess.run([iree / "compiler/_mlir_libs/iree-compile", *target, source, "-o", "attention.vmfb"], check=True)
call = ["--module=attention.vmfb", "--function=attend", *(f"--input=@{at}.npy" for at in range(len(inputs))), "--output=@out.npy"]
subprocess.run([iree / "_runtime_libs/iree-run-module", "--device=hip", *call], check=True)

weights = np.exp(x @ wq @ (x @ wk).T)
np.testing.assert_allclose(np.load("out.npy"), x + weights / weights.sum(1, keepdims=True) @ x @ wv, atol=1e-4)
print("the outputs agree on HIP")
