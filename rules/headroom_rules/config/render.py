"""The `render` section of the configuration."""

from headroom_rules.config.shapes import closed

SCHEMA = closed("How Kustomize overlays and Helm charts are rendered.", {})
