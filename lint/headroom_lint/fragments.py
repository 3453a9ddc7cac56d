"""Recognises the files that are Kustomize patches."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from headroom_lint.workspace import Workspace


class Fragments:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def covers(self, path: str) -> bool:
        return False
