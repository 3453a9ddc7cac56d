"""Small descheduler configurations, and workloads for them to judge."""

from support.check import findings

ABSENT = object()
THRESHOLDS = {"thresholds": {"cpu": 20}, "targetThresholds": {"cpu": 50}}
_BALANCING = (
    "LowNodeUtilization",
    "HighNodeUtilization",
    "RemoveDuplicates",
    "RemovePodsViolatingTopologySpreadConstraint",
)


def _without_absent(mapping):
    return {key: value for key, value in mapping.items() if value is not ABSENT}


def operated(*profiles, custom=ABSENT, **spec):
    """A valid Automatic KubeDescheduler with a limit, but for what `spec` changes."""
    usual = {"mode": "Automatic", "deschedulingIntervalSeconds": 3600, "evictionLimits": {"total": 10}}
    return {
        "apiVersion": "operator.openshift.io/v1",
        "kind": "KubeDescheduler",
        "metadata": {"name": "cluster", "namespace": "openshift-kube-descheduler-operator"},
        "spec": _without_absent(usual | {"profiles": list(profiles), "profileCustomizations": custom} | spec),
    }


def policy(configs, **top):
    """A v1alpha2 policy with a limit, whose one profile enables each plugin of `configs` with its arguments."""
    evicting = [name for name in configs if name != "DefaultEvictor"]
    profile = {
        "name": "default",
        "pluginConfig": [{"name": name, "args": args} for name, args in configs.items()],
        "plugins": {
            "balance": {"enabled": [name for name in evicting if name in _BALANCING]},
            "deschedule": {"enabled": [name for name in evicting if name not in _BALANCING]},
        },
    }
    head = {"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy", "maxNoOfPodsToEvictTotal": 10}
    return _without_absent(head | {"profiles": [profile]} | top)


def old_policy(strategies, /, **top):
    enabled = {name: {"enabled": True, "params": params} for name, params in strategies.items()}
    head = {"apiVersion": "descheduler/v1alpha1", "kind": "DeschedulerPolicy", "maxNoOfPodsToEvictPerNode": 5}
    return head | {"strategies": enabled} | top


def scheduler(**spec):
    return {"apiVersion": "config.openshift.io/v1", "kind": "Scheduler", "metadata": {"name": "cluster"}, "spec": spec}


def workload(kind="Deployment", replicas=1, namespace="shop", name="api", annotations=ABSENT, outer=None, **spec):
    metadata = _without_absent({"labels": {"app": "api"}, "annotations": annotations})
    template = {"metadata": metadata, "spec": {"containers": [{"name": "app", "image": "api:1"}], **spec}}
    identity = {"name": name, "namespace": namespace}
    if kind == "Pod":
        return {"apiVersion": "v1", "kind": kind, "metadata": metadata | identity, "spec": template["spec"]}
    body = _without_absent({"replicas": ABSENT if kind == "DaemonSet" else replicas, "template": template})
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": identity, "spec": body | (outer or {})}


def budget(name="api", **spec):
    return {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": name, "namespace": "shop"},
        "spec": {"selector": {"matchLabels": {"app": "api"}}, **spec},
    }


def on_release(release):
    return f'cluster: {{openshift: "{release}"}}' if release else ""


def found(rule, *objects, release=None):
    return findings(list(objects), f"descheduler-{rule}", on_release(release))


def severities(rule, *objects, release=None):
    return [str(finding.severity) for finding in found(rule, *objects, release=release)]
