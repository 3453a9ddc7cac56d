"""JSON Schemas for what the KubeDescheduler CRD and the descheduler's decoder accept.

They hold types, ranges and enumerations. What must be present, and how fields bear on each other, is checked in code,
which can tell a fragment from a whole object.
"""

from typing import Any

from headroom_rules.descheduler import plugins, profiles
from headroom_rules.descheduler.model import Form

Schema = dict[str, Any]

FATAL = "x-unknown-keys-are-fatal"  # elsewhere they are dropped

_ANY: Schema = {}
_TEXT: Schema = {"type": "string"}
_FLAG: Schema = {"type": "boolean"}
_INT32: Schema = {"type": "integer", "minimum": -(2**31), "maximum": 2**31 - 1}
_COUNT: Schema = {"type": "integer", "minimum": 0}
_PERCENTAGES: Schema = {"type": "object", "additionalProperties": {"type": "number"}}


def _object(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _list(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def _one_of(*values: str) -> Schema:
    return {"enum": list(values)}


def _strict(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    marked = {key: _strict(value) for key, value in schema.items()}
    return marked | {FATAL: True} if schema.get("additionalProperties") is False else marked


_TEXTS = _list(_TEXT)
_LOG_LEVEL = _one_of("Normal", "Debug", "Trace", "TraceAll", "")
_HEAD = {"apiVersion": _ANY, "kind": _ANY, "metadata": _ANY}

_KUBE_DESCHEDULER = _object(
    **_HEAD,
    status=_ANY,
    spec=_object(
        profiles=_list(_one_of(*profiles.PROFILES)),
        mode=_one_of("Automatic", "Predictive"),
        deschedulingIntervalSeconds=_INT32,
        evictionLimits=_object(total=_INT32, node=_INT32),
        profileCustomizations=_object(
            **dict.fromkeys(profiles.DURATIONS, _TEXT),
            thresholdPriority=_INT32,
            thresholdPriorityClassName=_TEXT,
            namespaces=_object(included=_TEXTS, excluded=_TEXTS),
            devLowNodeUtilizationThresholds=_one_of(*profiles.LOW_THRESHOLDS),
            devHighNodeUtilizationThresholds=_one_of(*profiles.HIGH_THRESHOLDS),
            devDeviationThresholds=_one_of(*profiles.DEVIATIONS, ""),
            devActualUtilizationProfile=_TEXT,
            devEnableEvictionsInBackground=_FLAG,
            devEnableSoftTainter=_FLAG,
        ),
        managementState=_one_of("Managed", "Unmanaged", "Force", "Removed"),
        logLevel=_LOG_LEVEL,
        operatorLogLevel=_LOG_LEVEL,
        observedConfig={"type": "object"},
        unsupportedConfigOverrides={"type": "object"},
    ),
)

_SELECTOR = _object(
    matchLabels={"type": "object", "additionalProperties": _TEXT},
    matchExpressions=_list(
        _object(key=_TEXT, operator=_one_of("In", "NotIn", "Exists", "DoesNotExist"), values=_TEXTS)
    ),
)
_INCLUDE_EXCLUDE = _object(include=_TEXTS, exclude=_TEXTS)
_SCOPED = {"namespaces": _INCLUDE_EXCLUDE, "labelSelector": _SELECTOR}
_THRESHOLDS = {"thresholds": _PERCENTAGES, "numberOfNodes": {"type": "integer"}}
_TARGETS = {**_THRESHOLDS, "targetThresholds": _PERCENTAGES, "useDeviationThresholds": _FLAG}
_RESTARTS = {"podRestartThreshold": _INT32, "includingInitContainers": _FLAG}
_TAINTS = {"includePreferNoSchedule": _FLAG, "excludedTaints": _TEXTS, "includedTaints": _TEXTS}
_FAILED = {
    "excludeOwnerKinds": _TEXTS,
    "minPodLifetimeSeconds": _COUNT,
    "reasons": _TEXTS,
    "includingInitContainers": _FLAG,
}
_STATES = _list(
    _one_of(
        *("Running", "Pending", "Succeeded", "Failed", "Unknown"),
        *("NodeAffinity", "NodeLost", "Shutdown", "UnexpectedAdmissionError"),
        *("PodInitializing", "ContainerCreating", "ImagePullBackOff", "CrashLoopBackOff", "ErrImagePull"),
        *("CreateContainerConfigError", "CreateContainerError", "InvalidImageName"),
        *("OOMKilled", "Error", "Completed", "DeadlineExceeded", "Evicted", "ContainerCannotRun", "StartError"),
    )
)

_ARGUMENTS: dict[str, dict[str, Schema]] = {
    plugins.EVICTOR: {
        **dict.fromkeys(plugins.FLAGS, _FLAG),
        "nodeSelector": _TEXT,
        "labelSelector": _SELECTOR,
        "namespaceLabelSelector": _SELECTOR,
        "priorityThreshold": _object(value=_INT32, name=_TEXT),
        "nodeFit": _FLAG,
        "minReplicas": _COUNT,
        "minPodAge": _TEXT,
        "noEvictionPolicy": _one_of("Preferred", "Mandatory", ""),
        "podProtections": _object(
            defaultDisabled=_list(_one_of(*plugins.DEFAULT_PROTECTIONS)) | {"uniqueItems": True},
            extraEnabled=_list(_one_of(*plugins.EXTRA_PROTECTIONS)) | {"uniqueItems": True},
            config=_object(PodsWithPVC=_object(protectedStorageClasses=_list(_object(name=_TEXT)))),
        ),
    },
    plugins.LOW_UTILIZATION: {
        **_TARGETS,
        "evictableNamespaces": _INCLUDE_EXCLUDE,
        "evictionLimits": _object(node=_COUNT),
        "metricsUtilization": _object(
            metricsServer=_FLAG, source=_one_of("KubernetesMetrics", "Prometheus", ""), prometheus=_object(query=_TEXT)
        ),
    },
    plugins.HIGH_UTILIZATION: {
        **_THRESHOLDS,
        "evictableNamespaces": _INCLUDE_EXCLUDE,
        "evictionModes": _list(_one_of("OnlyThresholdingResources")),
    },
    plugins.DUPLICATES: {"namespaces": _INCLUDE_EXCLUDE, "excludeOwnerKinds": _TEXTS},
    plugins.TOPOLOGY_SPREAD: {
        **_SCOPED,
        "constraints": _list(_one_of(plugins.HARD_SPREAD, plugins.SOFT_SPREAD)),
        "topologyBalanceNodeFit": _FLAG,
    },
    plugins.LIFETIME: {
        **_SCOPED,
        "maxPodLifeTimeSeconds": _COUNT,
        "states": _STATES,
        "ownerKinds": _INCLUDE_EXCLUDE,
        "conditions": _list(_object(type=_TEXT, status=_TEXT, reason=_TEXT, minTimeSinceLastTransitionSeconds=_COUNT)),
        "exitCodes": _list(_INT32),
        "includingInitContainers": _FLAG,
        "includingEphemeralContainers": _FLAG,
    },
    plugins.RESTARTS: {**_SCOPED, **_RESTARTS, "states": _list(_one_of("Running", "CrashLoopBackOff"))},
    plugins.NODE_AFFINITY: {**_SCOPED, "nodeAffinityType": _TEXTS},
    plugins.TAINTS: {**_SCOPED, **_TAINTS},
    plugins.ANTI_AFFINITY: _SCOPED,
    plugins.FAILED: {**_SCOPED, **_FAILED, "exitCodes": _list(_INT32)},
}

_PLUGIN_CONFIG = _object(name=_one_of(*_ARGUMENTS, plugins.MIGRATION_AWARE), args=_ANY) | {
    "allOf": [
        {
            "if": {"properties": {"name": {"const": name}}, "required": ["name"]},
            "then": {"properties": {"args": _strict(_object(apiVersion=_TEXT, kind=_TEXT, **arguments))}},
        }
        for name, arguments in _ARGUMENTS.items()
    ]
}
_POLICY = {
    **_HEAD,
    "nodeSelector": _TEXT,
    "maxNoOfPodsToEvictPerNode": _COUNT,
    "maxNoOfPodsToEvictPerNamespace": _COUNT,
}
_PLUGIN_SETS = dict.fromkeys((*plugins.POINTS, "presort", "sort"), _object(enabled=_TEXTS, disabled=_TEXTS))

_V1ALPHA2 = _object(
    **_POLICY,
    maxNoOfPodsToEvictTotal=_COUNT,
    evictionFailureEventNotification=_FLAG,
    gracePeriodSeconds={"type": "integer"},
    metricsCollector=_object(enabled=_FLAG),
    metricsProviders=_list(
        _object(
            source=_TEXT,
            prometheus=_object(url=_TEXT, authToken=_object(secretReference=_object(name=_TEXT, namespace=_TEXT))),
        )
    ),
    profiles=_list(_object(name=_TEXT, pluginConfig=_list(_PLUGIN_CONFIG), plugins=_object(**_PLUGIN_SETS))),
)

_STRATEGY = _object(
    enabled=_FLAG,
    weight={"type": "integer"},
    params=_object(
        **_SCOPED,
        **_TAINTS,
        nodeResourceUtilizationThresholds=_object(**_TARGETS),
        nodeAffinityType=_TEXTS,
        podsHavingTooManyRestarts=_object(**_RESTARTS),
        podLifeTime=_object(maxPodLifeTimeSeconds=_COUNT, states=_TEXTS, podStatusPhases=_TEXTS),
        maxPodLifeTimeSeconds=_COUNT,
        removeDuplicates=_object(excludeOwnerKinds=_TEXTS),
        failedPods=_object(**_FAILED),
        includeSoftConstraints=_FLAG,
        thresholdPriority=_INT32,
        thresholdPriorityClassName=_TEXT,
        nodeFit=_FLAG,
    ),
)
_V1ALPHA1 = _object(
    **_POLICY,
    **dict.fromkeys((*plugins.DEFAULT_PROTECTIONS.values(), "ignorePvcPods"), _FLAG),
    strategies=_object(**dict.fromkeys(plugins.EVICTING, _STRATEGY)) | {FATAL: True},
)

SCHEMAS = {Form.OPERATOR: _KUBE_DESCHEDULER, Form.STRATEGIES: _V1ALPHA1, Form.PROFILES: _V1ALPHA2}
