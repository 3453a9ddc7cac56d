"""A shortcut for the commonest YAML: block style with one entry a line.

Manifests repeat most of their lines, so each distinct line is analysed once, which is several times quicker than
handling libyaml's events. Whatever is not plainly of this form is left to libyaml, and so is every error.
"""

import re
from typing import Any

from headroom_rules.reading.errors import DEEPEST_NESTING, ReadError
from headroom_rules.reading.scalars import plain_value

_LINE = re.compile(r"( *)(- +)?(?:([A-Za-z][\w./-]{0,250}):(?: +|$))?(.*)", re.ASCII)
_PLAIN = re.compile(r"(?:[\w/.$(+=~]|-(?=[^ ]))(?:[^:#]|:(?=[^ ])|(?<! )#)*", re.ASCII)
_QUOTED = re.compile(r"""(?:"([^"\\]*)"|'([^']*)')(?: +#.*)?""")
_OPENS = object()  # the value of `key:`, which the next lines give
_LONGEST_REMEMBERED = 200
_MOST_REMEMBERED = 20_000

# The column of the dash or -1, the column of the content, the key, the value, and whether the value must be copied.
_Line = tuple[int, int, str | None, Any, bool]
_remembered: dict[str, _Line | None] = {}


class NotSimple(Exception):
    pass


def build_simple(text: str) -> Any:
    """The value of a document without repeated keys. Raises NotSimple."""
    lines = text.split("\n")
    if lines[0].rstrip("\r") == "---":
        del lines[0]
    root: dict[str, Any] = {}
    # The open collection, its column, and the key in it that awaits a value. A list counts as half a column
    # deeper than its dashes, since it may stand at the column of the key that owns it.
    current: Any = root
    level: float = -1
    awaiting: str | None = ""
    outer: list[tuple[Any, float]] = []
    remembered = _remembered
    for written in lines:
        line = remembered[written] if written in remembered else _remember(written)
        if line is None:
            continue
        dash, column, key, value, copied = line
        wanted = column if dash < 0 else dash + 0.5
        if wanted > level:
            if awaiting is None or len(outer) >= DEEPEST_NESTING // 2:
                raise NotSimple
            outer.append((current, level))
            current[awaiting] = {} if dash < 0 else []
            current, level = current[awaiting], wanted
        elif wanted < level:
            while wanted < level:
                current, level = outer.pop()
            if wanted != level:
                raise NotSimple
        if copied:
            value = _copy(value)
        awaiting = None
        if dash >= 0:
            if key is None:
                current.append(value)
                continue
            outer.append((current, level))
            current.append({})
            current, level = current[-1], column
        elif key in current:
            raise NotSimple
        if value is _OPENS:
            value, awaiting = None, key
        current[key] = value
    return root.get("")


def _remember(written: str) -> _Line | None:
    line = _analyse(written)
    if len(written) <= _LONGEST_REMEMBERED:
        if len(_remembered) >= _MOST_REMEMBERED:
            _remembered.clear()
        _remembered[written] = line
    return line


def _analyse(written: str) -> _Line | None:
    """None for a blank line or a comment."""
    written = written.removesuffix("\r").rstrip(" ")
    match = _LINE.fullmatch(written)
    if not match or not written.isprintable():
        raise NotSimple
    indent, dash, key, rest = match.groups()
    has_value = bool(rest) and rest[0] != "#"
    if key is None:
        if dash is None and not has_value:
            return None
        if dash is None or not has_value:
            raise NotSimple
    elif not isinstance(plain_value(key), str):
        raise NotSimple
    value = _value(rest) if has_value else _OPENS
    column = len(indent) + len(dash or "")
    return len(indent) if dash else -1, column, key, value, isinstance(value, dict | list)


def _value(written: str) -> Any:
    if written[0] in "\"'":
        if quoted := _QUOTED.fullmatch(written):
            return quoted.group(quoted.lastindex or 0)
    elif written[0] not in "[{":
        plain = written.partition(" #")[0].rstrip(" ")
        if not _PLAIN.fullmatch(plain):
            raise NotSimple
        return plain_value(plain)
    return _flow_value(written)


def _flow_value(written: str) -> Any:
    """A flow collection, or a quoted string with escapes, that ends on its line."""
    from headroom_rules.reading.yaml_values import build_yaml

    if "&" in written or written.count("[") + written.count("{") >= DEEPEST_NESTING // 4:
        raise NotSimple
    try:
        mapping, repeats = build_yaml(f"key: {written}")
    except ReadError:
        raise NotSimple from None
    if repeats:
        raise NotSimple
    return mapping["key"]


def _copy(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _copy(item) for key, item in value.items()}
    return [_copy(item) for item in value] if isinstance(value, list) else value
