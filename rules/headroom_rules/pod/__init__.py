"""Workloads and their effective resources, as the API server and the kubelet see them."""

from collections.abc import Iterable

from headroom_rules import kinds
from headroom_rules.pod.workload_kinds import holds_pods
from headroom_rules.rule import Scope, View


def views(scope: Scope) -> Iterable[View]:
    key = scope.resource.key
    if holds_pods(scope):
        from headroom_rules.pod.inspection import workload_views

        return workload_views(scope)
    if key == kinds.POD_DISRUPTION_BUDGET.key:
        from headroom_rules.pod.budgets import Budget

        return (Budget(scope),)
    if key == kinds.LIMIT_RANGE.key:
        from headroom_rules.pod.limit_ranges import limit_range_views

        return limit_range_views(scope)
    return ()
