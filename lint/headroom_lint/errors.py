import click

from headroom_rules.wording import printable


class Refusal(click.ClickException):
    """The run cannot be made as asked: bad usage, bad configuration or missing input."""

    exit_code = 2

    def __init__(self, message: str) -> None:
        super().__init__("\n".join(printable(line) for line in message.split("\n")))
