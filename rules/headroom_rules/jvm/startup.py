"""What a container starts: its image, Dockerfile, variables and command, put together."""

from __future__ import annotations

from typing import TYPE_CHECKING

from headroom_rules.config.images import image_facts
from headroom_rules.context import Dockerfile
from headroom_rules.findings import FileLine
from headroom_rules.jvm.commands import Follower, Launch, names_a_program
from headroom_rules.jvm.images.identify import UNKNOWN_IMAGE, Image, identify, with_facts, with_family
from headroom_rules.jvm.text import Budget, Environment, Origin, Text, TooComplex, gap
from headroom_rules.jvm.variables import read_variables, read_words
from headroom_rules.pod.model import Container

if TYPE_CHECKING:
    from headroom_rules.jvm.readers.dockerfile import Stage
    from headroom_rules.jvm.readers.mounts import Mounts

_SIGNS = ("java", "jvm", "xm", "-xx:", "heap", ".jar", "configmapkeyref", "catalina")


class Startup:
    __slots__ = ("_mounts", "container", "image", "stage")

    def __init__(self, container: Container) -> None:
        self.container = container
        self.stage: Stage | None = None
        self._mounts: Mounts | None = None
        self.image = self._identify(container.image) if container.image else UNKNOWN_IMAGE
        if container.image_family:
            self.image = with_family(self.image, container.image_family, container.image or "")

    def _identify(self, name: str) -> Image:
        scope = self.container.scope
        image = identify(name)
        dockerfile = scope.context.dockerfile(name)
        if dockerfile:
            self.stage = _final_stage(dockerfile)
        if self.stage:
            base = self._configured(identify(self.stage.base.value), self.stage.base.value)
            # A JDK may be installed on any base, so only a positive answer carries over.
            image = base if base.runs_jvm else image if image.runs_jvm else UNKNOWN_IMAGE
        return self._configured(image, name)

    def _configured(self, image: Image, name: str) -> Image:
        facts = image_facts(self.container.scope.config, name)
        return with_facts(image, facts, name) if facts else image

    @property
    def may_be_jvm(self) -> bool:
        """A quick look, so that most other containers cost next to nothing."""
        container, image = self.container, self.image
        if image.runs_jvm is not None:
            return image.runs_jvm
        fields = container.field.mapping
        if self.stage or container.declared_options or fields.get("envFrom"):
            return True
        command, arguments, variables = fields.get("command"), fields.get("args"), container.env.value
        if (command or arguments) and fields.get("volumeMounts"):
            return True  # it may run a mounted script
        text = " ".join(_strings([command, arguments, variables])).lower()
        return any(sign in text for sign in _SIGNS)

    def mounted(self, pattern: str) -> list[Text]:
        mounts = self._read_mounts()
        return mounts.matching(pattern) if mounts else []

    def read_file(self, path: Text) -> Text | None:
        mounts = self._read_mounts()
        directory = self.container.field["workingDir"].text or (self.stage.workdir if self.stage else "")
        return mounts.read(path.value, directory) if mounts else None

    def _read_mounts(self) -> Mounts | None:
        if self._mounts is None and self.container.field.mapping.get("volumeMounts"):
            from headroom_rules.jvm.readers.mounts import Mounts

            self._mounts = Mounts(self.container)
        return self._mounts

    def launches(self) -> list[Launch]:
        try:
            return self._launches(Budget())
        except TooComplex:
            origin = Origin("env", self.container.env)
            return [Launch([], Environment({}, gap(origin, "its variables expand to more text than is followed")))]

    def _launches(self, budget: Budget) -> list[Launch]:
        container, stage, rows = self.container, self.stage, self.image.rows
        environment = read_variables(container, budget)
        fields = container.field.mapping
        command = read_words(container.field["command"], environment, budget) if "command" in fields else []
        arguments = read_words(container.field["args"], environment, budget) if "args" in fields else []
        environment.complete = bool(rows)
        if container.workload.partial and not container.image_family and not container.declared_options:
            environment.hidden = gap(Origin("env", container.env), "the rest of this container is defined elsewhere")
        if stage:
            environment.values = stage.variables | environment.values
            if not command:
                command, arguments = stage.entrypoint or [], arguments or stage.command or []
        follower = Follower(rows, budget, self.read_file)
        if command:
            return follower.launches([*command, *arguments], environment)
        if rows and rows[0].name == "jib":
            # Its entrypoint ends with the jar or the main class, so every argument goes to the application.
            main = Text("Main", ((0, Origin("the entrypoint")),))
            return [Launch([main, *arguments], environment, is_java=True)]
        if arguments and names_a_program(arguments[0]):
            found = follower.launches(arguments, environment)
            return found if rows else [launch._replace(wrapped=True) for launch in found]
        if rows and rows[0].programs:
            return [Launch(arguments, environment, family=rows[0])]
        if rows and not arguments:
            return [Launch([], environment, is_java=True)]
        return [Launch(arguments, environment)]


def _strings(values: list[object]) -> list[str]:
    """The words of a command, and the names, values and kinds of source of variables."""
    found = []
    for items in values:
        for item in items if isinstance(items, list) else ():
            if isinstance(item, str):
                found.append(item)
            elif isinstance(item, dict):
                source = item.get("valueFrom")
                texts = (item.get("name"), item.get("value"), *(source if isinstance(source, dict) else ()))
                found += [text for text in texts if isinstance(text, str)]
    return found


def _final_stage(dockerfile: Dockerfile) -> Stage | None:
    from headroom_rules.jvm.readers.dockerfile import read_dockerfile

    file = dockerfile.file
    return read_dockerfile(
        file.text,
        lambda line: Origin(f"{file.name}:{line}", FileLine(file, line)),
        dockerfile.build_args,
        dockerfile.target,
    )
