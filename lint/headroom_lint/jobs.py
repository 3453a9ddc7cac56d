"""A job is one file or stream to examine. Jobs are independent, so they can run in any process."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol, TypeVar

from headroom_lint.context import FileContext, StreamContext
from headroom_lint.files.manifest import Manifest
from headroom_lint.files.tree import relative
from headroom_lint.workspace import Workspace

T = TypeVar("T")


class Loaded(NamedTuple):
    manifest: Manifest
    context: StreamContext
    file: str | None = None  # relative to the configuration, for per-path overrides
    via: str | None = None  # the overlay or chart that it was rendered from


class Job(Protocol):
    def load(self, workspace: Workspace) -> Loaded: ...


class FileJob(NamedTuple):
    path: str

    def load(self, workspace: Workspace) -> Loaded:
        manifest = workspace.read(self.path)
        return Loaded(manifest, FileContext(workspace, manifest, self.path), relative(self.path, workspace.base))


class ReadJob(NamedTuple):
    """What has been read, or passed over, while the input was listed."""

    manifest: Manifest

    def load(self, workspace: Workspace) -> Loaded:
        return Loaded(self.manifest, StreamContext(workspace, self.manifest.resources))


def run_jobs(workspace: Workspace, jobs: Sequence[Job], examine: Callable[[Workspace, Loaded], T]) -> Iterator[T]:
    """The result of each job, in order. Results must be picklable."""
    for job in jobs:
        yield examine(workspace, job.load(workspace))
