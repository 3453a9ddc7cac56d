"""Objects held inside other objects: in a ConfigMap's text, or in an ACM policy."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from headroom_rules import kinds
from headroom_rules.objects import Field, Inside, Resource
from headroom_rules.reading.documents import read_documents

_ACM = "policy.open-cluster-management.io"
_DEEPEST = 4
_HELD_IN_CONFIG_MAPS = (kinds.KUBELET_CONFIG.key, kinds.KUBELET_CONFIGURATION.key, kinds.DESCHEDULER_POLICY.key)


def with_embedded(resource: Resource, depth: int = 0) -> list[Resource]:
    """The object, then every object embedded in it."""
    members = [resource]
    extract = _EXTRACTORS.get(resource.key)
    if extract and depth < _DEEPEST:
        for member in extract(resource):
            members += with_embedded(member, depth + 1)
    return members


def documents_in(field: Field) -> list[Field]:
    """The readable YAML or JSON documents in a string field. Paths under them lead back into the string."""
    documents = read_documents(field.text or "")
    return [
        Field(document.value, field.resource, (*field.path, Inside(index)))
        for index, document in enumerate(documents)
        if document.error is None
    ]


def embedded_object(field: Field, *, fragment: bool = False) -> Resource:
    data: dict[str, Any] = field.mapping
    return Resource(data, source=field.resource.source, parent=field, fragment=fragment or field.resource.fragment)


def _from_config_map(config_map: Resource) -> Iterator[Resource]:
    data = config_map.data.get("data")
    for name, text in data.items() if isinstance(data, dict) else ():
        if isinstance(text, str) and ("KubeletConfig" in text or "DeschedulerPolicy" in text):
            members = map(embedded_object, documents_in(config_map.at("data", name)))
            yield from (member for member in members if member.key in _HELD_IN_CONFIG_MAPS)


def _from_policy(policy: Resource) -> Iterator[Resource]:
    if policy.at("spec", "disabled").boolean:
        return
    for template in policy.at("spec", "policy-templates").elements():
        yield embedded_object(template["objectDefinition"])


def _from_configuration_policy(policy: Resource) -> Iterator[Resource]:
    templates = policy.at("spec", "object-templates").elements()
    for document in documents_in(policy.at("spec", "object-templates-raw")):
        templates += document.elements()
    for template in templates:
        compliance = (template["complianceType"].text or "").lower()
        if compliance != "mustnothave":
            # `musthave` is merged into whatever the cluster already holds.
            yield embedded_object(template["objectDefinition"], fragment=compliance != "mustonlyhave")


_EXTRACTORS: dict[tuple[str, str], Callable[[Resource], Iterator[Resource]]] = {
    kinds.CONFIG_MAP.key: _from_config_map,
    (_ACM, "Policy"): _from_policy,
    (_ACM, "ConfigurationPolicy"): _from_configuration_policy,
}
