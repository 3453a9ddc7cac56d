"""Fills the tables of docs/descheduler.md from the model's own."""

import re
from pathlib import Path

from headroom_rules.descheduler.profiles import CUSTOMIZATIONS, PROFILES
from headroom_rules.descheduler.releases import ALWAYS, OPERATORS, series_name, span

PAGE = "docs/descheduler.md"


def _names(names):
    return ", ".join(f"`{name}`" for name in names)


def _since(series):
    return "any" if series == ALWAYS else series_name(series)


def _profiles():
    yield "Profile", "From OpenShift", "Plugins"
    for name, profile in PROFILES.items():
        yield (
            f"`{name}`",
            _since(profile.since),
            _names(profile.plugins) or f"none; lifts the protection `{profile.lifts}`",
        )


def _customizations():
    yield "Customization", "From OpenShift", "Read by"
    for name, setting in CUSTOMIZATIONS.items():
        until = f", until {series_name(setting.until)}" if setting.until else ""
        yield f"`{name}`", _since(setting.since) + until, _names(setting.profiles) or "every profile"


def _releases():
    yield "OpenShift", "Operator", "Conflicting profiles", "No interval", "Interval under 1", "Wrong name"
    for operator in OPERATORS:
        outcomes = (operator.conflict, operator.omission, operator.zero_interval, operator.wrong_name)
        yield span([operator]), operator.version, *(outcome.name.lower() for outcome in outcomes)


def _table(match):
    head, *rows = {"profiles": _profiles, "customizations": _customizations, "releases": _releases}[match[2]]()
    lines = [f"| {' | '.join(head)} |", "|---" * len(head) + "|", *(f"| {' | '.join(row)} |" for row in rows)]
    return match[1] + "".join(f"{line}\n" for line in lines)


def pages() -> dict[str, str]:
    text = (Path(__file__).resolve().parent.parent / PAGE).read_text(encoding="utf-8")
    return {PAGE: re.sub(r"(<!-- generated: (\w+) -->\n)(?:\|.*\n)*", _table, text)}
