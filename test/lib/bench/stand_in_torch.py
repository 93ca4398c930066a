"""Stands in for a PyTorch with a GPU, and logs a letter for each call that timing makes."""

import os
import sys
from types import SimpleNamespace

log = open(os.environ["CUDA_LOG"], "ab", buffering=0)


def note(letter):
    log.write(letter.encode())


def make_event(enable_timing):
    assert enable_timing
    return SimpleNamespace(record=lambda: note("r"), elapsed_time=lambda _: 0.25)


def empty(size, dtype, device):
    assert (size, dtype, device) == (100, "int8", "cuda")
    return SimpleNamespace(zero_=lambda: note("f"))


int8 = "int8"
cuda = SimpleNamespace(
    is_initialized=lambda: True,
    synchronize=lambda: note("s"),
    current_device=lambda: 0,
    get_device_properties=lambda _: SimpleNamespace(L2_cache_size=50),
    Event=make_event,
)
sys.modules["torch"] = sys.modules[__name__]
