import os
import subprocess
import sys
import textwrap

import pytest


def pytest_addoption(parser):
    parser.addoption("--gpus", default="mi300x", help="the GPUs for Triton's kernels, with commas")


def pytest_generate_tests(metafunc):
    if "each_gpu" in metafunc.fixturenames:
        metafunc.parametrize("each_gpu", metafunc.config.getoption("gpus").split(","), indirect=True, scope="module")


@pytest.fixture(scope="module")
def each_gpu(request):
    import wavejit.triton

    return wavejit.triton.use(request.param)


@pytest.fixture
def run_python(tmp_path):
    """Runs a program in a process of its own, and returns what it printed."""

    def run(text):
        (tmp_path / "program.py").write_text(textwrap.dedent(text))
        done = subprocess.run([sys.executable, "program.py"], cwd=tmp_path, env=os.environ, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
