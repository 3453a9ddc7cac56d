"""The `report` command: what the whole input adds up to, as text, JSON or a page."""
