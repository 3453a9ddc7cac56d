"""The `images` section of the configuration."""

from headroom_rules.config.shapes import Schema

SCHEMA: Schema = {"description": "Facts about images.", "type": "array"}
