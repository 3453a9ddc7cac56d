"""The `admission` section of the configuration."""

from headroom_rules.config.shapes import closed

SCHEMA = closed("How the webhook turns findings into verdicts.", {})
