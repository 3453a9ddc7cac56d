"""Custom resources from which an operator makes pods."""

from __future__ import annotations

from typing import TYPE_CHECKING

from headroom_rules.rule import Scope

if TYPE_CHECKING:
    from headroom_rules.pod.model import Workload


def is_operator_resource(scope: Scope) -> bool:
    return False


def operator_workloads(scope: Scope) -> list[Workload]:
    return []
