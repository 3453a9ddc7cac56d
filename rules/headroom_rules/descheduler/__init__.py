"""The descheduler: OpenShift's KubeDescheduler and upstream's DeschedulerPolicy, expanded into one model."""

from collections.abc import Iterable

from headroom_rules import kinds
from headroom_rules.objects import Field, Resource, value_at
from headroom_rules.pod.workload_kinds import WORKLOAD_KINDS, holds_pods
from headroom_rules.rule import Scope, View

EVICT_ANNOTATION = "descheduler.alpha.kubernetes.io/evict"
KINDS = (kinds.KUBE_DESCHEDULER, kinds.DESCHEDULER_POLICY)

_KEYS = {kind.key for kind in KINDS}
_ANNOTATIONS = {
    key: (*kind.template, "metadata", "annotations", EVICT_ANNOTATION) for key, kind in WORKLOAD_KINDS.items()
}
# Objects that install upstream's Helm chart, and where each keeps the chart's values.
_CHART_VALUES = {
    ("helm.toolkit.fluxcd.io", "HelmRelease"): ("spec", "values"),
    ("argoproj.io", "Application"): ("spec", "source", "helm", "valuesObject"),
}


def chart_values(resource: Resource) -> Field | None:
    """The values of a Helm release that sets a descheduler policy."""
    path = _CHART_VALUES.get(resource.key)
    return resource.at(*path) if path and resource.at(*path, "deschedulerPolicy").mapping else None


def views(scope: Scope) -> Iterable[View]:
    if holds_pods(scope):
        if _has_evict_annotation(scope) or _descheduler_in_sight(scope):
            from headroom_rules.descheduler.inspection import workload_views

            return workload_views(scope)
    elif scope.resource.key in _KEYS or chart_values(scope.resource):
        from headroom_rules.descheduler.inspection import descheduler_views

        return descheduler_views(scope)
    return ()


def _descheduler_in_sight(scope: Scope) -> bool:
    for kind in KINDS:
        for layer in scope.context.layers(kind, None):
            if layer.objects:
                return True
    return False


def _has_evict_annotation(scope: Scope) -> bool:
    path = _ANNOTATIONS.get(scope.resource.key)
    return path is not None and value_at(scope.resource.data, path) is not None
