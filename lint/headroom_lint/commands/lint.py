import sys

import click

from headroom_lint import formats
from headroom_lint.checking import check_loaded, gather
from headroom_lint.commands.options import complete_rule, config_option, paths_argument, rule_list
from headroom_lint.errors import Refusal
from headroom_lint.formats import text
from headroom_lint.inputs import plan_jobs
from headroom_lint.jobs import run_jobs
from headroom_lint.terminal import wants_colour
from headroom_lint.workspace import open_workspace
from headroom_rules.findings import Severity
from headroom_rules.wording import listed


@click.command("lint")
@paths_argument
@click.option("--format", "format_name", type=click.Choice(formats.FORMATS), default="text", show_default=True)
@config_option
@click.option(
    "--select",
    multiple=True,
    callback=rule_list,
    shell_complete=complete_rule,
    metavar="IDS",
    help="Run only these rules.",
)
@click.option(
    "--ignore", multiple=True, callback=rule_list, shell_complete=complete_rule, metavar="IDS", help="Skip these rules."
)
@click.option(
    "--fail-on",
    type=click.Choice(["error", "warning", "note", "never"]),
    default="warning",
    show_default=True,
    help="The lowest severity that gives exit status 1.",
)
@click.option("--render", is_flag=True, help="Check Kustomize overlays and Helm charts as they render.")
def command(
    paths: tuple[str, ...],
    format_name: str,
    config_file: str | None,
    select: list[str],
    ignore: list[str],
    fail_on: str,
    render: bool,
) -> None:
    """Check files, directories (by default the current one) or standard input."""
    workspace = open_workspace(config_file, select, ignore)
    plan = plan_jobs(workspace, paths, render=render)
    results = gather(plan, run_jobs(workspace, plan.jobs, check_loaded))
    if format_name == "text":
        sys.stdout.write(text.render(results, colour=wants_colour()))
    else:
        sys.stdout.write(formats.render(format_name, results))
    sys.stdout.flush()
    if results.empty:
        raise Refusal(f"no Kubernetes object was found in {listed(results.empty)}")
    if fail_on != "never" and any(found.severity >= Severity[fail_on.upper()] for found in results.diagnostics):
        sys.exit(1)
