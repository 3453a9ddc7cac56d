"""The ways in which people and programs write the same data."""

import json

import yaml


class NoAliases(yaml.SafeDumper):
    def ignore_aliases(self, data):
        return True


def as_yaml(**options):
    return lambda data: yaml.dump(data, Dumper=NoAliases, sort_keys=False, allow_unicode=True, **options)


def commented(data):
    return "".join(f"{line} # note{number}\n" for number, line in enumerate(as_yaml()(data).splitlines()))


WRITERS = [
    as_yaml(),
    as_yaml(indent=4, line_break="\r\n"),
    as_yaml(default_flow_style=None),
    as_yaml(default_flow_style=True),
    as_yaml(default_flow_style=True, width=30),
    commented,
    json.dumps,
    lambda data: json.dumps(data, indent=2),
    lambda data: json.dumps(data, separators=(",", ":")),
]
