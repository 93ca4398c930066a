"""Times a kernel for main.js with CuPy's or Triton's own tools, and prints microseconds."""

import json
import statistics
import sys

CALLS = 20


def with_cupy(request):
    import cupy
    import numpy
    from cupyx.profiler import benchmark

    launches = request["launches"]
    names = sorted({launch["name"] for launch in launches})
    module = cupy.RawModule(
        code=request["source"], options=("--std=c++17",), name_expressions=names
    )
    ids = {arg for launch in launches for arg in launch["args"] if isinstance(arg, int)}
    buffers = {one: cupy.random.random(request["length"], dtype=cupy.float32) for one in ids}

    def argument(arg):
        return (
            buffers[arg] if isinstance(arg, int) else numpy.frombuffer(bytes(arg), numpy.uint32)[0]
        )

    ready = [
        (
            module.get_function(one["name"]),
            tuple(one["grid"]),
            tuple(one["block"]),
            tuple(map(argument, one["args"])),
            one["sharedBytes"],
        )
        for one in launches
    ]

    # Several calls in a row, so that the first launch's delay hardly counts.
    def work():
        for _ in range(CALLS):
            for kernel, grid, block, args, shared in ready:
                kernel(grid, block, args, shared_mem=shared)

    return statistics.median(benchmark(work, n_repeat=30, n_warmup=20).gpu_times[0]) * 1e6 / CALLS


def with_triton(request):
    global tl
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def saxpy(n, a, x, y):
        at = tl.program_id(0) * 1024 + tl.arange(0, 1024)
        tl.store(y + at, a * tl.load(x + at, at < n) + tl.load(y + at, at < n), at < n)

    n = request["length"]
    x, y = torch.rand(n, device="cuda"), torch.rand(n, device="cuda")
    launch = saxpy[(triton.cdiv(n, 1024),)]
    return (
        triton.testing.do_bench(lambda: launch(n, 2.0, x, y, num_warps=8), return_mode="median")
        * 1e3
    )


request = json.load(sys.stdin)
print({"cupy": with_cupy, "triton": with_triton}[request["peer"]](request))
