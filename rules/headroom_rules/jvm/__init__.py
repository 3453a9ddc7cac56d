"""What heap a container's JVM will have, and the rules that compare it with the container's memory."""

from collections.abc import Iterable

from headroom_rules.pod.workload_kinds import holds_pods
from headroom_rules.rule import Scope, View


def views(scope: Scope) -> Iterable[View]:
    if not holds_pods(scope):
        return ()
    from headroom_rules.jvm.model import jvms_of

    return jvms_of(scope)
