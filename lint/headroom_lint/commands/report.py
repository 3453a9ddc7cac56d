import json

import click

from headroom_lint.commands.options import config_option, paths_argument
from headroom_lint.inputs import plan_jobs
from headroom_lint.workspace import open_workspace
from headroom_rules.jvm.model import jvm_of
from headroom_rules.pod.effective import qos_class
from headroom_rules.pod.workloads import workloads_of


@click.command("report")
@paths_argument
@click.option("--format", "format_name", type=click.Choice(["json"]), default="json", show_default=True)
@config_option
def command(paths: tuple[str, ...], format_name: str, config_file: str | None) -> None:
    """Show each container's request, limit and heap."""
    workspace = open_workspace(config_file)
    containers = []
    for job in plan_jobs(workspace, paths).jobs:
        loaded = job.load(workspace)
        for resource in loaded.manifest.resources:
            for scope in workspace.engine.scopes(resource, loaded.context, loaded.files):
                for container in (each for workload in workloads_of(scope) for each in workload.containers):
                    jvm, owner = jvm_of(container), scope.resource
                    named = {"apiVersion": owner.api_version, "kind": owner.kind, "namespace": owner.namespace}
                    containers.append(
                        {
                            "file": loaded.manifest.name,
                            "object": named | {"name": owner.name},
                            "container": container.name,
                            "request_bytes": container.memory.request.value,
                            "limit_bytes": container.memory.limit.value,
                            "qos": qos_class(container.workload),
                            "heap_bytes": jvm and jvm.heap,
                            "heap_source": jvm and jvm.source,
                        }
                    )
    click.echo(json.dumps({"version": 1, "containers": containers}, indent=2))
