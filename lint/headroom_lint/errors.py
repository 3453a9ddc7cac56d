import sys

from headroom_rules.wording import printable


class Refusal(Exception):
    """The run cannot be made as asked: bad usage, bad configuration or missing input."""

    def report(self) -> int:
        """Prints the cause, and returns the exit status."""
        print("Error:", "\n".join(map(printable, str(self).split("\n"))), file=sys.stderr)
        return 2
