"""Benchmarks and autotuning in simulated time, which one launch gives without noise."""

import math
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import triton.testing
from triton.runtime.autotuner import Autotuner

from wavejit._errors import InvalidError
from wavejit._records import collect
from wavejit.triton._launcher import Function

_MODES = ("min", "max", "mean", "median", "all")


def require_timing() -> None:
    if Function.gpu.timing == "off":
        raise InvalidError('there is no simulated time with timing="off": choose "sampled" or "detailed"')


def do_bench(
    fn: Callable[[], Any],
    warmup: float = 25,
    rep: float = 100,
    grad_to_none: Sequence[Any] | None = None,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
) -> float | list[float]:
    """Triton's do_bench, which empties the caches before a timed call."""
    return _summarize(_milliseconds(fn, grad_to_none, evict=True), quantiles, return_mode)


def do_bench_cudagraph(
    fn: Callable[[], Any],
    rep: float = 20,
    grad_to_none: Sequence[Any] | None = None,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
) -> float | list[float]:
    """Triton's do_bench_cudagraph, which leaves the caches warm."""
    return _summarize(_milliseconds(fn, grad_to_none, evict=False), quantiles, return_mode)


def bench_for_tuning(fn: Callable[[], Any], **options: Any) -> float | list[float]:
    """do_bench, but without timing all configurations tie, so that the first that runs is chosen."""
    if Function.gpu.timing != "off":
        return do_bench(fn, **options)
    fn()
    return _summarize(0.0, options.get("quantiles"), options.get("return_mode", "mean"))


def _milliseconds(fn: Callable[[], Any], grad_to_none: Sequence[Any] | None, evict: bool) -> float:
    require_timing()
    fn()
    for tensor in grad_to_none or ():
        tensor.grad = None
    if evict:
        Function.gpu.evict_caches()
    with collect() as launches:
        fn()
    seconds = [launch.seconds or 0.0 for launch in launches if launch._thread == threading.get_ident()]
    if not seconds:
        warnings.warn("the function launched no kernel, so it has no simulated time", stacklevel=4)
        return math.nan
    return 1000 * sum(seconds)


def _summarize(milliseconds: float, quantiles: Sequence[float] | None, mode: str) -> float | list[float]:
    if mode not in _MODES:
        raise InvalidError(f"return_mode must be one of {', '.join(_MODES)}, not {mode!r}")
    if quantiles is not None:
        return milliseconds if len(quantiles) == 1 else [milliseconds] * len(quantiles)
    return [milliseconds] if mode == "all" else milliseconds


# These two run with the globals of triton.testing.
def _call_do_bench(*args: Any, **kwargs: Any) -> Any:
    from wavejit.triton import _bench

    return _bench.do_bench(*args, **kwargs)


def _call_do_bench_cudagraph(*args: Any, **kwargs: Any) -> Any:
    from wavejit.triton import _bench

    return _bench.do_bench_cudagraph(*args, **kwargs)


def _tune_afresh(tuner: Autotuner, key: Any, configs: Any, bench: Callable[[], None]) -> bool:
    bench()
    return False


def replace_tritons() -> None:
    """Puts our benchmarks in the place of Triton's, which would launch for 100 ms of simulated time."""
    # Changing their code also reaches those who have imported them by name.
    for theirs, ours in (
        (triton.testing.do_bench, _call_do_bench),
        (triton.testing.do_bench_cudagraph, _call_do_bench_cudagraph),
    ):
        theirs.__code__, theirs.__defaults__ = ours.__code__, None
    # Choices on disk are kept by target alone, so other descriptions and real GPUs would get ours.
    Autotuner.check_disk_cache = _tune_afresh
