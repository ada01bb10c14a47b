"""`pytest --wavejit=GPU` runs the tests' Triton kernels on an emulated GPU."""

import pytest

from wavejit import GPU, Error

_GPU = pytest.StashKey[GPU]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("wavejit", "Triton kernels on an emulated AMD GPU")
    group.addoption("--wavejit", metavar="GPU", help="run them on this GPU, such as mi300x")
    group.addoption("--wavejit-timing", choices=["off", "sampled", "detailed"], help="the default is sampled")
    group.addoption("--wavejit-check", action="store_true", help="fail a launch in which checking finds errors")
    group.addoption("--wavejit-set", action="append", metavar="KEY=VALUE", help="override a parameter of the GPU")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Comes before any conftest.py, which may ask Triton for its device as it is imported."""
    given = early_config.known_args_namespace
    if given.wavejit is None:
        if given.wavejit_timing or given.wavejit_check or given.wavejit_set:
            raise pytest.UsageError("the --wavejit-* options need --wavejit=GPU")
        return
    try:
        from wavejit.triton import use

        early_config.stash[_GPU] = use(
            given.wavejit, timing=given.wavejit_timing or "sampled", check=given.wavejit_check, set=given.wavejit_set or ()
        )
    except (Error, ImportError) as cause:
        raise pytest.UsageError(f"--wavejit: {cause}") from None


def pytest_report_header(config: pytest.Config) -> str | None:
    gpu = config.stash.get(_GPU, None)
    return None if gpu is None else f"wavejit: {gpu.name} ({gpu.target}), timing {gpu.timing}"
