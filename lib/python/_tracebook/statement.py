"""A statement to time, with variables of its own."""

from __future__ import annotations

import ast
import copy
import itertools
import symtable
import sys
import time
from collections.abc import Callable
from typing import Any

from . import source, values

STATEMENT, SETUP = "<statement>", "<setup>"

LOOP = """
def statement(_tracebook_calls):
    global _tracebook_none
    for _tracebook_call in _tracebook_calls:
        pass
"""

# More than any GPU's L2 cache, for a PyTorch that does not give the size.
FLUSH_BYTES = 256 << 20


def active_cuda() -> Any:
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    return cuda if cuda and cuda.is_initialized() else None


class Statement:
    def __init__(
        self,
        code: str,
        setup: str = "",
        variables: dict[str, Any] | None = None,
        threads: int | None = None,
        flush: bool = False,
    ) -> None:
        self.code, self.setup, self.given = code, setup, variables or {}
        self.threads, self.flush = threads, flush
        self.variables: dict[str, Any] = {}
        self.loop: Callable[[object], None] | None = None
        self.flusher: Any = None

    def release(self) -> None:
        self.loop = None
        self.variables.clear()

    def parse(self) -> tuple[ast.Module, ast.Module]:
        """Also makes this subject's text the one that tracebacks show."""
        return source.parse(self.setup, SETUP), source.parse(self.code, STATEMENT)

    def set_up(self) -> None:
        """Starts from the variables of %%python cells, but assigns only to a copy of them."""
        setup, tree = self.parse()
        given = {name: values.decode(value) for name, value in self.given.items()}
        self.variables = {**vars(source.MAIN), **given}
        source.evaluate(setup, SETUP, self.variables)

        module = ast.parse(LOOP)
        declaration, loop = module.body[0].body
        # As at the top level, `x += 1` works on the set-up's x.
        declaration.names += symtable.symtable(
            ast.unparse(tree), STATEMENT, "exec"
        ).get_identifiers()
        loop.body = copy.deepcopy(tree.body) or loop.body
        made: dict[str, Any] = {}
        exec(compile(module, STATEMENT, "exec", dont_inherit=True), self.variables, made)
        self.loop = made["statement"]

    def value(self) -> object:
        tree = self.parse()[1]
        value = source.evaluate(tree, STATEMENT, self.variables)
        last = tree.body[-1] if tree.body else None
        target = last.targets[0] if isinstance(last, ast.Assign) else getattr(last, "target", None)
        is_assigned = isinstance(target, ast.Name) and not isinstance(last, ast.For)
        return self.variables[target.id] if is_assigned else value

    def time(self, calls: int) -> float:
        """The microseconds that the calls take, until the GPU has finished them too."""
        cuda, loop, clock = active_cuda(), self.loop, time.perf_counter_ns
        if cuda and self.flush:
            return self.time_cold(calls, cuda)
        repeats = itertools.repeat(None, calls)
        if cuda:
            cuda.synchronize()
        start = clock()
        loop(repeats)
        if cuda:
            cuda.synchronize()
        return (clock() - start) / 1e3

    def time_cold(self, calls: int, cuda: Any) -> float:
        """Overwrites the L2 cache before each call, and times the call alone by device events."""
        if self.flusher is None:
            torch = sys.modules["torch"]
            device = cuda.get_device_properties(cuda.current_device())
            size = 2 * getattr(device, "L2_cache_size", 0) or FLUSH_BYTES
            self.flusher = torch.empty(size, dtype=torch.int8, device="cuda")
        events = [[cuda.Event(enable_timing=True) for _ in "ab"] for _ in range(calls)]
        for start, end in events:
            self.flusher.zero_()
            start.record()
            self.loop((None,))
            end.record()
        cuda.synchronize()
        return sum(start.elapsed_time(end) for start, end in events) * 1e3
