"""How start scripts work out a heap that nobody stated."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from headroom_rules.jvm.hotspot.flags import parse_loose_size, parse_size
from headroom_rules.jvm.text import LIMIT, NODE, Text
from headroom_rules.quantity import GIB, MIB

_PAKETO_FIXED = (240 + 10) * MIB + 14_000_000  # code cache, direct memory and the base of metaspace
_PAKETO_BYTES_A_CLASS = 5800


class Sized(NamedTuple):
    heap: int | None
    follows: str = LIMIT
    budget: int | None = None  # the script keeps the whole process within this
    budget_text: Text | None = None


class Sizer(NamedTuple):
    description: str
    size: Callable[[Mapping[str, Text], int | None, str], Sized]  # of the variables, the limit and the command
    switched_off_by: tuple[str, ...] = ("-Xmx", "-XX:MaxHeapSize=")


def _number(variables: Mapping[str, Text], name: str, default: int) -> int:
    text = variables[name].value if name in variables else ""
    return int(text) if re.fullmatch(r"[0-9]{1,9}", text) else default


def _elasticsearch(variables: Mapping[str, Text], limit: int | None, command: str) -> Sized:
    if limit is None:
        return Sized(None)
    roles = set(re.findall(r"\w+", variables["node.roles"].value)) if "node.roles" in variables else set()
    if roles == {"master"}:
        heap = limit * 6 // 10
    elif roles - {"remote_cluster_client"} == {"ml"}:
        heap = min(limit, 16 * GIB) * 4 // 10 + max(limit - 16 * GIB, 0) // 10
    else:
        heap = limit // 2 if limit >= GIB else max(limit * 4 // 10, 128 * MIB)
    return Sized(min(heap, 31 * GIB))


def _rhel7(variables: Mapping[str, Text], limit: int | None, command: str) -> Sized:
    return Sized(limit and limit * (_number(variables, "JAVA_MAX_MEM_RATIO", 50) or 25) // 100)


def _paketo(variables: Mapping[str, Text], limit: int | None, command: str) -> Sized:
    if limit is None:
        return Sized(None)
    usable = limit * (100 - _number(variables, "BPL_JVM_HEAD_ROOM", 0)) // 100
    threads = _number(variables, "BPL_JVM_THREAD_COUNT", 250) * MIB
    classes = _number(variables, "BPL_JVM_LOADED_CLASS_COUNT", 0) * _PAKETO_BYTES_A_CLASS
    heap = usable - _PAKETO_FIXED - threads - classes
    # Flags can shrink the other regions, so a limit that seems too small is not surely so.
    return Sized(heap, budget=usable) if heap >= 2 * MIB else Sized(None, follows="")


def _flink(variables: Mapping[str, Text], limit: int | None, command: str) -> Sized:
    properties = variables.get("FLINK_PROPERTIES")
    role = "taskmanager" if "taskmanager" in command else "jobmanager"
    pattern = rf"(?m)^[ \t]*{role}\.memory\.process\.size: *(\d{{1,15}} ?[A-Za-z]{{0,2}})[ \t]*$"
    matches = list(re.finditer(pattern, properties.value)) if properties else []
    if not properties or not matches:
        return Sized(None, follows="")
    size = properties.cut(*matches[-1].span(1))
    return Sized(None, "", parse_size(size.value) or parse_loose_size(size.value), size)


SIZERS = {
    "elasticsearch": Sizer(
        "half of the limit, up to 31Gi (40% under 1Gi or for ML alone, 60% for a master alone)",
        _elasticsearch,
        ("-Xmx", "-Xms", "-XX:MaxHeapSize=", "-XX:InitialHeapSize=", "-XX:MinHeapSize="),
    ),
    "rhel7": Sizer("JAVA_MAX_MEM_RATIO percent of the limit, by default 50", _rhel7),
    "paketo": Sizer("at most the limit less code cache, direct memory, metaspace and thread stacks", _paketo),
    "cassandra": Sizer("a share of the node's memory, whatever the limit", lambda *_: Sized(None, NODE)),
    "flink": Sizer("a part of the process size in FLINK_PROPERTIES or Flink's configuration file", _flink),
    "unknown": Sizer("decided inside the image", lambda *_: Sized(None, follows="")),
}
