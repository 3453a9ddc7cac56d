"""What the webhook's benchmarks share: a realistic review, wrk, and tables. It also puts tests/ on the path."""

import copy
import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

from support.programs import require
from support.reviews import deployment, review


def jvm_deployment(heap="1g", namespace="shop"):
    """A JVM and a proxy, with the defaults and managedFields that an API server adds before admission."""

    def probe(path):
        get = {"path": path, "port": 8080, "scheme": "HTTP"}
        return {"httpGet": get, "timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3}

    defaults = {
        "terminationMessagePath": "/dev/termination-log",
        "terminationMessagePolicy": "File",
        "imagePullPolicy": "IfNotPresent",
    }
    app = {
        "name": "app",
        "image": "eclipse-temurin:21-jre",
        "command": ["java", "-jar", "/app/orders.jar"],
        "ports": [{"name": "http", "containerPort": 8080, "protocol": "TCP"}],
        "env": [
            {"name": "JAVA_TOOL_OPTIONS", "value": f"-Xms{heap} -Xmx{heap} -XX:+UseG1GC -XX:+ExitOnOutOfMemoryError"},
            {"name": "SPRING_PROFILES_ACTIVE", "value": "production"},
            {"name": "DB_URL", "value": "jdbc:postgresql://db:5432/orders"},
            {"name": "DB_PASSWORD", "valueFrom": {"secretKeyRef": {"name": "db", "key": "password"}}},
        ],
        "resources": {"requests": {"cpu": "500m", "memory": "1536Mi"}, "limits": {"memory": "1536Mi"}},
        "volumeMounts": [{"name": "tmp", "mountPath": "/tmp"}],
        "readinessProbe": probe("/ready"),
        "livenessProbe": probe("/live"),
    }
    proxy = {
        "name": "proxy",
        "image": "envoyproxy/envoy:v1.31.0",
        "args": ["--config-path", "/etc/envoy/envoy.yaml"],
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "128Mi"}},
    }
    result = deployment("orders", namespace, [app | defaults, proxy | defaults])
    result["spec"]["template"]["spec"] |= {
        "volumes": [{"name": "tmp", "emptyDir": {}}],
        "restartPolicy": "Always",
        "terminationGracePeriodSeconds": 30,
        "dnsPolicy": "ClusterFirst",
        "schedulerName": "default-scheduler",
    }
    result["spec"] |= {"revisionHistoryLimit": 10, "progressDeadlineSeconds": 600}
    return result


def as_admitted(resource):
    def owned(value):
        if isinstance(value, list):
            return {f'k:{{"name":"{item["name"]}"}}': owned(item) for item in value if isinstance(item, dict)}
        return {f"f:{key}": owned(item) for key, item in value.items()} if isinstance(value, dict) else {}

    resource = copy.deepcopy(resource)
    manager = {"manager": "kubectl", "operation": "Update", "fieldsV1": owned({"spec": resource["spec"]})}
    resource["metadata"] |= {"generation": 1, "creationTimestamp": "2026-01-01T00:00:00Z", "managedFields": [manager]}
    return resource


def realistic_review(heap="1g", namespace="shop"):
    return review(as_admitted(jvm_deployment(heap, namespace)))


class Run(NamedTuple):
    requests: int
    rate: float
    p99_ms: float


# The body's NAMESPACE, if it has one, goes round `count` names.
_SCRIPT = """
local body, count, turn, made = [==[%s]==], %d, 0, {}
function init()
  for n = 1, count do
    local text = body:gsub("NAMESPACE", "team-" .. (n - 1))
    made[n] = wrk.format("POST", "/validate?timeout=5s", {["Content-Type"] = "application/json"}, text)
  end
end
function request()
  turn = turn %% count + 1
  return made[turn]
end
function done(summary, latency)
  local e = summary.errors
  local failed = e.connect + e.read + e.write + e.status
  print(summary.requests, summary.duration, latency:percentile(99), failed)
end
"""


def wrk(directory, port, body, seconds, namespaces=1):
    """16 kept-alive TLS connections. Raises if any request fails."""
    script = directory / "review.lua"
    script.write_text(_SCRIPT % (json.dumps(body, separators=(",", ":")), namespaces))
    options = ["-t1", "-c16", f"-d{seconds}s", "--timeout=30s", f"--script={script}"]
    output = subprocess.run([require("wrk"), *options, f"https://127.0.0.1:{port}"], capture_output=True, check=True)
    requests, micros, p99, failed = map(float, output.stdout.splitlines()[-1].split())
    if failed or not requests:
        raise SystemExit(f"wrk saw failures:\n{output.stdout.decode()}")
    return Run(int(requests), requests / micros * 1e6, p99 / 1000)


def print_table(title, heading, rows):
    rows = [[str(cell) for cell in row] for row in (heading, ["---"] * len(heading), *rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows]
    print(f"\n{title}\n", *lines, sep="\n", flush=True)
