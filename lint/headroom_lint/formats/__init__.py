"""Report formats. Each module has `render(results) -> str`."""

from importlib import import_module

from headroom_lint.checking import Results

FORMATS = ("text", "json")


def render(name: str, results: Results) -> str:
    report: str = import_module(f"{__name__}.{name}").render(results)
    return report
