"""Settings of the whole process that a set-up may change. Each subject runs under its own."""

from __future__ import annotations

import contextlib
import functools
import gc
import os
import sys
from collections.abc import Callable
from typing import Any

# Under `torch`: a function that reads and one that sets, or an attribute.
TORCH_FUNCTIONS = [
    ("is_grad_enabled", "set_grad_enabled"),
    ("get_default_dtype", "set_default_dtype"),
    ("get_default_device", "set_default_device"),
    ("get_float32_matmul_precision", "set_float32_matmul_precision"),
    ("are_deterministic_algorithms_enabled", "use_deterministic_algorithms"),
    ("get_num_threads", "set_num_threads"),
]
TORCH_ATTRIBUTES = [
    "backends.mkldnn.enabled",
    "backends.cudnn.enabled",
    "backends.cudnn.benchmark",
    "backends.cudnn.deterministic",
    "backends.cudnn.allow_tf32",
]

Setting = tuple[Callable[[], object], Callable[[Any], object]]


def set_environment(variables: dict[str, str]) -> None:
    for name in set(os.environ) - set(variables):
        del os.environ[name]
    os.environ.update(variables)


def known_settings() -> dict[str, Setting]:
    settings: dict[str, Setting] = {
        "gc": (gc.isenabled, lambda on: (gc.enable if on else gc.disable)()),
        "folder": (os.getcwd, os.chdir),
        "sys.path": (sys.path.copy, functools.partial(sys.path.__setitem__, slice(None))),
        "os.environ": (os.environ.copy, set_environment),
    }
    if decimal := sys.modules.get("decimal"):
        settings["precision"] = (
            lambda: decimal.getcontext().prec,
            lambda digits: setattr(decimal.getcontext(), "prec", digits),
        )
    torch = sys.modules.get("torch")
    for read, write in TORCH_FUNCTIONS:
        with contextlib.suppress(AttributeError):
            settings[read] = (getattr(torch, read), getattr(torch, write))
    for path in TORCH_ATTRIBUTES:
        with contextlib.suppress(AttributeError):
            *outer, name = path.split(".")
            owner = functools.reduce(getattr, outer, torch)
            settings[path] = tuple(
                functools.partial(use, owner, name) for use in (getattr, setattr)
            )
    return settings


class Settings:
    def __init__(self) -> None:
        self.known: dict[str, Setting] = {}
        self.original: dict[str, object] = {}
        self.current: dict[str, object] = {}
        self.note()

    def note(self) -> dict[str, object]:
        """Those that now differ from what they were when they were first seen."""
        self.known = known_settings()
        self.current = {}
        for name, (read, _) in self.known.items():
            # PyTorch refuses to give some, once a newer way of setting them has been used.
            with contextlib.suppress(RuntimeError):
                value = read()
                if self.original.setdefault(name, value) != value:
                    self.current[name] = value
        return self.current

    def use(self, changes: dict[str, object]) -> None:
        if changes == self.current:
            return
        for name in {*changes, *self.current}:
            self.known[name][1](changes.get(name, self.original[name]))
        self.current = changes

    def use_in_this_thread(self) -> None:
        for name in ("is_grad_enabled", "precision"):
            if name in self.original:
                self.known[name][1](self.current.get(name, self.original[name]))
