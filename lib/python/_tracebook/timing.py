"""The requests of lib/bench/python/. A group is the subjects of one measurement."""

from __future__ import annotations

import contextlib
import os
import random
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

from . import pools, values
from .statement import Statement, active_cuda
from .usage import Meter


class Group:
    def __init__(self, subjects: list[dict[str, Any]]) -> None:
        self.members = [Statement(**subject) for subject in subjects]
        self.sizes: pools.Sizes | None = None
        self.meter = Meter()

    def find_pools(self) -> None:
        if self.sizes:
            self.sizes.set(None)
        if any(member.threads for member in self.members):
            self.sizes = pools.Sizes()

    @contextlib.contextmanager
    def using(self, index: int) -> Iterator[Statement]:
        member = self.members[index]
        try:
            if self.sizes:
                self.sizes.set(member.threads)
            yield member
        except BaseException as error:
            with contextlib.suppress(Exception):
                error.tracebook_member = index
                member.parse()
            raise


groups: dict[int, Group] = {}


def set_up(group: int, order: list[int]) -> float:
    """Makes every member's variables afresh, and gives the microseconds that took."""
    start = time.perf_counter()
    for member in groups[group].members:
        member.release()
    for index in order:
        with groups[group].using(index) as member:
            member.set_up()
    return (time.perf_counter() - start) * 1e6


def open_group(group: int, subjects: list[dict[str, Any]]) -> dict[str, Any]:
    opened = groups[group] = Group(subjects)
    everyone = list(range(len(subjects)))
    setting_up = set_up(group, everyone)
    opened.find_pools()
    start = time.perf_counter()
    for index in everyone:
        with opened.using(index) as member:
            member.time(1)
    first_calls = (time.perf_counter() - start) * 1e6
    # A statement may load a library of its own.
    opened.find_pools()
    return {
        "settingUp": setting_up,
        "firstCalls": first_calls,
        "hasPools": bool(opened.sizes and opened.sizes.pools),
        "usesCuda": bool(active_cuda()),
    }


def leaves_spinning(group: int) -> bool:
    """Whether any member leaves threads busy after it has returned."""
    for index in range(len(groups[group].members)):
        with groups[group].using(index) as member:
            member.time(1)
        if pools.are_spinning():
            return True
    return False


def close_group(group: int) -> None:
    closed = groups.pop(group, None)
    if closed:
        closed.meter.close()
        if closed.sizes:
            closed.sizes.set(None)
        for member in closed.members:
            member.release()


def run_blocks(group: int, plan: list[list[int]], settle: bool) -> list[list[float | None]]:
    """With `settle`, a block first wakes its threads, and afterwards waits until they sleep."""
    opened, blocks = groups[group], []
    for index, calls in plan:
        with opened.using(index) as member:
            if settle and calls > 1:
                member.time(1)
            before = opened.meter.read(is_after=False)
            wall = member.time(calls)
            after = opened.meter.read(is_after=True)
        blocks.append([wall, *(None if a is None else b - a for a, b in zip(before, after))])
        if settle:
            pools.wait_until_quiet()
    return blocks


@contextlib.contextmanager
def seeded() -> Iterator[None]:
    """The same random numbers each time, and the user's own sequences undisturbed."""
    numpy, torch = sys.modules.get("numpy"), sys.modules.get("torch")
    with contextlib.ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        random.seed(0)
        if numpy:
            undo.callback(numpy.random.set_state, numpy.random.get_state())
            numpy.random.seed(0)
        if torch:
            cuda = active_cuda()
            undo.enter_context(torch.random.fork_rng(range(cuda.device_count() if cuda else 0)))
            (torch.manual_seed if cuda else torch.default_generator.manual_seed)(0)
        yield


def result_of(group: int, index: int) -> object:
    with groups[group].using(index) as member, seeded():
        member.set_up()
        return values.encode(member.value())


def time_idle(calls: int) -> float:
    idle = Statement("pass")
    idle.set_up()
    return idle.time(calls) / calls


def call_together(group: int, index: int, callers: int, seconds: float) -> dict[str, Any]:
    """Threads that each run the statement over and over, on the same variables."""
    latencies: list[float] = []
    errors: list[BaseException] = []
    stop = threading.Event()

    def call(member: Statement) -> None:
        try:
            while True:
                latencies.append(member.time(1))
                if stop.is_set():
                    return
        except BaseException as error:
            errors.append(error)
            stop.set()

    with groups[group].using(index) as member:
        threads = [
            threading.Thread(target=call, args=[member], daemon=True) for _ in range(callers)
        ]
        start = time.perf_counter()
        try:
            for thread in threads:
                thread.start()
            stop.wait(seconds)
        finally:
            stop.set()
        for thread in threads:
            thread.join()
        if errors:
            raise errors[0]
    return {"latencies": latencies, "elapsed": (time.perf_counter() - start) * 1e6}


def run_between_marks(subject: dict[str, Any], counts: list[int]) -> None:
    """For Callgrind, which writes its counts at each call of getpriority."""
    member = Statement(**subject)
    member.set_up()
    pools.Sizes().set(1)
    for calls in counts:
        os.getpriority(os.PRIO_PROCESS, 0)
        member.time(calls)
        os.getpriority(os.PRIO_PROCESS, 0)


REQUESTS = {
    "openGroup": open_group,
    "closeGroup": close_group,
    "setUp": set_up,
    "leavesSpinning": leaves_spinning,
    "runBlocks": run_blocks,
    "resultOf": result_of,
    "timeIdle": time_idle,
    "callTogether": call_together,
    "runBetweenMarks": run_between_marks,
}
