"""Path patterns, written as in a .gitignore file."""

from collections.abc import Sequence


class Globs:
    def __init__(self, patterns: Sequence[str], *, lenient: bool = False) -> None:
        """A malformed pattern raises ValueError, or with `lenient` matches nothing, as in git."""
        from pathspec import GitIgnoreSpec

        try:
            self._spec = GitIgnoreSpec.from_lines(patterns)
        except ValueError:
            if not lenient:
                raise
            self._spec = GitIgnoreSpec.from_lines(filter(is_glob, patterns))

    def verdict(self, path: str) -> bool | None:
        """True if matched, False if matched by a `!` pattern, None if no pattern speaks. A directory ends in `/`."""
        return self._spec.check_file(path).include

    def match(self, path: str) -> bool:
        return bool(self.verdict(path))


def is_glob(pattern: object) -> bool:
    try:
        Globs([str(pattern)])
    except ValueError:
        return False
    return True
