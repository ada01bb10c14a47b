#!/usr/bin/python3
"""Computes y = a x + y with PyOpenCL, checks it, and times the kernel with its event."""

import numpy as np
import pyopencl as cl

SOURCE = """
kernel void saxpy(global float *y, global const float *x, float a)
{
    y[get_global_id(0)] += a * x[get_global_id(0)];
}
"""


def main() -> int:
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    x = np.arange(1 << 20, dtype=np.float32)
    y = np.ones_like(x)
    device_x, device_y = (cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=a) for a in (x, y))

    event = cl.Program(context, SOURCE).build().saxpy(queue, x.shape, (256,), device_y, device_x, np.float32(2))
    cl.enqueue_copy(queue, y, device_y)

    wrong = np.count_nonzero(y != 2 * x + 1)
    microseconds = (event.profile.end - event.profile.start) / 1e3
    print(f"{wrong} wrong of {x.size}; kernel {microseconds:.1f} us on {queue.device.name}")
    return int(wrong != 0)


if __name__ == "__main__":
    raise SystemExit(main())
