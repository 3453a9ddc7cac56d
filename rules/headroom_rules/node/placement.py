"""A workload beside the nodes that it could run on."""

from collections.abc import Iterator

from headroom_rules.node.pools import NodePool, node_pools
from headroom_rules.pod.model import Workload
from headroom_rules.pod.workloads import workloads_of
from headroom_rules.rule import Scope, View


class Placement(View):
    __slots__ = ("pools", "workload")
    family = "node"

    def __init__(self, workload: Workload, pools: list[NodePool]) -> None:
        super().__init__(workload)
        self.workload = workload
        self.pools = pools


def placements(scope: Scope) -> Iterator[Placement]:
    pools = node_pools(scope.config, scope.context)
    return (Placement(workload, pools) for workload in workloads_of(scope) if pools)
