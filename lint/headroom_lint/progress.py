"""A progress bar for runs that take long enough to need one."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from headroom_lint.terminal import is_interactive

T = TypeVar("T")

DELAY_SECONDS = 1.0
_REDRAW_SECONDS = 0.1
_WIDTH = 20
_CLEAR_LINE = "\r\x1b[K"


def with_progress(items: Iterable[T], total: int, label: str = "checking") -> Iterator[T]:
    """Draws on standard error, only if that is a terminal, and leaves nothing behind."""
    if not is_interactive(sys.stderr):
        yield from items
        return
    due, drawn = time.monotonic() + DELAY_SECONDS, False
    try:
        for done, item in enumerate(items, 1):
            if (now := time.monotonic()) >= due:
                bar = "#" * min(_WIDTH, _WIDTH * done // total)
                _draw(f"{label} [{bar:-<{_WIDTH}}] {done}/{total}")
                due, drawn = now + _REDRAW_SECONDS, True
            yield item
    finally:
        if drawn:
            _draw("")


def _draw(line: str) -> None:
    print(_CLEAR_LINE + line, end="", file=sys.stderr, flush=True)
