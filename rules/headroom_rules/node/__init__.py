"""The node family."""

from collections.abc import Iterable

from headroom_rules.rule import Scope, View


def views(scope: Scope) -> Iterable[View]:
    return ()
