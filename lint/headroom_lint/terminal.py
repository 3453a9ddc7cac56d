"""Output to a terminal or a pipe."""

import os
import sys
from typing import TextIO


def is_interactive(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def wants_colour() -> bool:
    return is_interactive(sys.stdout) and not os.environ.get("NO_COLOR")
