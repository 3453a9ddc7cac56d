"""From an image's name to what the table and the configuration say about it."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from headroom_rules.jvm.hotspot.jdk import UNKNOWN_JDK, Jdk, jdk_of_image, parse_version
from headroom_rules.jvm.images.table import (
    BARE_SYSTEMS,
    FAMILIES,
    FAMILY_NAMES,
    NOT_A_JVM,
    NOT_JVM_IMAGES,
    Family,
    Step,
)

_LONGEST_NAME = 512
# The `openjdk` image stopped following JDK 8 at this update, so its floating tags are not current.
_LAST_OPENJDK_8 = Jdk(8, 342)
_EXACT = {image: family for family in FAMILIES for image in family.images if "*" not in image}
_PATTERNS = [(image.partition("*"), family) for family in FAMILIES for image in family.images if "*" in image]
_PATTERN_STARTS = tuple(start for (start, _, _), _ in _PATTERNS)


class Image(NamedTuple):
    rows: tuple[Family, ...] = ()  # its family's rows that fit its version
    jdk: Jdk = UNKNOWN_JDK
    runs_jvm: bool | None = None
    max_heap: str | None = None  # from the configuration


UNKNOWN_IMAGE = Image()


def family_rows(name: str, tag: str = "") -> tuple[Family, ...]:
    numbers = re.match(r"v?(\d{1,6})(?:\.(\d{1,6}))?", tag)
    # A tag such as `7` follows the newest 7.x.
    version = (int(numbers[1]), int(numbers[2] or 999)) if numbers else (999,)
    return tuple(row for row in FAMILIES if row.name == name and (not row.before or version < row.before))


def _split(image: str) -> tuple[str, str]:
    """The last two parts of the repository, which mirrors keep, and the tag."""
    folder, _, last = image[:_LONGEST_NAME].partition("@")[0].rpartition("/")
    name, _, tag = last.partition(":")
    owner = "library" if folder in ("", "docker.io", "index.docker.io") else folder.rpartition("/")[2]
    return f"{owner}/{name}", tag


@lru_cache(maxsize=1024)
def _identify(repository: str, tag: str) -> Image:
    family = _EXACT.get(repository)
    if family is None and repository.startswith(_PATTERN_STARTS):
        family = next((row for (start, _, end), row in _PATTERNS if _fits(repository, start, end)), None)
    jdk = jdk_of_image(repository, tag, family is not None and family.is_jdk)
    if repository == "library/openjdk" and jdk == Jdk(8):
        jdk = _LAST_OPENJDK_8
    if family:
        return Image(family_rows(family.name, tag), jdk, True)
    name = repository.rpartition("/")[2]
    if (jdk.release or name in FAMILY_NAMES) and "native" not in tag:
        return Image((), jdk, True)
    return Image(runs_jvm=False) if name in NOT_JVM_IMAGES else UNKNOWN_IMAGE


def _fits(repository: str, start: str, end: str) -> bool:
    return repository.startswith(start) and repository.endswith(end)


def identify(image: str) -> Image:
    return _identify(*_split(image))


def as_base(built: Image, base: str) -> Image:
    """An image whose base is not known to hold a JVM. A bare system has no entrypoint and sets no options."""
    is_bare = _split(base)[0].rpartition("/")[2] in BARE_SYSTEMS
    return Image(family_rows("jdk") if is_bare else (), built.jdk, built.runs_jvm or None)


def with_family(found: Image, name: str, image: str) -> Image:
    if name == NOT_A_JVM:
        return Image(runs_jvm=False)
    return found._replace(rows=family_rows(name, _split(image)[1]), runs_jvm=True)


def with_facts(found: Image, facts: Mapping[str, Any], image: str) -> Image:
    """Lays an entry of the configuration's `images` over what the name gave away."""
    if "jdk" in facts:
        found = found._replace(jdk=parse_version(str(facts["jdk"]))._replace(openj9=found.jdk.openj9), runs_jvm=True)
    if "maxHeap" in facts:
        found = found._replace(max_heap=facts["maxHeap"], runs_jvm=True)
    if "family" in facts:
        return with_family(found, facts["family"], image)
    if "optionVariables" in facts or "defaultOptions" in facts:
        steps = (Step(default=facts.get("defaultOptions", "")), *map(Step, facts.get("optionVariables", ())))
        return found._replace(rows=(Family("configured", (), ".*", steps, subcommands=True),), runs_jvm=True)
    return found
