"""Makes text that a deploy step has yet to fill in readable as YAML."""

import re

_EXPRESSION = (
    r"\$?\{\{(?:(?!\{\{|\}\}).){0,500}\}\}|\$\{[^{}\n]{0,500}\}"
    r"|(?<=[:-] )(?:%\w{1,200}%|%[sdv]\b|@[\w.-]{1,200}@)"  # YAML lets no value start with % or @
)


def with_placeholders_plain(text: str) -> str:
    """Turns `{{ x }}`, `${X}` and `@x@` into `$___` of the same length: still a placeholder, and positions hold."""
    return re.sub(_EXPRESSION, lambda match: "$".ljust(len(match.group()), "_"), text)
