#!/usr/bin/python3
"""Times kernels with Python's own clock, by each way of waiting. Prints the way, those seconds and the events'."""

import threading
import time

import pyopencl as cl

SOURCE = "kernel void scale(global float *x) { x[get_global_id(0)] *= 3; }"
ITEMS = 1 << 16
DONE = cl.command_execution_status.COMPLETE


def poll(event: cl.Event) -> None:
    while event.command_execution_status != DONE:
        pass


def await_callback(event: cl.Event) -> None:
    called = threading.Event()
    event.set_callback(DONE, lambda _: called.set())
    called.wait()


context = cl.Context(cl.get_platforms()[0].get_devices())
queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
scale = cl.Program(context, SOURCE).build().scale
values = cl.Buffer(context, cl.mem_flags.READ_WRITE, 4 * ITEMS)
scale(queue, (ITEMS,), None, values).wait()
for name, wait in {"finish": lambda _: queue.finish(), "wait": cl.Event.wait, "poll": poll, "callback": await_callback}.items():
    began = time.perf_counter()
    events = [scale(queue, (ITEMS,), None, values) for _ in range(20)]
    wait(events[-1])
    print(name, time.perf_counter() - began, (events[-1].profile.end - events[0].profile.start) / 1e9)
