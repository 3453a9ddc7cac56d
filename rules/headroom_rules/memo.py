"""Values that are worked out from an object once, on first use."""

from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")
Owner = TypeVar("Owner", bound="Memo")


class Memo:
    """A subclass sets `_derived` to None when it is made. Most objects never need the mapping."""

    __slots__ = ("_derived",)
    _derived: dict[object, Any] | None

    def derived(self: Owner, build: Callable[[Owner], T]) -> T:
        """The result of `build(self)`, computed once."""
        if self._derived is None:
            self._derived = {}
        if build not in self._derived:
            self._derived[build] = build(self)
        value: T = self._derived[build]
        return value
