"""Times `lint` and `report` on the JSON of `kubectl get pods -A`, against only loading it. Needs 2 GiB of memory.

python benchmarks/cluster_dump.py [PODS]
"""

import json
import sys
import tempfile
from pathlib import Path

from linter import LINT, run

REPLICAS = 5


def pod(number: int) -> dict[str, object]:
    """One service in ten has a heap above its request."""
    service = number // REPLICAS
    name = f"service-{service}"
    env = [{"name": "JAVA_TOOL_OPTIONS", "value": "-Xmx1500m" if service % 10 == 0 else "-Xmx512m"}]
    env += [{"name": f"SETTING_{index}", "value": f"value-{index}"} for index in range(8)]
    resources = {"requests": {"cpu": "100m", "memory": "1Gi"}, "limits": {"memory": "2Gi"}}
    container = {"name": "app", "image": "eclipse-temurin:17", "env": env, "resources": resources}
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": name, "uid": name, "controller": True}
    metadata = {"name": f"{name}-{number}", "namespace": f"team-{service % 500}", "ownerReferences": [owner]}
    states = ("PodScheduled", "Initialized", "ContainersReady", "Ready")
    conditions = [{"type": state, "status": "True", "lastTransitionTime": "2026-01-01T00:00:00Z"} for state in states]
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata | {"labels": {"app": name}},
        "spec": {"nodeName": f"node-{number % 400}", "priority": 0, "containers": [container]},
        "status": {"phase": "Running", "conditions": conditions},
    }


def main(scratch: Path, pods: int = 50_000) -> None:
    dump = scratch / "pods.json"
    with dump.open("w") as stream:
        json.dump({"apiVersion": "v1", "kind": "List", "items": list(map(pod, range(pods)))}, stream, indent=4)
    commands = {
        "`json.load`": [sys.executable, "-c", "import json, sys; json.load(sys.stdin)"],
        "`lint -`": [*LINT, "-"],
        "`report -`": [LINT[0], "report", "-"],
    }
    runs = []
    for command in commands.values():
        with dump.open("rb") as stream:
            runs.append(run(command, scratch, watch_memory=True, stdin=stream))
    print(f"| {pods:,} pods, {dump.stat().st_size / 2**20:.0f} MiB | Time | Ratio | Peak memory |\n|---|---|---|---|")
    for name, (seconds, peak) in zip(commands, runs, strict=True):
        print(f"| {name} | {seconds:.1f} s | {seconds / runs[0].seconds:.1f} | {peak:,.0f} MiB |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), *map(int, sys.argv[1:]))
