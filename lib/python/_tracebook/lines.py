"""Which line of the user's code was running at each moment.

PyTorch's profiler names each Python frame by the line of its `def`, and a method or an operator
such as `@` has no frame at all, so its trace alone cannot say which line called an operator.
"""

from __future__ import annotations

import bisect
import contextlib
import os
import re
import sys
import sysconfig
import time
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from .source import OWN_FOLDER

LIBRARIES = (os.path.dirname(OWN_FOLDER), sysconfig.get_path("stdlib"), "<frozen", "<string")


class LineLog:
    def __init__(self) -> None:
        # On the clock of the profiler, in nanoseconds.
        self.times: list[int] = []
        self.lines: list[tuple[CodeType, int] | None] = []
        self.is_users: dict[str, bool] = {}
        # Otherwise an older torch.compile tries to compile these, when they run inside its code.
        with contextlib.suppress(AttributeError):
            for method in (self.belongs, self.on_call, self.on_line):
                sys.modules["torch"]._C._dynamo.eval_frame.skip_code(method.__code__)

    def belongs(self, frame: FrameType) -> bool:
        file = frame.f_code.co_filename
        if file not in self.is_users:
            self.is_users[file] = not (file.startswith(LIBRARIES) or "-packages/" in file)
        return self.is_users[file]

    def on_call(self, frame: FrameType, *_: object) -> Callable[..., object] | None:
        """For sys.settrace."""
        return self.on_line if self.belongs(frame) else None

    def on_line(self, frame: FrameType | None, event: str, _: object) -> Callable[..., object]:
        if event == "return":
            frame = frame.f_back
            while frame and not self.belongs(frame):
                frame = frame.f_back
        self.times.append(time.time_ns())
        self.lines.append(frame and (frame.f_code, frame.f_lineno))
        return self.on_line

    def mark(self, events: list[dict[str, Any]], base: int, thread: int) -> None:
        """Gives each outermost forward operator of the thread its "Calling frame"."""
        spans = [
            (float(event["ts"]), float(event["dur"]), event)
            for event in events
            if event.get("cat") == "cpu_op" and event.get("tid") == thread and "dur" in event
        ]
        busy_until = -1.0
        for start, length, event in sorted(spans, key=lambda span: (span[0], -span[1])):
            if start < busy_until:
                continue
            # The middle, because the two clocks can disagree by a microsecond.
            first, middle, last = (
                bisect.bisect(self.times, base + round((start + share * length) * 1e3)) - 1
                for share in (0.25, 0.5, 0.75)
            )
            # A backward operator has the line of its forward one, which AccumulateGrad lacks.
            is_backward = bool(re.match("autograd::engine(?!.*AccumulateGrad)", event["name"]))
            # One with lines inside it, such as a custom Function, leaves the marks to its children.
            if first != last and not is_backward:
                continue
            busy_until = start + length
            if middle >= 0 and self.lines[middle] and not is_backward:
                code, line = self.lines[middle]
                frame = f"{code.co_filename}({line}): {code.co_name}"
                event.setdefault("args", {})["Calling frame"] = frame
