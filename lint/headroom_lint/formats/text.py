"""The report for people."""

from collections import Counter
from collections.abc import Callable, Iterator

from headroom_lint.checking import Results
from headroom_lint.diagnostics import Diagnostic
from headroom_lint.spots import Spot
from headroom_rules.findings import Severity
from headroom_rules.wording import counted, listed, printable

_Paint = Callable[[str, str], str]
_SEVERITY_CODES = {Severity.ERROR: "1;31", Severity.WARNING: "1;33", Severity.NOTE: "1;36"}
_BOLD, _DIM, _GREEN = "1", "2", "32"


def render(results: Results, *, colour: bool = False) -> str:
    def paint(text: str, code: str) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if colour else text

    blocks = ["\n".join(_block(diagnostic, paint)) for diagnostic in results.diagnostics]
    return "\n\n".join([*blocks, "\n".join([paint(summary(results), _BOLD), *map(printable, results.hints)])]) + "\n"


def summary(results: Results) -> str:
    counts = Counter(diagnostic.severity for diagnostic in results.diagnostics)
    found = [counted(counts[severity], str(severity)) for severity in reversed(Severity) if counts[severity]]
    text = f"{listed(found) or 'No findings'} in {counted(results.objects, 'object')}"
    text += f" from {counted(len(results.checked), 'file')}"
    if results.suppressed:
        text += f"; {results.suppressed} suppressed"
    if results.skipped:
        reasons = ", ".join(f"{reason}: {count}" for reason, count in sorted(results.skipped.items()))
        text += f"; {counted(results.skipped.total(), 'file')} skipped ({reasons})"
    return f"{text}."


def _block(diagnostic: Diagnostic, paint: _Paint) -> Iterator[str]:
    code = _SEVERITY_CODES[diagnostic.severity]
    yield f"{paint(f'{diagnostic.severity}[{diagnostic.rule}]', code)} {paint(printable(diagnostic.subject), _BOLD)}"
    yield f"  {printable(diagnostic.problem)}"
    for spot in (diagnostic.spot, *diagnostic.related):
        yield from _excerpt(spot, code, paint)
    if diagnostic.via:
        yield f"  rendered from {printable(listed(diagnostic.via))}"
    if diagnostic.effect:
        yield f"  {printable(diagnostic.effect)}"
    if diagnostic.advice:
        yield f"  {paint('fix:', _GREEN)} {printable(diagnostic.advice)}"


def _excerpt(spot: Spot, code: str, paint: _Paint) -> Iterator[str]:
    place = printable(spot.file) + (f":{spot.line}:{spot.column}" if spot.line else "")
    label = f" {printable(spot.label)}" if spot.label else ""
    if spot.excerpt is None:
        yield f"  {place}{label}"
        return
    before, marked, after = spot.excerpt
    number = f"{spot.line:>5}"
    yield f"  {place}"
    yield f"{paint(f'{number} |', _DIM)} {before}{marked}{after}"
    yield f"{paint(' ' * len(number) + ' |', _DIM)} {' ' * len(before)}{paint('^' * max(1, len(marked)) + label, code)}"
