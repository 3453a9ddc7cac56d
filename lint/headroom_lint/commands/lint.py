import sys

import click

from headroom_lint import formats
from headroom_lint.checking import check_loaded, gather
from headroom_lint.commands.options import complete_rule, config_option, paths_argument, rule_list
from headroom_lint.errors import Refusal
from headroom_lint.formats import Addendum, Report, text
from headroom_lint.inputs import plan_jobs, refuse_empty
from headroom_lint.jobs import run_jobs
from headroom_lint.progress import with_progress
from headroom_lint.terminal import wants_colour
from headroom_lint.workspace import Workspace, open_workspace
from headroom_rules.findings import Severity

_FILE = click.Path(dir_okay=False, readable=False)


@click.command("lint")
@paths_argument
@click.option(
    "--format",
    "format_name",
    type=click.Choice(formats.FORMATS),
    default="text",
    show_default=True,
    help="The form of the report.",
)
@click.option("--output", type=_FILE, help="Write the report to this file, and text to standard output.")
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
@click.option("--baseline", "baseline_file", type=_FILE, help="Report only what is new or worse than in this file.")
@click.option("--write-baseline", type=_FILE, help="Accept today's findings by recording them in this file.")
@click.option("--fix", is_flag=True, help="Mend in place the findings that have one safe answer.")
@click.option("--unsafe-fixes", is_flag=True, help="With --fix or --diff, also make the fixes that have side effects.")
@click.option("--diff", is_flag=True, help="Print what --fix would change, and change nothing.")
def command(
    paths: tuple[str, ...],
    format_name: str,
    output: str | None,
    config_file: str | None,
    select: list[str],
    ignore: list[str],
    fail_on: str,
    render: bool,
    baseline_file: str | None,
    write_baseline: str | None,
    fix: bool,
    unsafe_fixes: bool,
    diff: bool,
) -> None:
    """Check files, directories (by default the current one) or standard input."""
    output = None if output == "-" else output
    if unsafe_fixes and not (fix or diff):
        raise click.UsageError("--unsafe-fixes needs --fix or --diff.")
    if diff and format_name != "text" and not output:
        raise click.UsageError(f"The diff takes standard output, so --format {format_name} needs --output.")
    if baseline_file and write_baseline:
        raise click.UsageError("Give --baseline or --write-baseline, not both.")

    workspace = open_workspace(config_file, select, ignore)
    baseline = fixing = None
    if baseline_path := baseline_file or write_baseline:
        from headroom_lint.baseline import Baseline

        baseline = Baseline(baseline_path, rewrite=bool(write_baseline))
    if output:
        from headroom_lint.files.writing import refuse_overwriting

        refuse_overwriting(workspace, output, [baseline_path, config_file])
    plan = plan_jobs(workspace, paths, render=render)
    if fix or diff:
        from headroom_lint.fixing.run import fix_files

        fixing = fix_files(workspace, plan.jobs, unsafe=unsafe_fixes, write=not diff)
        workspace = Workspace(workspace.config, workspace.base)  # what the old one has read is out of date

    file_results = list(with_progress(run_jobs(workspace, plan.jobs, check_loaded), len(plan.jobs)))
    addenda: dict[str, Addendum] = {"fixes": fixing.addendum(plan.jobs, file_results)} if fixing else {}
    if baseline:
        file_results, addenda["baseline"] = baseline.apply(plan.jobs, file_results, paths, workspace.config)
    results = gather(plan, file_results)
    threshold = None if fail_on == "never" else Severity[fail_on.upper()]
    _publish(Report(results, threshold, addenda), format_name, output, fixing.diff() if fixing and diff else None)

    if fixing and fixing.failures:
        raise Refusal("\n".join(fixing.failures))
    refuse_empty(results.empty)
    if threshold and any(found.severity >= threshold for found in results.diagnostics):
        sys.exit(1)


def _publish(report: Report, format_name: str, output: str | None, diff: bytes | None) -> None:
    """When standard output is for a program, what people must still be told goes to standard error."""
    asides: list[str] = []
    if diff is not None:
        sys.stdout.buffer.write(diff)
        asides = [*text.addenda(report), text.summary(report.results)]
    elif output or format_name == "text":
        sys.stdout.write(text.render(report, colour=wants_colour()))
    else:
        sys.stdout.write(formats.render(format_name, report))
        asides = [] if format_name == "json" else text.addenda(report)
    sys.stdout.flush()
    for aside in asides:
        click.echo(aside, err=True)
    if output:
        from headroom_lint.files.writing import write_output

        write_output(output, formats.render(format_name, report))
