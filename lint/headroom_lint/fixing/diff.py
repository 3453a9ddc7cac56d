"""The drafts as a unified diff that `patch -p1` applies."""

import difflib
import re
from collections.abc import Iterable, Iterator

from headroom_lint.fixing.session import Draft
from headroom_rules.wording import printable

_MOST_CONTEXT = 3
_PLAIN_KEYS = (
    "apiVersion|kind|name|namespace|image|imagePullPolicy|restartPolicy|serviceAccountName|cpu|memory|storage"
    "|ephemeral-storage|containerPort|port|protocol|replicas|mountPath|path|type|medium|sizeLimit|maxPods"
    r"|autoSizingReserved|\w+fs\.\w+|memory\.available|[\w.]+\.openshift\.io/[\w-]*"
)
# Punctuation, keys, the values of keys that hold no secret, and comments that assign nothing.
_HARMLESS = re.compile(
    r"(?:[\s{}\[\],\ufeff-]"
    rf"""|["']?(?:{_PLAIN_KEYS})["']?: *["']?[\w./:@%-]*["']?(?![^\s,}}\]])"""
    r"""|["']?[\w./-]+["']?:(?![^\s{\[]))*"""
    r"(?:#(?!.*(?i:[=:]|pass|secret|token|key)).*\n?)?"
)
_CREDENTIAL = re.compile(
    r"(?<![\w-])-D[\w.-]+=|://[^\s/:]+:[^\s/]+@|\bSecret\b"
    r"""|(?i:(?:pass|pwd|secret|token|credential|key)[\w.-]{0,40}(?:=|["']?, *["']?value))"""
)
_WORD = re.compile(r"""[^\s,;"'{}\[\]\\]+""")


def unified_diff(drafts: Iterable[Draft], *, for_terminal: bool) -> bytes:
    lines = (line for draft in drafts for line in _file_diff(draft))
    if for_terminal:
        lines = (printable(line.rstrip("\r\n").expandtabs()) + "\n" for line in lines)
    return "".join(lines).encode(errors="surrogateescape")


def _file_diff(draft: Draft) -> Iterator[str]:
    mark = "\ufeff" if draft.original.mark else ""
    old, new = (re.findall(r"[^\n]*\n|[^\n]+", mark + text) for text in (draft.original.text, draft.text))
    # A tab tells patch where a name with spaces ends.
    name = printable(draft.name.lstrip("/")) + ("\t" if " " in draft.name else "")
    yield f"--- a/{name}\n"
    yield f"+++ b/{name}\n"
    matcher = difflib.SequenceMatcher(None, old, new)
    changes = [opcode for opcode in matcher.get_opcodes() if opcode[0] != "equal"]
    context = min(_safe_context(old, start, end) for _, start, end, _, _ in changes) if changes else 0
    for hunk in matcher.get_grouped_opcodes(context):
        yield f"@@ -{_range(hunk[0][1], hunk[-1][2])} +{_range(hunk[0][3], hunk[-1][4])} @@\n"
        for operation, start, end, new_start, new_end in hunk:
            before, after = old[start:end], new[new_start:new_end]
            if operation == "equal":
                yield from _marked(" ", before)
            else:
                yield from _marked("-", [_masked(line, after) for line in before])
                yield from _marked("+", [_masked(line, before) for line in after])


def _masked(line: str, counterpart: list[str]) -> str:
    """Of a changed line that seems to hold a password, only the words that change."""
    if not _CREDENTIAL.search(line):
        return line
    unchanged = {word for other in counterpart for word in _WORD.findall(other)}
    words = (word for word in _WORD.findall(line) if word not in unchanged and not _CREDENTIAL.search(word))
    indent = line[: len(line) - len(line.lstrip())]
    return f"{indent}... {' ... '.join(words)} ...  (masked: the line may hold a password)\n"


def _safe_context(lines: list[str], start: int, end: int) -> int:
    """A neighbouring line may hold a password, and a diff ends up in logs."""
    for distance in range(_MOST_CONTEXT):
        neighbours = (lines[index] for index in (start - 1 - distance, end + distance) if 0 <= index < len(lines))
        if not all(_is_harmless(line) for line in neighbours):
            return distance
    return _MOST_CONTEXT


def _is_harmless(line: str) -> bool:
    match = _HARMLESS.match(line)
    return match is not None and match.end() == len(line)


def _range(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


def _marked(sign: str, lines: list[str]) -> Iterator[str]:
    for line in lines:
        if line.endswith("\n"):
            yield sign + line
        else:
            yield f"{sign}{line}\n"
            yield "\\ No newline at end of file\n"
