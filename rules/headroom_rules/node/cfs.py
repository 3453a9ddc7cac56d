"""Whether the kubelets in sight enforce CPU limits."""

from headroom_rules import kinds
from headroom_rules.rule import Scope


def quota_is_off(scope: Scope) -> bool:
    settings = [
        *(found.at("spec", "kubeletConfig", "cpuCFSQuota") for found in scope.context.every(kinds.KUBELET_CONFIG)),
        *(found.at("cpuCFSQuota") for found in scope.context.every(kinds.KUBELET_CONFIGURATION)),
    ]
    return {setting.boolean for setting in settings if setting.present} == {False}
