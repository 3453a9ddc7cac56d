"""From the paths on the command line to jobs."""

import os
import sys
from collections.abc import Iterator, Sequence
from typing import BinaryIO, NamedTuple

from headroom_lint.dockerfiles import Dockerfiles
from headroom_lint.errors import Refusal
from headroom_lint.files.decoding import Unreadable, read_stream
from headroom_lint.files.manifest import Manifest
from headroom_lint.jobs import FileJob, Job, ReadJob
from headroom_lint.workspace import Workspace

STDIN_NAME = "<stdin>"


class Plan(NamedTuple):
    jobs: list[Job]
    # For each directory or stream that was named, its jobs' indexes: it must turn out to hold an object.
    must_hold_objects: dict[str, list[int]]
    hints: list[str]  # for the summary


def plan_jobs(workspace: Workspace, arguments: Sequence[str], *, render: bool = False) -> Plan:
    """Each file once, however often it is named."""
    _require_configured_dockerfiles(workspace)
    indexes: dict[Job, int] = {}
    must_hold_objects: dict[str, list[int]] = {}
    for argument in dict.fromkeys(arguments or ["."]):
        if argument != "-" and not os.path.lexists(argument):
            raise Refusal(f"{argument}: no such file or directory")
        own = [indexes.setdefault(job, len(indexes)) for job in _jobs_for(workspace, argument)]
        if argument == "-" or (os.path.exists(argument) and not os.path.isfile(argument)):
            must_hold_objects[STDIN_NAME if argument == "-" else argument] = own
    jobs = list(indexes)
    if named := {os.path.abspath(argument) for argument in arguments if os.path.isfile(argument)}:
        from headroom_lint import dependents

        checked = {job.path for job in jobs if isinstance(job, FileJob)}
        leads = [*dependents.image_leads(workspace, named), *dependents.config_map_leads(workspace, named, checked)]
        jobs += dependents.dependent_jobs(workspace, dependents.mentioning(workspace, leads, checked), named)
    return Plan(jobs, must_hold_objects, [])


def _require_configured_dockerfiles(workspace: Workspace) -> None:
    for name, path in workspace.service(Dockerfiles).configured.items():
        if not os.path.isfile(path):
            raise Refusal(f"{name}: no such file, but the configuration names it as an image's Dockerfile")


def _jobs_for(workspace: Workspace, argument: str) -> Iterator[Job]:
    path = os.path.abspath(argument)
    if argument == "-":
        yield _stream_job(STDIN_NAME, sys.stdin.buffer)
    elif os.path.isdir(path):
        yield from _directory_jobs(workspace, path)
    elif os.path.exists(path) and not os.path.isfile(path):
        with open(path, "rb") as pipe:  # as in `lint <(helm template .)`
            yield _stream_job(argument, pipe)
    elif workspace.tree.is_excluded(path):
        yield _skipped_job(workspace.name_of(path), "excluded")
    else:
        yield FileJob(path)


def _directory_jobs(workspace: Workspace, top: str) -> Iterator[Job]:
    for directory, listing in workspace.tree.walk(top):
        if listing.failure:
            yield ReadJob(Manifest.unreadable(workspace.name_of(directory), listing.failure))
        for name in listing.manifests:
            yield FileJob(os.path.join(directory, name))
        for name, reason in listing.passed_over:
            yield _skipped_job(workspace.name_of(os.path.join(directory, name)), reason)


def _stream_job(name: str, stream: BinaryIO) -> Job:
    try:
        return ReadJob(Manifest(name, read_stream(stream).text))
    except Unreadable as error:
        return ReadJob(Manifest.unreadable(name, str(error)))


def _skipped_job(name: str, reason: str) -> Job:
    manifest = Manifest(name)
    manifest.skipped = reason
    return ReadJob(manifest)
