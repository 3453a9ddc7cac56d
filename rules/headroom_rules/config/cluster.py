"""The `cluster` section of the configuration."""

from headroom_rules.config.shapes import closed

SCHEMA = closed("Facts about the cluster.", {})
