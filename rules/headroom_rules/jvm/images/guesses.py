"""For a start script that we do not know: the variables and arguments that, by their shape, it passes to the JVM."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from headroom_rules.jvm.hotspot.flags import parse_loose_size, parse_size, spell_size
from headroom_rules.jvm.hotspot.launcher import JVM_VARIABLES, split_plain, split_quoted
from headroom_rules.jvm.text import GAP, Origin, Text, gap, join, mask_placeholders, written

COMMON_VARIABLES = ("JAVA_OPTS", "JVM_OPTS", "JAVA_OPTIONS")
OPTIONS, JAVA_OPTIONS, HEAP_SIZE = "options", "java options", "heap size"

_OPTION_WORDS = frozenset(
    [
        "OPTS",
        "OPT",
        "OPTIONS",
        "ARGS",
        "ARGUMENTS",
        "FLAGS",
        "PARAM",
        "PARAMS",
        "PARAMETERS",
        "MEM",
        "MEMORY",
        "HEAP",
        "XMX",
        "SIZING",
        "JAVAOPTS",
        "JVMFLAGS",
        "JVMARGS",
        "JVMOPTS",
        "VMARGS",
        "VMOPTIONS",
    ]
)
_JAVA_WORDS = frozenset(("JAVA", "JVM", "JAVAOPTS", "JVMFLAGS", "JVMARGS", "JVMOPTS", "CATALINA", "HEAP"))
# These variables are for another process: a client, a child, or another runtime.
_OTHER_PROCESS = frozenset(("CLI", "CLIENT", "CHILD", "EXECUTOR", "NODE", "NODEJS", "V8", "DOTNET", "COMPLUS", "ERL"))
_BUILD_TOOLS = {"MAVEN": ("maven", "mvn"), "GRADLE": ("gradle",), "SBT": ("sbt",), "ANT": ("ant ",)}
_NOT_THE_MAXIMUM = frozenset(("MIN", "MINIMUM", "INIT", "INITIAL", "START", "NEW", "OFF", "NON", "YOUNG"))
_HEAP_ENDINGS = ("HEAP", "HEAPSIZE", "HEAPMAX", "HEAPMAXSIZE", "HEAPSIZEMAX", "HEAPMEMORY", "XMX")
_READ_LAST = ("APPEND", "EXTRA", "ADDITIONAL", "CATALINA")
_HEAP_ARGUMENT = r"--?(?:jvm[-_.]|java[-_.])?(?:(?:max[-_.]?)?heap(?:[-_.]?size)?|xmx)(=|$)"
_PLAUSIBLE_MIB = range(32, 2**18)


@lru_cache(maxsize=4096)
def shapes_of(name: str) -> tuple[str, ...]:
    """What a variable with this name may hold."""
    parts = [part for part in name.upper().replace(".", "_").replace("-", "_").split("_") if part]
    if name in JVM_VARIABLES or name == "JENKINS_OPTS" or not _OTHER_PROCESS.isdisjoint(parts):
        return ()
    joined = "".join(parts).removesuffix("MB")
    is_size = joined.endswith(_HEAP_ENDINGS) and _NOT_THE_MAXIMUM.isdisjoint(parts) and "OFFHEAP" not in parts
    shapes: tuple[str, ...] = (HEAP_SIZE,) if is_size else ()
    if not _OPTION_WORDS.isdisjoint(parts):
        names_java = not _JAVA_WORDS.isdisjoint(parts) and not is_size and parts[-1] not in ("SIZE", "NEWSIZE")
        shapes += (OPTIONS, JAVA_OPTIONS) if names_java else (OPTIONS,)
    return shapes


@lru_cache(maxsize=4096)
def bears_on_heap(name: str) -> bool:
    return name in JVM_VARIABLES or bool(shapes_of(name))


def vm_options(value: Text) -> list[Text]:
    """The words of a script's variable that can bear on the heap. Scripts differ on quotes, so both ways are taken."""
    value = mask_placeholders(value)
    words = []
    for group in split_quoted(value) or split_plain(value):
        if group.value.startswith(("-X", "-x", "-server ", GAP)):
            words += [word for word in split_plain(group) if word.value.startswith(("-X", "-xm", GAP))]
    return words


def _maximum(words: Sequence[Text]) -> Text | None:
    return next((word for word in reversed(words) if word.value.startswith(("-Xmx", "-XX:MaxHeapSize="))), None)


def guessed_options(variables: Mapping[str, Text], arguments: Sequence[Text], command: str) -> list[Text]:
    """`command` is the image and the command line, which tell whether a build tool's variable applies."""
    early: list[list[Text]] = []
    late: list[list[Text]] = []
    sizes: list[list[Text]] = []
    for name, value in variables.items():
        shapes = shapes_of(name)
        if not shapes or not any(tool in command for tool in _BUILD_TOOLS.get(name.partition("_")[0], ("",))):
            continue
        words = vm_options(value) if OPTIONS in shapes else []
        if any(word.value[0] != GAP for word in words) or (words and JAVA_OPTIONS in shapes):
            (late if any(part in name for part in _READ_LAST) else early).append(words)
        elif HEAP_SIZE in shapes:
            sizes.append(_heap_from(value))
    options = _agreed(early) + _agreed(late)
    if arguments:
        options += _in_arguments(arguments)
    return options if _maximum(options) else _agreed(sizes) + options


def _agreed(groups: list[list[Text]]) -> list[Text]:
    """Nothing says which of two variables the script reads last, or whether both are for one JVM."""
    words = [word for group in groups for word in group]
    if len(groups) < 2:
        return words
    heaps = {_size_of(word): word for word in map(_maximum, groups) if word}
    if len(heaps) < 2:
        return words
    first, second, *_ = heaps.values()
    why = f"{first.origin.label} and {second.origin.label} state different heaps"
    return [join([written("-Xmx", first.origin), gap(first.origin, why)])]


def _size_of(word: Text) -> int | None:
    return parse_size(word.value.removeprefix("-Xmx").rpartition("=")[2])


def _heap_from(value: Text) -> list[Text]:
    """A script may convert units, so any clear size is taken, and none is refused."""
    text = mask_placeholders(value).value.strip()
    added = Origin(value.origin.label)
    if GAP in text:
        return [join([written("-Xmx", added), mask_placeholders(value)])]
    if re.fullmatch(r"[0-9]{1,9}[kmgKMG]", text):
        return [join([written("-Xmx", added), written(text, value.origin)])]
    size = parse_loose_size(text)
    if size is None and re.fullmatch(r"[0-9]{1,6}", text) and int(text) in _PLAUSIBLE_MIB:
        # Most scripts count a bare number in MiB, but that is our guess.
        return [join([written("-Xmx", added._replace(assumed=True)), value, written("m", added)])]
    return [join([written("-Xmx", added), written(spell_size(size), value.origin)])] if size else []


def _in_arguments(arguments: Sequence[Text]) -> list[Text]:
    words = []
    for index, word in enumerate(arguments):
        text = word.value
        if text.endswith(".jar") and index and arguments[index - 1].value == "-jar":
            break
        if text.startswith(("-X", "-J-X")):
            words += vm_options(word.cut(2 if text[1] == "J" else 0))
        elif "heap" in text.lower() or "xmx" in text:
            match = re.match(_HEAP_ARGUMENT, text, re.IGNORECASE)
            if match and (match[1] or index + 1 < len(arguments)):
                words += _heap_from(word.cut(match.end()) if match[1] else arguments[index + 1])
    return words
