"""The `resources` section of the configuration."""

from headroom_rules.config.shapes import Schema

SCHEMA: Schema = {"description": "Where other resources keep their pod templates.", "type": "array"}
